"""Model-written texts, parted by "|". The splits take alternate ones."""

PLACE_MEMES = """Me after one day at the gym | Beach day! | Nobody: Me at the airport 5 hours early
| When the teacher says pop quiz and the whole classroom goes quiet | Pool party this Saturday!
| POV: you went to the mall for one thing | I'd rather be camping | Take me back to the mountains
| My wallet after a night at the casino | Me pretending to work at the office | Pizza night!
| Sushi is always the answer | When you see your teacher at the grocery store | Road trip time
| Me in the library reading the same page for an hour | That one friend at the bar at 2am
| See you at church on Sunday | Zoo day with the kids! | Gone golfing | Ski season is coming
| When the barber spins the chair around | Me ordering at the coffee shop like I own it
| Life is better at the lake | Who's coming bowling tonight? | Game day at the stadium!
| When the movie theater popcorn costs more than rent | Leg day. Pray for me | Home sweet home
| Me in the club thinking about my bed | Waiting at the doctor's office like | Farm life
| When the train leaves just as you reach the platform | Hotel breakfast hits different
| Festival season, here we come | Me at the museum acting like I get it | Skate park after school?
| Keep calm and go hiking | My dog when I say the word park | Theme park tomorrow, can't sleep
| First rule of the bakery: buy everything | Surf's up! | Me on the subway avoiding eye contact
| Taco Tuesday at our favorite restaurant | High school in one word: tired
| One more ride on the roller coaster | Meet me at the ice rink"""
MEMES = """Me: I'll sleep early. Also me at 3am: | When you reply "you too" to happy birthday
| Tag someone who owes you money | My last two brain cells trying their best | Monday again?!
| I'm not lazy, I'm on low power mode | Nobody asked but here I am | Send this to your best friend
| That moment when you forget what you were saying | 1% battery and a dream | Mood.
| Why am I like this | Adulting is a scam | Repost if you agree | It be like that sometimes
| Me explaining why it wasn't my fault"""
QUOTES = """Small steps still move you forward. | Be the reason someone smiles today.
| The ocean heals everything. | Every mountain is climbed one step at a time.
| A garden is patience you can see. | Not every road needs a map. | Dream big. Start small.
| What you practice, you become. | A library is a thousand open doors. | The city never waits.
| Kindness costs nothing. | Rest is part of the work. | Be like the river and keep going.
| Build bridges wherever you go. | Done is better than perfect. | Your only limit is your mind."""
MESSAGES = """hey are you up? | did you see what he posted | omg no way | I can't stop laughing
| running 10 min late sorry | call me when you can | ok | lol | who told you that??
| wait what happened last night | I was going to text you, I swear | mom says hi | sounds good
| miss you | can you send me the notes from yesterday | don't tell anyone but I said yes | haha yes
| are we still on for friday? | why did you leave me on read | sure, give me a sec"""
NAMES = """Maya | Jordan | Sam Ortiz | Priya | Alex Kim | Noah B | Lena | Chris Adeyemi | Tomas
| Yuki | Dana Fox | Omar"""
SETTINGS = """Wi-Fi | Network | Bluetooth | Connected devices | Notifications | Apps | Sounds
| Volume | Focus | Do not disturb | Screen Time | Storage | General | System | Display | Dark theme
| Battery | Power saving | Privacy | Security | Wallpaper | Accounts | Passwords | Language"""
TITLES = """Midnight Echoes | Paper Hearts | Thanks for watching! | THE END | Like and subscribe
| Follow for part 2 | 3 hours later... | The next day | Episode 4 | Chapter One | Coming soon
| To be continued | Golden Hour | Slow Motion"""
TOPICS = """Quarterly results | Project roadmap | Five habits that work | What we learned
| Monthly budget | Growth by region | Next steps | Survey findings | How memory works
| Introduction to statistics | Team goals | Saving for beginners"""
SENTENCES = """Revenue grew faster than expected. | Costs fell for the third month running.
| Most people answered within a week. | The first draft is due in March.
| Start with the simplest version. | Measure before you change anything.
| Feedback was largely positive. | Two risks remain open. | Set one clear goal for each week.
| Small samples can mislead. | The trend holds in every age group. | More data will follow soon.
| Review the plan with everyone involved. | Write down what you assume."""
BRANDS = """Nexa | Volto | Lumio | Kindr | Orbix | Zephy | Pixl | Quanta | Fable | Brisk | Halo
| Mintly | Arvo | Tessel"""
WORDS = """total | count | items | result | value | index | price | amount | user | record | buffer
| config | score | offset"""

# Laid over real photos, so they name no place.
CAPTIONS = """wait for it | I can't believe this happened | best day ever | so this is my life now
| nobody was ready for this | when you finally make it | tell me why | not what I expected
| this is fine | you had one job | we need to talk about this | and then it got worse
| living my best life | I told you this would happen | can't stop thinking about it | no regrets"""
