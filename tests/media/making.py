"""What the tests of decoding make their files with."""

import struct
import subprocess

import numpy as np

from venue.media.decode import decode
from venue.media.sampling import Sampling

RATE = 8000
WHOLE = Sampling(64, "within")


def make(ffmpeg, path, *sources, options=""):
    """Encode lavfi sources into `path`."""
    inputs = [word for source in sources for word in ("-f", "lavfi", "-i", source)]
    subprocess.run([ffmpeg, "-v", "error", *inputs, *options.split(), path], check=True)
    return path


def read(path, sampling=WHOLE):
    return decode(str(path), sampling, RATE)


def colours(media):
    """Each frame's mean colour."""
    return media.frames.mean((1, 2))


def strongest(media):
    """Each frame's strongest channel, as letters."""
    return "".join("rgb"[channel] for channel in colours(media).argmax(1))


def icc_profile(space, tags):
    """A version 2 profile for the colour space `space`, from its tags' contents."""
    start = 132 + 12 * len(tags)
    table = body = b""
    for name, content in tags.items():
        table += struct.pack(">4sII", name, start + len(body), len(content))
        body += content + bytes(-len(content) % 4)
    kind, connection = (b"prtr", b"Lab ") if space == b"CMYK" else (b"mntr", b"XYZ ")
    header = struct.pack(
        ">I4xI4s4s4s12x4s28x", start + len(body), 0x0210_0000, kind, space, connection, b"acsp"
    )
    header += icc_xyz([0.9642, 1.0, 0.8249])[8:]
    return header.ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + body


def icc_xyz(values):
    return b"XYZ \0\0\0\0" + np.rint(np.multiply(values, 65536)).astype(">i4").tobytes()


def icc_gamma(gamma):
    return b"curv\0\0\0\0" + struct.pack(">IH", 1, round(256 * gamma))
