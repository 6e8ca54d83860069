"""A video's stays as WebVTT chapters."""

import html

import pandas as pd

ENDING = ".vtt"


def _timestamp(seconds: float) -> str:
    whole, milliseconds = divmod(round(1000 * seconds), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}.{milliseconds:03}"


def stays_with_chapters(rows: pd.DataFrame) -> pd.DataFrame:
    """Those rows of a table of segments that have a label and a length. A photo has none."""
    return rows[(rows["label"] != "") & (rows["end"] > rows["start"])]


def webvtt(rows: pd.DataFrame) -> str:
    """The file for the segments of one video."""
    stays = stays_with_chapters(rows)
    cues = [
        f"{number}\n{_timestamp(start)} --> {_timestamp(end)}\n{html.escape(label, quote=False)}\n"
        for number, (start, end, label) in enumerate(
            zip(stays["start"], stays["end"], stays["label"]), 1
        )
    ]
    return "\n".join(["WEBVTT\n", *cues])
