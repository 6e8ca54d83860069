"""Moving kinds, each a list of frames."""

from PIL import Image

from . import cards, drawings, screens, texts
from .canvas import BOLD, LANDSCAPE, SQUARE

RATE, N_FRAMES = 8, 24
PROGRESS = [frame / (N_FRAMES - 1) for frame in range(N_FRAMES)]


def scrolling(dice, number):
    """A recording of a phone screen that scrolls."""
    screen = [screens.chat, screens.feed, screens.settings][number % 3](dice, number + dice.half)
    tops = [round(done * (screen.height - 720)) for done in PROGRESS]
    return [screen.crop((0, top, screen.width, top + 720)) for top in tops]


def typed_meme(dice, number):
    """A text that names a place and appears letter by letter."""
    page, ink = cards.ground(dice, number + 2 * dice.half)
    text, height = page.wrap(dice.deal(texts.PLACE_MEMES), 7, 84, BOLD)
    empty, frames = page.image.copy(), []
    for done in PROGRESS:
        page.image.paste(empty)
        page.text(
            8, (page.height - height) / 2, text[: 1 + int(2 * done * len(text))], 7, ink, BOLD
        )
        frames.append(page.done())
    return frames


def slide_show(dice, number):
    """Three slides in turn."""
    slides = [cards.slide(dice, 3 * number + dice.half, LANDSCAPE) for _ in range(3)]
    return [slide for slide in slides for _ in range(N_FRAMES // 3)]


def fading_title(dice, number):
    """A title card that fades in from black."""
    card = cards.title_card(dice, number + 1 + dice.half)
    return [Image.blend(Image.new("RGB", card.size), card, min(1, 2 * done)) for done in PROGRESS]


def animation(dice, number):
    """A character that hops through drawn scenery."""
    page = drawings.scenery(dice, number + 2 * dice.half)
    empty, looks, frames = page.image.copy(), dice.getstate(), []
    for frame, done in enumerate(PROGRESS):
        page.image.paste(empty)
        dice.setstate(looks)  # The same character in every frame.
        drawings.character(page, dice, 15 + 70 * done, 0.9 * page.height - frame % 3, 34)
        frames.append(page.done())
    return frames


def static(dice, number):
    """Television snow that moves."""
    return [drawings.noise(dice, number + dice.half, SQUARE) for _ in PROGRESS]
