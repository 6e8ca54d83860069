"""Extraction and zero-shot prediction against plain scripts, as whole processes.

AlexNet runs on random weights, which take as long as real ones.
"""

import subprocess
import sys

import numpy as np
import pandas as pd
import torch

import venue
from data.make_demo import make_demo
from experiments.common import (
    PEERS,
    VENUE,
    WORK,
    copies,
    cost,
    data,
    forget_media,
    fresh,
    header,
    main,
    row,
)
from venue.encoders.prompts import encode_texts
from venue.encoders.registry import make_encoder
from venue.taxonomy import venue188


def alexnet_weights():
    from torchvision.models import alexnet

    if not (path := WORK / "alexnet-random.pth").exists():
        WORK.mkdir(parents=True, exist_ok=True)
        torch.save(alexnet().state_dict(), path)
    return path


def vines():
    return sorted(data("clips/vines").iterdir())


def phone_clips():
    """Vines scaled to 1080p and encoded as a phone would: 30 frames and one key frame a second."""
    for number, vine in enumerate(vines()[:4]):
        if not (path := WORK / f"phone-{number}.mp4").exists():
            options = (
                "-vf scale=1920:1080,fps=30,noise=alls=6:allf=t -g 30 -b:v 12M -preset veryfast"
            )
            subprocess.run(
                ["ffmpeg", "-v", "error", "-i", vine, *options.split(), path], check=True
            )
        yield path


def paper():
    """The paper's recipe, from files to features"""
    weights = alexnet_weights()
    folders = {
        "400 Vines": copies("vines", vines(), 400),
        "296 clips with few key frames": copies(
            "sparse", sorted(data("clips/videos").iterdir()), 296
        ),
        "48 1080p clips": copies("phone", list(phone_clips()), 48),
    }
    header("files", "venue, s", "plain script, s", "times faster")
    for name, folder in folders.items():
        ours = cost(
            [
                *VENUE,
                "extract",
                folder,
                "-o",
                fresh("store"),
                "--recipe",
                "paper",
                "--weights",
                weights,
                "--device",
                "cpu",
            ]
        )
        peer = cost([sys.executable, PEERS / "paper_recipe.py", folder, weights])
        row(name, ours.seconds, peer.seconds, peer.seconds / ours.seconds)


def zero_shot():
    """Zero-shot prediction over the 188 Vine labels, with weights and prompts cached"""
    items = pd.read_csv(data("clips/manifest.csv"), dtype=str)
    items = items[items["label"].isin(venue188())]
    (labels := WORK / "labels.txt").write_text("\n".join(venue188()))
    cache = WORK / "cache"
    cost([*VENUE, "predict", vines()[0]], VENUE_CACHE=cache)
    header(
        "clips", "venue, s", "plain script, s", "times faster", "venue's accuracy", "the script's"
    )
    for chosen in (items[:1], items):
        folder = copies("labelled", [data(f"clips/{path}") for path in chosen["path"]], len(chosen))
        forget_media(cache)
        ours = cost(
            [*VENUE, "predict", folder, "-o", WORK / "ours.csv", "--device", "cpu"],
            VENUE_CACHE=cache,
        )
        peer = cost([sys.executable, PEERS / "zero_shot.py", folder, labels, WORK / "peer.txt"])
        answers = (
            pd.read_csv(WORK / "ours.csv")["label"],
            (WORK / "peer.txt").read_text().splitlines(),
        )
        scores = [100 * np.mean(chosen["label"].to_numpy() == np.array(said)) for said in answers]
        row(len(chosen), ours.seconds, peer.seconds, peer.seconds / ours.seconds, *scores)
    # The script's prompt on our features tells what fewer frames and lower precision cost.
    dataset = venue.extract(folder, fresh("store"), audio="none")
    prompts = [f"a photo taken at a {name.lower()}." for name in venue188()]
    vectors = encode_texts(make_encoder("visual", "siglip"), prompts, "cpu")
    answers = np.array(venue188())[(dataset.rows(["visual"]).read() @ vectors.T).argmax(1)]
    print(
        f"\nOur features with the script's prompt: {100 * np.mean(items['label'] == answers):.1f}"
    )


def memory():
    """The paper's recipe on generated two-second clips"""
    originals = sorted(make_demo(WORK / "demo", 20).with_name("clips").iterdir())
    header("clips", "seconds", "peak GB", "a second run, s")
    for count in (1000, 10_000):
        command = [*VENUE, "extract", copies("demo", originals, count), "-o", fresh("store")]
        command += ["--recipe", "paper", "--weights", alexnet_weights()]
        row(count, *cost(command), cost(command).seconds)


def rates():
    """Vines a second from file to store, start-up aside, on this machine's best device"""
    counts = (1000, 6000) if torch.cuda.is_available() else (16, 112)
    header("recipe", "Vines a second", "kB a Vine", "with --no-frames")
    for recipe, more in {
        "classic": [],
        "paper": ["--weights", alexnet_weights()],
        "modern": [],
    }.items():
        times, sizes = [], []
        for count, frames in zip(
            counts if recipe == "modern" else (counts[0], 4 * counts[1]),
            ("--no-frames", "--frames"),
        ):
            command = [
                *VENUE,
                "extract",
                copies("vines", vines(), count),
                "-o",
                fresh("store"),
                "--recipe",
                recipe,
            ]
            times.append((count, cost([*command, frames, *more]).seconds))
            sizes.append(
                sum(path.stat().st_size for path in (WORK / "store").rglob("*.h5")) / count / 1e3
            )
        row(recipe, (times[1][0] - times[0][0]) / (times[1][1] - times[0][1]), *sizes[::-1])


if __name__ == "__main__":
    main(paper, zero_shot, memory, rates)
