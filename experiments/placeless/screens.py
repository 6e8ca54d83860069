"""Screenshots of phones and desktops. Odd numbers are dark where the kind has a dark theme."""

from . import texts
from .canvas import BOLD, LANDSCAPE, MONO, SANS, SERIF, SHAPES, Canvas

GREY = "#8a8a90"


def theme(dice, number):
    """The colours of paper, panel and ink."""
    light = [("white", "#e9e9eb", "black"), ("#f4f0ea", "white", "#202124")]
    dark = [("black", "#26262a", "white"), ("#15202b", "#283644", "#e7e9ea")]
    return (dark if number % 2 else light)[dice.half]


def phone(dice, paper, ink, fade_to=None):
    """An empty phone screen with its status bar."""
    page = Canvas((540, dice.choice([960, 1080, 1170])), paper, fade_to)
    page.text(7, 2, f"{dice.randint(1, 12)}:{dice.randrange(60):02}", 3.8, ink, BOLD)
    for bar in range(4):
        page.box(75 + 1.5 * bar, 5 - 0.7 * bar, 1, 1 + 0.7 * bar, ink)
    page.box(85, 2.7, 8, 3.4, ink, 1)
    page.box(34, page.height - 3, 32, 1, ink, 0.5)
    return page


def avatar(page, dice, x, y, name):
    """A coloured disc with an initial."""
    page.disc(x, y, 5, dice.colour())
    page.text(x, y, name[0], 5, "white", BOLD, "mm")


def chat(dice, number):
    """A conversation in speech bubbles."""
    paper, panel, ink = theme(dice, number)
    page, accent, name = phone(dice, paper, ink), dice.colour(40), dice.deal(texts.NAMES)
    page.text(3, 15, "‹", 9, accent, anchor="lm")
    avatar(page, dice, 15, 15, name)
    page.text(23, 15, name, 4.6, ink, BOLD, "lm")
    y, size = 26, dice.uniform(3.8, 5.2)
    while y < page.height - 38:
        text, height = page.wrap(dice.deal(texts.MESSAGES), size, 60)
        width, mine = page.measure(text, size) + 7, dice.random() < 0.5
        x = 96 - width if mine else 4
        page.box(x, y, width, height + 4, accent if mine else panel, 4 - 2 * dice.half)
        page.text(x + 3.5, y + 2, text, size, "white" if mine else ink)
        y += height + dice.uniform(6, 9)
    page.box(4, page.height - 16, 80, 10, panel, 5)
    page.text(9, page.height - 11, "Message", 4, GREY, anchor="lm")
    page.disc(91, page.height - 11, 5, accent)
    return page.done()


def feed(dice, number):
    """Short posts, one under the other."""
    paper, _, ink = theme(dice, number)
    page, y = phone(dice, paper, ink), 22
    page.text(50, 14, ["For you", "Following"][dice.half], 4.6, ink, BOLD, "mm")
    while y < page.height - 36:
        name = dice.deal(texts.NAMES)
        page.line([0, y, 100, y], GREY, 0.1)
        avatar(page, dice, 9, y + 8, name)
        page.text(17, y + 3, f"{name} · {dice.randint(1, 23)}h", 3.8, ink, BOLD)
        post = dice.deal(dice.choice([texts.MEMES, texts.QUOTES, texts.MESSAGES]))
        y += 11 + page.paragraph(17, y + 9, post, 4.3, 78, ink)
        for column, icon in enumerate("↩⇄♡"):
            page.text(17 + 26 * column, y, f"{icon} {dice.randrange(900)}", 3.5, GREY)
        y += 8
    return page.done()


def settings(dice, number):
    """Rows of options and switches."""
    paper, panel, ink = theme(dice, number)
    page, accent = phone(dice, paper, ink), dice.colour()
    page.text(5, 12, "Settings", 8, ink, BOLD)
    for y in range(27, int(page.height) - 18, 14 + 2 * dice.half):
        page.box(4, y, 92, 13, panel, 2)
        page.box(7, y + 2.5, 8, 8, dice.colour(), 2 + 2 * dice.half)
        page.text(19, y + 6.5, dice.deal(texts.SETTINGS), 4.3, ink, anchor="lm")
        on = dice.random() < 0.5
        page.box(80, y + 3, 13, 7, accent if on else GREY, 3.5)
        page.disc(83.5 + 6 * on, y + 6.5, 3, "white")
    return page.done()


def music_player(dice, number):
    """A cover, a progress bar and buttons."""
    paper, _, ink = theme(dice, number)
    page = phone(dice, dice.colour(25 if number % 2 else 85), ink, paper)
    page.text(50, 14, "NOW PLAYING", 3, ink, anchor="mm")
    page.box(10, 22, 80, 80, dice.colour(), 3)
    for _ in range(4):
        page.disc(dice.uniform(35, 65), dice.uniform(47, 77), dice.uniform(6, 22), dice.colour(60))
    page.text(10, 108, dice.deal(texts.TITLES), 6, ink, BOLD)
    page.text(10, 117, dice.deal(texts.NAMES), 4.5, GREY)
    page.box(10, 130, 80, 1, GREY)
    page.disc(dice.uniform(12, 88), 130.5, 1.8, ink)
    page.text(10, 134, f"1:{dice.randrange(60):02}", 3, GREY)
    page.disc(50, 152, 9, ink)
    for x, icon, colour in [(24, "◀◀", ink), (50.5, "▶", paper), (76, "▶▶", ink)]:
        page.text(x, 151.5, icon, 7, colour, anchor="mm")
    return page.done()


def weather(dice, number):
    """A temperature and the week's forecast."""
    sky = ("#0b1530", dice.colour(25)) if number % 2 else ("#2f80d8", dice.colour(65))
    page, degrees = phone(dice, sky[0], "white", sky[1]), dice.randint(5, 80)
    page.text(50, 20, ["My Location", "Today"][dice.half], 7, "white", anchor="mm")
    page.text(50, 40, f"{degrees}°", 24, "white", anchor="mm")
    page.text(50, 58, dice.choice(["Cloudy", "Clear", "Showers"]), 5, "white", anchor="mm")
    page.box(5, 68, 90, 100, (255, 255, 255, 40), 4)
    for row, day in enumerate("Mon Tue Wed Thu Fri Sat Sun".split()):
        y = 76 + 14 * row
        page.text(10, y, day, 5, "white", anchor="lm")
        page.text(33, y, dice.choice("☀☁☂"), 8, "#ffe27a", anchor="mm")
        page.box(dice.uniform(44, 56), y - 0.7, 20, 1.4, "#ffc14d", 0.7)
        page.text(90, y, f"{degrees + dice.randint(-5, 5)}°", 5, "white", anchor="rm")
    return page.done()


def window(dice, number, title, size=LANDSCAPE):
    """An empty desktop window, and its colours of panel and ink."""
    paper, panel, ink = theme(dice, number)
    page = Canvas(size, paper)
    page.box(0, 0, 100, 4, panel)
    if dice.half:
        page.text(98, 2, "–   □   ×", 1.7, ink, anchor="rm")
    else:
        for x, colour in [(2, "#ff5f57"), (4, "#febc2e"), (6, "#28c840")]:
            page.disc(x, 2, 0.65, colour)
    page.text(50, 2, title, 1.4, ink, anchor="mm")
    return page, panel, ink


def code(dice, number):
    """An editor with coloured source code."""
    page, panel, ink = window(dice, number + 1, f"{dice.deal(texts.WORDS)}.py")
    colours = [dice.colour(35 if number % 2 else 70) for _ in range(3)] + [ink]
    forms = ["def {}_{} ({}):", "for {} in {}.{}:", "if {} > len({}[{}]):", "return {} + {}({})"]
    size, depth = dice.uniform(1.3, 2), 0
    page.box(0, 4, 16, 60, panel)
    for row in range(30):
        x, y = 23 + 2.4 * size * depth, 5 + 1.5 * size * row
        if row < 7:
            page.text(2, y, f"{dice.deal(texts.WORDS)}.py", 1.4, ink)
        page.text(20, y, str(row + 1), size, GREY, MONO, "ra")
        line = forms[depth] if dice.random() < 0.6 else "{} = self.{} * {}"
        for word, colour in zip(line.split(), colours * 2):
            word = word.format(*(dice.deal(texts.WORDS) for _ in range(word.count("{}"))))
            page.text(x, y, word, size, colour, MONO)
            x += page.measure(f"{word} ", size, MONO)
        depth = (depth + (line in forms)) % 4
    return page.done()


def spreadsheet(dice, number):
    """A grid of numbers."""
    page, panel, ink = window(dice, number == 3, f"{dice.deal(texts.TOPICS)}.xlsx")
    page.box(0, 4, 100, 4, dice.colour(30))
    page.text(2, 5, "File    Home    Insert    Formulas    Data    View", 1.5, "white")
    page.box(0, 8, 100, 2.5, panel)
    width = dice.randint(9, 14)
    for row in range(20):
        y = 8 + 2.5 * row
        page.line([0, y, 100, y], GREY, 0.05)
        page.text(1, y + 0.5, str(row or ""), 1.3, ink)
        for letter, x in zip("ABCDEFGHIJK", range(4, 100, width)):
            cell = [letter, dice.deal(texts.WORDS).title(), f"{dice.uniform(0, 5000):,.2f}"]
            page.line([x, y, x, y + 2.5], GREY, 0.05)
            page.text(x + 1, y + 0.5, cell[min(row, 2)], 1.3, ink, BOLD if row == 1 else SANS)
    return page.done()


def prose(dice, n_sentences):
    """Running text."""
    return " ".join(dice.deal(texts.SENTENCES) for _ in range(n_sentences))


def web_page(dice, number):
    """A menu, a banner and columns of text."""
    brand = dice.deal(texts.BRANDS)
    page, panel, ink = window(dice, number, f"https://{brand.lower()}.example")
    page.text(5, 7.5, brand, 2.6, ink, BOLD, "lm")
    page.text(95, 7.5, "Products     Pricing     About     Sign in", 1.5, ink, anchor="rm")
    page.box(0, 11, 100, 22, dice.colour(35))
    x, anchor = [(50, "mm"), (8, "lm")][dice.half]
    page.text(x, 19, dice.deal(texts.TOPICS), 4, "white", BOLD, anchor)
    page.text(x, 26, prose(dice, 1), 1.9, "white", anchor=anchor)
    for x in (5, 36, 67):
        page.box(x, 36, 28, 18, panel, 1)
        page.text(x + 2, 38, dice.deal(texts.TOPICS), 1.6, ink, BOLD)
        page.paragraph(x + 2, 42, prose(dice, 4), 1.3, 24, ink)
    return page.done()


def document(dice, number):
    """A page in a word processor."""
    page, _, _ = window(dice, number, "Draft.docx", SHAPES[number % 3])
    margin, face, y = dice.randint(4, 18), dice.choice([SERIF, SANS]), 17
    page.box(0, 4, 100, page.height, "#9a9da3")
    page.box(margin, 6, 100 - 2 * margin, page.height, "white")
    page.text(margin + 6, 10, dice.deal(texts.TOPICS), 3.4, "black", face)
    while y < page.height:
        text = prose(dice, dice.randint(5, 10))
        y += 3 + page.paragraph(margin + 6, y, text, 1.9, 88 - 2 * margin, "black", face)
    return page.done()
