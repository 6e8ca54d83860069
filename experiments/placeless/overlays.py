"""Captions over real photos, which still show a place."""

import random
from pathlib import Path

from PIL import Image, ImageOps

from . import texts
from .canvas import BOLD, SANS, Canvas


def meme_capitals(page, dice, lines, size):
    """Outlined capitals at the top and the bottom."""
    size *= 1.5
    for line, at_bottom in zip(lines, (False, True)):
        text, height = page.wrap(line.upper(), size, 94, BOLD)
        y = page.height - height - 2 if at_bottom else 2
        page.text(50, y, text, size, "white", BOLD, "ma", size / 14)


def snapchat_band(page, dice, lines, size):
    """A translucent black band from side to side."""
    y = page.height * dice.uniform(0.25, 0.8)
    page.box(0, y - size, 100, 2 * size, (0, 0, 0, 150))
    page.text(50, y, lines[0], 0.9 * size, "white", SANS, "mm")


def tiktok_box(page, dice, lines, size):
    """Black letters in a rounded white box."""
    text, height = page.wrap(lines[0], size, 65, BOLD)
    width, y = page.measure(text, size, BOLD) + size, page.height * dice.uniform(0.15, 0.45)
    page.box(50 - width / 2, y - (height + size) / 2, width, height + size, "white", size / 2)
    page.text(50, y, text, size, "black", BOLD, "mm")


def subtitles(page, dice, lines, size):
    """Two lines of dialogue near the bottom."""
    text = "\n".join(f"- {line[0].upper()}{line[1:]}." for line in lines)
    colour = dice.choice(["white", "yellow"])
    page.text(50, page.height - 2.5 * size, text, 0.9 * size, colour, SANS, "mm", size / 14)


def caption_over(photo: Path, target: Path, seed: int) -> None:
    """Save a photo with a caption that names no place. Seeds take the four styles in turn."""
    with Image.open(photo) as opened:
        image = ImageOps.exif_transpose(opened).convert("RGB")
    dice, page = random.Random(seed), Canvas(image.size, "black")
    # Doubling pixels is undone exactly by `done`, so the photo keeps its sharpness.
    page.image.paste(image.resize(page.image.size, Image.Resampling.NEAREST))
    lines = [line.strip() for line in dice.sample(texts.CAPTIONS.split("|"), 2)]
    style = [meme_capitals, snapchat_band, tiktok_box, subtitles][seed % 4]
    style(page, dice, lines, dice.uniform(4.4, 5.4) * min(1, page.height / 80))
    target.parent.mkdir(parents=True, exist_ok=True)
    page.done().save(target, quality=92)
