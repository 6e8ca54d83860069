"""Pictures and clips that were shot nowhere: screenshots, memes, slides, cartoons, blank frames.

The set is generated and its texts are model-written, so it is cleaner and less varied than what
people post. The splits share the drawing code, but no sentence, accent hue or seed.
"""

from pathlib import Path

import av
import pandas

from . import cards, clips, drawings, screens
from .canvas import Dice
from .overlays import caption_over

__all__ = ["caption_over", "make"]

PICTURES = {
    screens.chat: 8,
    screens.feed: 6,
    screens.settings: 4,
    screens.music_player: 4,
    screens.weather: 4,
    screens.code: 5,
    screens.spreadsheet: 4,
    screens.web_page: 4,
    screens.document: 4,
    cards.place_meme: 20,
    cards.plain_meme: 8,
    cards.quote: 8,
    cards.slide: 7,
    cards.title_card: 7,
    cards.chart: 8,
    cards.logo: 7,
    drawings.cartoon: 6,
    drawings.cartoon_scenery: 9,
    drawings.comic: 6,
    drawings.pixel_game: 8,
    drawings.blank: 6,
    drawings.noise: 4,
    drawings.colour_bars: 3,
}
CLIPS = {
    clips.scrolling: 3,
    clips.typed_meme: 3,
    clips.slide_show: 2,
    clips.fading_title: 1,
    clips.animation: 2,
    clips.static: 1,
}


def make(folder: Path, split: str) -> pandas.DataFrame:
    """Write the "valid" or "test" split into a folder, and list each file's path and kind."""
    dice = Dice(split)
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for kind, count in (PICTURES | CLIPS).items():
        for number in range(count):
            stem = folder.absolute() / f"{len(rows):03}"
            if kind in CLIPS:
                write_clip(kind(dice, number), path := stem.with_suffix(".mp4"))
            else:
                path = stem.with_suffix(dice.choice([".png", ".jpg"]))
                kind(dice, number).save(path)
            rows.append((str(path), kind.__name__))
    return pandas.DataFrame(rows, columns=["path", "kind"])


def write_clip(frames, path):
    """Encode pictures of one size as a silent H.264 clip."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=clips.RATE, options={"preset": "veryfast"})
        stream.width, stream.height = frames[0].size
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_image(frame)))
        container.mux(stream.encode())
