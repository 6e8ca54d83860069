"""The paper's extraction, written plainly, with a process on every core.

OpenCV takes one frame a second into AlexNet; `ffmpeg` writes a WAV file for librosa.

    python paper_recipe.py FOLDER WEIGHTS
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import cv2
import librosa
import numpy as np
import torch
import torchvision


@cache
def network():
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    model = torchvision.models.alexnet()
    model.load_state_dict(torch.load(sys.argv[2]))
    model.classifier = model.classifier[:-1]
    return model.eval()


def extract(path):
    model, video, frames = network(), cv2.VideoCapture(str(path)), []
    step, number = round(video.get(cv2.CAP_PROP_FPS)), 0
    while video.grab():
        if number % step == step // 2:
            frames.append(cv2.resize(video.retrieve()[1], (224, 224))[..., ::-1])
        number += 1
    pixels = (np.array(frames, "f4") / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.inference_mode():
        visual = model(torch.tensor(pixels, dtype=torch.float32).permute(0, 3, 1, 2)).mean(0)
    with tempfile.TemporaryDirectory() as folder:
        wav = f"{folder}/sound.wav"
        subprocess.run(
            ["ffmpeg", "-nostdin", "-v", "error", "-i", path, "-ac", "1", "-ar", "22050", wav],
            check=True,
        )
        wave = librosa.load(wav, sr=None)[0]
    spectrum = np.log(np.abs(librosa.stft(wave, n_fft=1024, hop_length=512)) + 1e-3).mean(1)
    return np.r_[visual.numpy(), spectrum]


if __name__ == "__main__":
    with multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0))) as pool:
        print(np.array(pool.map(extract, sorted(Path(sys.argv[1]).iterdir()), 1)).shape)
