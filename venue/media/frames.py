"""Decoded video frames as upright sRGB arrays."""

import struct

import av
import numpy as np
from av.video.reformatter import Colorspace, Interpolation, VideoReformatter

from venue.media import colour
from venue.media.sampling import Sampling

# Without these swscale rounds coarsely and halves the colours' resolution, which encoders notice.
_ACCURATE = Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT | Interpolation.FULL_CHR_H_INP
# The matrices from YUV to RGB that swscale has, by their numbers in ITU-T H.273.
_MATRICES = {
    1: Colorspace.ITU709,
    4: Colorspace.FCC,
    5: Colorspace.ITU601,
    6: Colorspace.ITU601,
    7: Colorspace.SMPTE240M,
    9: Colorspace.BT2020,
    10: Colorspace.BT2020,  # constant luminance, which differs only in strong colours
}


class FrameConverter:
    """Scales, turns and tone-maps the frames of one stream."""

    def __init__(self, sampling: Sampling, pixel_aspect: float) -> None:
        self.sampling, self.pixel_aspect = sampling, pixel_aspect
        self.reformatter = VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        width, height = self.sampling.scaled(frame.width * self.pixel_aspect, frame.height)
        tags = frame.color_primaries, frame.color_trc
        is_standard = colour.is_standard(*tags)
        matrix = _matrix(frame)
        image = self.reformatter.reformat(
            frame,
            width,
            height,
            "rgb24" if is_standard else "rgb48le",
            src_colorspace=matrix,
            dst_colorspace=matrix,  # else the result inherits a tag that swscale may refuse
            interpolation=Interpolation[self.sampling.interpolation.upper()] | _ACCURATE,
            threads=1,
        ).to_ndarray()
        if not is_standard:
            image = colour.to_standard(image / np.float32(65535), *tags)
        return _upright(image, frame)


def _matrix(frame: av.VideoFrame) -> Colorspace:
    """The matrix that a frame names, or else the one that is usual for such a frame."""
    if frame.colorspace in _MATRICES:
        return _MATRICES[frame.colorspace]
    if frame.color_primaries == colour.BT2020 or frame.color_trc in (colour.PQ, colour.HLG):
        return Colorspace.BT2020
    shorter, longer = sorted((frame.width, frame.height))
    return Colorspace.ITU709 if shorter >= 720 or longer >= 1280 else Colorspace.ITU601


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
