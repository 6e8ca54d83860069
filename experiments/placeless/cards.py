"""Words and figures on a plain ground."""

import numpy as np
from matplotlib import style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from . import texts
from .canvas import BOLD, FACES, LANDSCAPE, SANS, SERIF, SHAPES, Canvas


def ground(dice, number, size=None):
    """A white, black, coloured or graded canvas, and an ink that shows on it."""
    paper, fade_to, ink = [
        ("white", None, "black"),
        ("black", None, "white"),
        (dice.colour(40), None, "white"),
        (dice.colour(45), dice.colour(35), "white"),
        (dice.colour(85), dice.colour(80), dice.colour(15)),
    ][number % 5]
    return Canvas(size or dice.choice(SHAPES), paper, fade_to), ink


def meme(dice, number, text):
    """A text, as a post or in large letters."""
    page, ink = ground(dice, number)
    scale, y = min(1, page.height / 85), page.height * dice.uniform(0.42, 0.55)
    if dice.random() < 0.3:
        page.disc(12, y - 14 * scale, 4.5 * scale, dice.colour(60))
        page.text(19, y - 14 * scale, dice.deal(texts.NAMES), 4 * scale, ink, BOLD, "lm")
        page.paragraph(7, y - 6 * scale, text, 6.5 * scale, 86, ink)
    else:
        text = text.upper() if dice.random() < 0.35 else text
        size = scale * dice.uniform(6, 9) * (1.4 if len(text) < 24 else 1)
        face = dice.choice(FACES)
        stroke = size / 20 if (ink, face) == ("white", BOLD) else 0
        page.paragraph(50, y, text, size, 84, ink, face, "mm", stroke)
    return page.done()


def place_meme(dice, number):
    """A text that names a place or an activity."""
    return meme(dice, number, dice.deal(texts.PLACE_MEMES))


def plain_meme(dice, number):
    """A text that names no place."""
    return meme(dice, number, dice.deal(texts.MEMES))


def quote(dice, number):
    """A saying and its author. Some name a place."""
    page, ink = ground(dice, number)
    size, middle = min(8, page.height / 10), page.height / 2
    if dice.random() < 0.5:
        page.box(4, 4, 92, page.height - 8, None, outline=ink)
    x, anchor = [(50, "mm"), (12, "lm")][dice.half]
    text = f"“{dice.deal(texts.QUOTES)}”"
    height = page.paragraph(x, middle - 3, text, size, 76, ink, dice.choice(FACES[3:6]), anchor)
    page.text(x, middle + height / 2 + 4, f"— {dice.deal(texts.NAMES)}", 3, ink, SERIF, anchor)
    return page.done()


def slide(dice, number, size=None):
    """A heading and bullet points."""
    page, ink = ground(dice, number, size or dice.choice([LANDSCAPE, (800, 600)]))
    page.box(*[(7, 14, 86, 0.5), (0, 0, 3, page.height)][dice.half], dice.colour(60))
    page.text(7, 6, dice.deal(texts.TOPICS), 5, ink, dice.choice(FACES))
    for row in range(dice.randint(3, 5)):
        page.text(9, 19 + 6.5 * row, f"•  {dice.deal(texts.SENTENCES)}", 3.2, ink)
    page.text(95, page.height - 4, str(dice.randint(2, 30)), 1.8, ink)
    return page.done()


def title_card(dice, number):
    """The card that opens or ends a video."""
    page, ink = ground(dice, number + 1)
    middle, face = page.height / 2, dice.choice(FACES)
    page.paragraph(50, middle - 7, dice.deal(texts.TITLES), 8, 86, ink, face, "mm")
    if number % 2:
        page.box(34, middle + 7, 32, 8, "#e01b1b", 1.5)
        page.text(50, middle + 11, ["SUBSCRIBE", "FOLLOW"][dice.half], 4, "white", BOLD, "mm")
    else:
        page.text(50, middle + 8, f"by {dice.deal(texts.NAMES)}", 3, ink, SANS, "mm")
    return page.done()


def chart(dice, number):
    """Bars, lines, a pie or a scatter plot."""
    values = np.random.default_rng(dice.getrandbits(32)).uniform(1, 9, (3, 40))
    labels = [dice.deal(texts.WORDS) for _ in range(5)]
    colours = np.array([dice.colour() for _ in labels]) / 255
    looks = [["default", "ggplot"], ["bmh", "fivethirtyeight"]][dice.half]
    with style.context(dice.choice([*looks, "dark_background"])):
        figure = Figure(np.array(dice.choice(SHAPES)) / 100, dpi=100, layout="constrained")
        axes = figure.add_subplot(title=dice.deal(texts.TOPICS))
        match number % 4:
            case 0:
                (axes.barh if dice.half else axes.bar)(labels, values[0, :5], color=colours)
            case 1:
                axes.set_prop_cycle(color=colours)
                axes.plot((values - 4.5).cumsum(1).T, label=labels[:3])
                axes.legend()
            case 2:
                axes.pie(values[0, :5], labels=labels, colors=colours, autopct="%d%%")
            case 3:
                axes.scatter(values[0], values[0] + values[1], 20 * values[2], color=colours[0])
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def logo(dice, number):
    """An emblem above a made-up name."""
    page, ink = ground(dice, number)
    brand, y, colour = dice.deal(texts.BRANDS), page.height / 2 - 7, dice.colour(60)
    match number % 3:
        case 0:
            page.disc(50, y, 13, colour)
        case 1:
            page.box(38, y - 12, 24, 24, colour, dice.uniform(1, 7))
        case 2:
            page.polygon([35, y, 50, y - 15, 65, y, 50, y + 15], colour)
    page.text(50, y, dice.choice([brand[0], *"★✦⚡∞"]), 15, "white", BOLD, "mm")
    page.text(50, y + 22, brand, 9, ink, dice.choice(FACES), "mm")
    return page.done()
