"""A perceptual signature of a picture, which outlasts re-encoding, scaling and a slight crop."""

import numpy as np

N_FREQUENCIES = 11
WIDTH = N_FREQUENCIES**2
# A coefficient under this many grey levels is rounding noise, and has no sign.
NOISE = 0.05


def _cosines(length: int) -> np.ndarray:
    """The lowest waves of the discrete cosine transform, less the constant one."""
    frequencies = np.arange(1, N_FREQUENCIES + 1)[:, None]
    waves = np.cos(np.pi * frequencies * (np.arange(length) + 0.5) / length)
    return (waves / length).astype(np.float32)


def signature(frames: np.ndarray) -> np.ndarray:
    """The signs (WIDTH,) of the low frequencies of the mean of frames (n, height, width, 3).

    Waves that run along one axis alone are left out, since any horizon or border gives them. A
    picture with too little detail to tell it from others gets all zeros.
    """
    n_frames, height, width, _ = frames.shape
    rows = frames.reshape(n_frames, height, -1).sum(axis=0, dtype=np.float32)
    grey = (_cosines(height) @ rows).reshape(N_FREQUENCIES, width, 3).mean(axis=2) / n_frames
    coefficients = (grey @ _cosines(width).T).ravel()
    signs = (np.sign(coefficients) * (np.abs(coefficients) > NOISE)).astype(np.int8)
    return signs if np.count_nonzero(signs) > WIDTH / 2 else np.zeros(WIDTH, np.int8)
