"""The paper's shallow audio feature."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

RATE, WINDOW, N_BINS = 22_050, 1024, 512
# Keeps the logarithm of silence finite.
MAGNITUDE_FLOOR = 1e-3
_HANN = np.hanning(WINDOW + 1)[:-1].astype(np.float32)  # periodic


def mean_log_spectrum(wave: np.ndarray) -> np.ndarray:
    """The log magnitude in 512 bins of 46 ms windows that overlap by half, averaged over time.

    This is librosa's `stft`, whose import would double the time of a small extraction.
    """
    wave = np.pad(wave, (0, max(0, WINDOW - len(wave))))
    windows = sliding_window_view(wave, WINDOW)[:: WINDOW // 2]
    magnitude = np.abs(np.fft.rfft(windows * _HANN)[:, 1:])
    return np.log(magnitude + MAGNITUDE_FLOOR).mean(axis=0)
