"""Cartoons, games, and frames that show nothing."""

import numpy as np
from PIL import Image, ImageDraw

from . import texts
from .canvas import BOLD, MONO, SHAPES, SQUARE, Canvas

SPRITES = [
    "..111.. .11111. ..232.. ..222.. 2111112 ..111.. .33.33.",
    ".1...1. ..111.. .13131. 1111111 1.222.1 ..2.2.. .3...3.",
]


def character(page, dice, x, floor, tall):
    """A big-headed person or cat that stands on the floor."""
    r, cat = tall / 5, dice.random() < 0.3
    skin = dice.colour(65) if cat else dice.choice(["#ffd9b3", "#e0a878", "#9c6644", "#ffd93b"])
    y = floor - 4 * r
    for side in (-1, 1):
        foot, hand = x + side * r / 2, y + dice.uniform(0.5, 2.6) * r
        page.line([foot, y + 2.5 * r, foot, floor, foot + side * r / 3, floor], "black", r / 5)
        page.line([x, y + 1.5 * r, x + side * 1.4 * r, hand], "black", r / 7)
        page.disc(x + side * 1.4 * r, hand, r / 5, skin, "black")
        if cat:
            page.polygon([x, y - r / 2, x + side * r, y - 1.5 * r, x + side * r, y], skin, "black")
    page.box(x - 0.75 * r, y + 0.8 * r, 1.5 * r, 2 * r, dice.colour(), r / 2, "black")
    if not cat:
        page.disc(x, y - r / 4, 1.05 * r, dice.colour(20))
    page.disc(x, y, r, skin, "black")
    for eye in (x - 0.35 * r, x + 0.35 * r):
        page.disc(eye, y - r / 6, 0.28 * r, "white", "black")
        page.disc(eye + r / 15, y - r / 6, r / 9, "black")
    mouth = [x - r / 3, y + 0.4 * r, x, y + dice.uniform(0.3, 0.7) * r, x + r / 3, y + 0.4 * r]
    page.line(mouth, "black", r / 12)


def scenery(dice, number):
    """A drawn house, beach, mountain range, town or room."""
    page = Canvas(dice.choice(SHAPES), dice.choice(["#7cc8f5", "#a8e0ff", "#ffcf9e"]), "#e8f7ff")
    y, x = page.height * dice.uniform(0.62, 0.7), dice.uniform(5, 20) + 42 * dice.half
    page.disc(100 - x, y / 5, 6, "#ffdd33")
    for puff in range(3):
        page.disc(x + 5 * puff, y / 4 - 2 * (puff % 2), 4, "white")
    page.box(0, y, 100, y, ["#6cc24a", "#f6dd9a", "#5aa845", "#77777f", "#b9814f"][number % 5])
    match number % 5:
        case 0:
            page.box(x, y - 18, 30, 22, dice.colour(75), outline="black")
            page.polygon([x - 4, y - 18, x + 15, y - 32, x + 34, y - 18], dice.colour(35), "black")
            page.box(x + 4, y - 9, 8, 13, "#7a4a24", outline="black")
            page.box(x + 17, y - 12, 9, 8, "#cdeeff", outline="black")
        case 1:
            page.box(0, y - 11, 100, 11, "#1f9bdc")
            for wave in range(0, 105, 7):
                page.disc(wave, y - 2, 4, "#1f9bdc")
            page.line([x + 10, y + 10, x + 13, y - 22], "#8a5a2b", 2.4)
            for dx, dy in [(-16, 6), (-12, -6), (0, -11), (12, -6), (16, 6)]:
                page.polygon([x + 9, y - 24, x + 13 + dx, y - 22 + dy, x + 16, y - 20], "#249c3e")
        case 2:
            for peak in range(10, 100, 27):
                top = y - dice.uniform(22, 34)
                page.polygon([peak - 22, y, peak, top, peak + 22, y], "#7d86a3", "black")
                page.polygon([peak - 5, top + 7, peak, top, peak + 5, top + 7], "white")
        case 3:
            for left in range(0, 100, 17):
                tall = dice.randrange(18, 42, 6)
                page.box(left, y - tall, 16, tall, dice.colour(55), outline="black")
                for row, column in np.ndindex(tall // 6, 3):
                    page.box(left + 2 + 4.5 * column, y - tall + 2 + 6 * row, 3, 3, "#fff3b0")
        case 4:
            page.box(0, 0, 100, y, dice.colour(82))
            page.box(x + 5, y - 32, 20, 14, "#bfe8ff", outline="black")
            page.box(x, y - 13, 32, 14, sofa := dice.colour(45), 3, "black")
            page.box(x - 2, y - 5, 36, 9, sofa, 2, "black")
    return page


def cartoon(dice, number):
    """Characters on a plain colour."""
    page = Canvas(SHAPES[number % 3], dice.colour(80))
    places = dice.choice([[50], [28, 72]])
    tall = min(0.75 * page.height, 120 / len(places))
    for x in places:
        character(page, dice, x, (page.height + 1.1 * tall) / 2, tall)
    return page.done()


def cartoon_scenery(dice, number):
    """Characters in drawn scenery."""
    page = scenery(dice, number)
    for x in dice.sample([55, 82], dice.randint(1, 2)):
        character(page, dice, abs(100 * dice.half - x), 0.9 * page.height, dice.uniform(28, 38))
    return page.done()


def comic(dice, number):
    """Panels in which characters talk."""
    columns, rows = [(2, 2), (3, 1), (1, 2)][number % 3]
    strip = Image.new("RGB", (400 * columns, 400 * rows))
    for column, row in np.ndindex(columns, rows):
        page = Canvas((400, 400), "white")
        page.box(2, 2, 96, 96, dice.colour(85) if number % 2 else "white", outline="black")
        for x in (28, 72):
            character(page, dice, x, 92, dice.uniform(42, 52))
        x = dice.choice([30, 70])
        page.box(10, 6, 80, 22, "white", 10 - 7 * dice.half, "black")
        page.polygon([x - 4, 28, x, 36, x + 4, 28], "white", "black")
        page.paragraph(50, 17, dice.deal(texts.MESSAGES).upper(), 5, 70, "black", BOLD, "mm")
        strip.paste(page.done(), (400 * column, 400 * row))
    return strip


def pixel_game(dice, number):
    """A platform game, a space shooter or a maze."""
    size, genre = dice.choice(SHAPES), number % 3
    width, height = size[0] // 8, size[1] // 8
    image = Image.new("RGB", (width, height), dice.colour(8 if genre else 72))
    draw, wall = ImageDraw.Draw(image), dice.colour(42)
    palette = {"1": dice.colour(55), "2": "#ffd9a0", "3": "#444444"}
    for column, row in np.ndindex(width // 8 + 1, height // 8):
        x, y, luck = 8 * column, height - 8 * (row + 1), dice.random()
        if row == height // 8 - 1:
            continue
        if [row < 2 or (row % 3 == 1 and luck < 0.5), False, luck < 0.4][genre]:
            draw.rectangle([x, y, x + 7, y + 7], wall, "#33221a")
            draw.line([x, y + 4, x + 7, y + 4], "#33221a")
        elif [row % 3 == 2 and luck < 0.25, row > 4 and (row + column) % 2, luck > 0.93][genre]:
            for dy, line in enumerate(SPRITES[(dice.half + genre) % 2].split()):
                for dx, cell in enumerate(line):
                    if cell in palette:
                        draw.point((x + dx, y + dy + 1), palette[cell])
        elif genre:
            draw.point((x + dice.randrange(8), y + 4) if genre == 1 else (x + 4, y + 4), "white")
        elif luck > 0.9:
            draw.ellipse([x + 2, y + 2, x + 5, y + 6], "gold")
    if genre == 1:
        draw.regular_polygon((dice.randint(10, width - 10), height - 6, 5), 3, fill="#5cff7a")
    page = Canvas(size, "black")
    page.image.paste(image.resize(page.image.size, Image.Resampling.NEAREST))
    page.text(3, 1.5, f"SCORE {dice.randrange(99999):06}  ♥♥♥", 4.5, "white", MONO, stroke=0.2)
    return page.done()


def grain(dice, size, mean, deviation, n_channels=1):
    """Gaussian noise around a grey or a colour."""
    field = np.random.default_rng(dice.getrandbits(32)).normal(size=(*size[::-1], n_channels))
    return Image.fromarray((np.ones(3) * mean + deviation * field).clip(0, 255).astype("uint8"))


def blank(dice, number):
    """One colour, a gradient, or a nearly black or white frame."""
    size = dice.choice(SHAPES)
    if number % 6 > 3:
        return grain(dice, size, [dice.randint(6, 16), dice.randint(230, 245)][number % 2], 3)
    colours = [["black"], ["white"], [dice.colour()], [dice.colour(), dice.colour(25)]]
    return Canvas(size, *colours[number % 6]).done()


def noise(dice, number, size=None):
    """Television snow, grey or coloured."""
    size, coarse = size or dice.choice(SHAPES), dice.randint(1, 4)
    snow = grain(dice, (size[0] // coarse, size[1] // coarse), 128, 70, 1 + 2 * (number % 2))
    return snow.resize(size, Image.Resampling.NEAREST)


def colour_bars(dice, number):
    """A television test pattern."""
    page = Canvas(SHAPES[number % 3], "black")
    bars, y = "silver yellow cyan lime magenta red blue".split(), dice.uniform(0.6, 0.8)
    for place, colour in enumerate(bars[:: 1 - 2 * dice.half]):
        page.box(place * 100 / 7, 0, 15, y * page.height, colour)
        page.box(place * 100 / 7, y * page.height, 15, page.height, (40 * place,) * 3)
    if SHAPES[number % 3] != SQUARE:
        page.box(20, page.height / 3 - 5, 60, 10, "black")
        text = ["NO SIGNAL", "PLEASE STAND BY"][dice.half]
        page.text(50, page.height / 3, text, 5.5, "white", MONO, "mm")
    return page.done()
