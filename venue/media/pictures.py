"""Photos and decoded video frames as upright RGB arrays."""

import struct
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from venue.errors import ItemError
from venue.media.sampling import MAX_PIXELS, Sampling, check_pixels

_PHOTO_STARTS = (b"\xff\xd8\xff", b"\x89PNG", b"BM", b"II*\0", b"MM\0*")
_PHOTO_BRANDS = (b"WEBP", b"avif", b"heic", b"heix", b"mif1")
# Transfer characteristics, as numbered in ITU-T H.273.
PQ, HLG = 16, 18
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], "f4"
)


def is_photo(path: str) -> bool:
    """Whether a file is a still picture, whatever its name says."""
    with Path(path).open("rb") as file:
        start = file.read(12)
    return start.startswith(_PHOTO_STARTS) or start[8:] in _PHOTO_BRANDS


def read_photo(path: str, sampling: Sampling) -> np.ndarray:
    """A photo, turned as its EXIF tag says."""
    from PIL import Image, ImageOps
    from pillow_heif import register_heif_opener

    register_heif_opener()
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    formats = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "AVIF", "HEIF")
    try:
        with Image.open(path, formats=formats) as opened:
            check_pixels(*opened.size)
            opened.draft("RGB", (2 * sampling.size, 2 * sampling.size))
            image = ImageOps.exif_transpose(opened)
            if image.mode.startswith("I;16"):  # convert() would clip it to white
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            if image.has_transparency_data:
                white = Image.new("RGBA", image.size, "white")
                image = Image.alpha_composite(white, image.convert("RGBA"))
            resample = Image.Resampling[sampling.interpolation.upper()]
            image = image.convert("RGB").resize(sampling.scaled(*image.size), resample)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ItemError(f"the photo cannot be decoded: {error}") from None
    return sampling.cropped(np.asarray(image))


class FrameConverter:
    """Scales, turns and tone-maps the frames of one stream."""

    def __init__(self, sampling: Sampling, pixel_aspect: float) -> None:
        self.sampling, self.pixel_aspect = sampling, pixel_aspect
        self.reformatter = VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        width, height = self.sampling.scaled(frame.width * self.pixel_aspect, frame.height)
        hdr = frame.color_trc in (PQ, HLG)
        image = self.reformatter.reformat(
            frame,
            width,
            height,
            "rgb48le" if hdr else "rgb24",
            interpolation=self.sampling.interpolation.upper(),
            threads=1,
        ).to_ndarray()
        if hdr:
            image = tone_map(image / np.float32(65535), frame.color_trc)
        return self.sampling.cropped(_upright(image, frame))


def _upright(image: np.ndarray, frame: av.VideoFrame) -> np.ndarray:
    """Apply the display matrix, which can mirror as well as turn."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return image
    # It sends the stored pixel (x, y) to (a·x + c·y, b·x + d·y).
    a, b, _, c, d = struct.unpack("=5i", bytes(matrix)[:20])
    if abs(b) > abs(a):
        image, a, d = image.swapaxes(0, 1), c, b
    return image[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]


def tone_map(signal: np.ndarray, transfer: int) -> np.ndarray:
    """Turn BT.2100 values in [0, 1] into the 8-bit picture that a standard screen would show."""
    if transfer == PQ:
        power = signal ** (1 / 78.84375)
        ratio = np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)
        nits = 10_000 * ratio ** (1 / 0.1593017578125)
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        scene = np.where(signal <= 0.5, signal**2 / 3, bright)
        luminance = scene @ np.array([0.2627, 0.6780, 0.0593], "f4")
        nits = 1000 * scene * luminance[..., None] ** 0.2
    # 203 nits is reference white (BT.2408). Highlights roll off above a knee.
    light = np.maximum(nits / 203 @ _BT2020_TO_BT709.T, 0)
    light = np.where(light < 0.7, light, 0.7 + 0.3 * np.tanh((light - 0.7) / 0.3))
    return (255 * light ** (1 / 2.4) + 0.5).astype(np.uint8)
