"""Seeded choices, and a surface to draw on."""

import random
from functools import cache
from pathlib import Path

import matplotlib
from PIL import Image, ImageColor, ImageDraw, ImageFont, ImageOps

SHAPES = PORTRAIT, SQUARE, LANDSCAPE = (540, 960), (640, 640), (960, 540)
SANS, BOLD, MONO, SERIF = "DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono", "STIXGeneral"
FACES = [SANS, BOLD, BOLD, SERIF, "DejaVuSerif-Bold", "STIXGeneralBolIta", "DejaVuSansMono-Bold"]


class Dice(random.Random):
    """Random choices, from a split's own half of the texts and hues."""

    def __init__(self, split):
        if split not in ("valid", "test"):
            raise ValueError(f'unknown split "{split}". Use "valid" or "test".')
        super().__init__(split)
        self.half = int(split == "test")
        self.decks = {}

    def deal(self, texts):
        """One of some texts parted by "|". None comes twice until all have come."""
        if not self.decks.get(texts):
            own = [text.strip() for text in texts.split("|")][self.half :: 2]
            self.decks[texts] = self.sample(own, len(own))
        return self.decks[texts].pop()

    def colour(self, lightness=50):
        """A colour of a lightness between 0 and 100."""
        hue = 40 * self.randrange(9) + 20 * self.half + self.randrange(20)
        return ImageColor.getrgb(f"hsl({hue},{self.randint(50, 90)}%,{lightness}%)")


@cache
def font(face, pixels):
    """One of matplotlib's fonts."""
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf", f"{face}.ttf"), pixels)


class Canvas:
    """A picture 100 units wide and `height` tall, drawn at double size for smooth edges."""

    def __init__(self, size, colour, fade_to=None):
        size = 2 * size[0], 2 * size[1]
        self.image = Image.new("RGB", size, colour)
        if fade_to:
            self.image = ImageOps.colorize(Image.linear_gradient("L"), colour, fade_to).resize(size)
        self.draw = ImageDraw.Draw(self.image, "RGBA")
        self.unit = size[0] / 100
        self.height = size[1] / self.unit

    def _pixels(self, *lengths):
        return [round(length * self.unit) for length in lengths]

    def box(self, x, y, width, height, fill, radius=0, outline=None):
        corners = self._pixels(x, y, x + width, y + height)
        self.draw.rounded_rectangle(corners, radius * self.unit, fill, outline, 3)

    def disc(self, x, y, radius, fill, outline=None):
        self.draw.circle(self._pixels(x, y), radius * self.unit, fill, outline, 4)

    def line(self, points, fill, width=0.2):
        self.draw.line(self._pixels(*points), fill, max(1, round(width * self.unit)), "curve")

    def polygon(self, points, fill, outline=None):
        self.draw.polygon(self._pixels(*points), fill, outline, 4)

    def measure(self, text, size, face=SANS):
        """The width of the longest line of a text."""
        lengths = map(font(face, size * self.unit).getlength, text.split("\n"))
        return max(lengths) / self.unit

    def wrap(self, text, size, width, face=SANS):
        """A text broken into lines that fit a width, and its height."""
        lines = []
        for word in text.split():
            if lines and self.measure(f"{lines[-1]} {word}", size, face) <= width:
                lines[-1] += f" {word}"
            else:
                lines.append(word)
        return "\n".join(lines), 1.25 * size * len(lines)

    def text(self, x, y, text, size, fill, face=SANS, anchor="la", stroke=0):
        """Write lines from the top down, or around `y` if the anchor's second letter is "m"."""
        lines = text.split("\n")
        if anchor[1] == "m":
            y -= 1.25 * size * (len(lines) - 1) / 2
        edge = {"stroke_width": round(stroke * self.unit), "stroke_fill": "black"}
        for number, line in enumerate(lines):
            at = self._pixels(x, y + 1.25 * size * number)
            self.draw.text(at, line, fill, font(face, size * self.unit), anchor, **edge)

    def paragraph(self, x, y, text, size, width, fill, face=SANS, anchor="la", stroke=0):
        """Write a wrapped text, and return its height."""
        text, height = self.wrap(text, size, width, face)
        self.text(x, y, text, size, fill, face, anchor, stroke)
        return height

    def done(self):
        return self.image.reduce(2)
