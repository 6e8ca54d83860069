"""Cutting a shot out of a clip with the system's `ffmpeg`."""

import shutil
import subprocess
from pathlib import Path

from venue.errors import VenueError
from venue.files import replacing
from venue.media.decode import OPEN_OPTIONS

TIMEOUT_SECONDS = 300


def find_ffmpeg() -> str:
    """The `ffmpeg` program."""
    if program := shutil.which("ffmpeg"):
        return program
    raise VenueError(
        "cutting shots needs the ffmpeg program. Install it (`apt install ffmpeg`, "
        "`brew install ffmpeg` or `conda install -c conda-forge ffmpeg`), or leave --cut out."
    )


def cut_shot(path: str, start: float, end: float, output: Path) -> None:
    """Write the stretch from `start` to `end` seconds as an MP4 that any browser plays."""
    import ffmpeg

    with replacing(output) as temporary:
        command = (
            ffmpeg.input(f"file:{path}", ss=f"{start:.3f}", **OPEN_OPTIONS)
            .output(
                f"file:{temporary}",
                t=f"{end - start:.3f}",
                format="mp4",
                vf="scale=ceil(iw/2)*2:ceil(ih/2)*2",
                pix_fmt="yuv420p",
                preset="veryfast",
                map_metadata=-1,  # a phone's clip carries where it was shot
            )
            .global_args("-nostdin", "-loglevel", "error")
            .compile(find_ffmpeg())
        )
        try:
            subprocess.run(command, capture_output=True, timeout=TIMEOUT_SECONDS, check=True)
        except subprocess.SubprocessError as error:
            reason = (
                (getattr(error, "stderr", None) or b"it timed out").decode(errors="replace").strip()
            )
            raise VenueError(f"ffmpeg could not cut {path}: {reason}") from None
