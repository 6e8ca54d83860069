"""Every command and its Python call, on one item, a usual size and ten times that.

Media are the Vines of `VENUE_TEST_DATA`, or demo clips without it. Features are generated, 812
wide. A command is timed as a whole process, with no features in its cache. The Python calls all
run in this process, so imports are done, though the first of a kind starts workers or loads
weights. The floor is the one step that no program could skip, alone.
"""

import os
import shutil
import subprocess
import sys

import av
import h5py
import numpy as np
from sklearn.linear_model import RidgeClassifier

import venue
from data.make_demo import make_demo
from experiments import generated
from experiments.common import (
    VENUE,
    WORK,
    copies,
    cost,
    data,
    forget_media,
    fresh,
    header,
    row,
    seconds,
)
from venue.common.hardware import count_cores, find_device
from venue.encoders.registry import make_encoder

NARROW = {"visual": 512, "audio": 200, "text": 100}


def originals():
    if "VENUE_TEST_DATA" in os.environ:
        return sorted(data("clips/vines").iterdir())
    return sorted(make_demo(WORK / "demo", 20).with_name("clips").iterdir())


def decode_key_frames(folder):
    """Decoding key frames and sound, if it were shared perfectly among the cores."""

    def decode():
        for path in folder.iterdir():
            with av.open(path) as container:
                container.streams.video[0].codec_context.thread_count = 1
                for packet in container.demux():
                    if packet.is_keyframe:
                        packet.decode()

    return seconds(decode) / min(count_cores(), len(list(folder.iterdir())))


def encode_frames(count):
    """The default SigLIP alone, on three frames a clip."""
    encoder = make_encoder("visual", "siglip")
    network = encoder.loaded(encoder.load, find_device("auto"))
    frames = [np.zeros((3, 224, 224, 3), np.uint8)] * min(count, 10)
    return seconds(lambda: network(frames)) * count / len(frames)


def read(path, split):
    with h5py.File(path) as file:
        return file[f"X_{split}"][()], file[f"y_{split}"][()]


def measure(name, size, arguments, call, floor, reset=lambda: None):
    reset()
    command = cost([*VENUE, *arguments])
    reset()
    row(name, size, command.seconds, command.gigabytes, seconds(call), floor())


def on_media(count):
    folder, store, query = copies("bench", originals(), count), WORK / "store", "riding a carousel"
    first = next(folder.iterdir())

    def forget():
        shutil.rmtree(store, ignore_errors=True)
        forget_media(WORK / "cache")

    measure(
        "extract, classic",
        count,
        ["extract", folder, "-o", store, "--recipe", "classic"],
        lambda: venue.extract(folder, store, recipe="classic"),
        lambda: decode_key_frames(folder),
        forget,
    )
    measure(
        "predict, zero-shot",
        count,
        ["predict", folder],
        lambda: venue.predict(folder),
        lambda: encode_frames(count),
        forget,
    )
    venue.search(query, folder)  # encodes the frames that `predict` spared
    measure(
        "search, extracted",
        count,
        ["search", query, folder],
        lambda: venue.search(query, folder),
        lambda: "",
    )
    if count == 10:
        measure(
            "predict --exact",
            count,
            ["predict", folder, "--exact"],
            lambda: venue.predict(folder, exact=True),
            lambda: "",
            forget,
        )
        measure(
            "run, classic",
            20,
            [
                "run",
                demo := make_demo(WORK / "demo", 20),
                "-o",
                fresh("run"),
                "--recipe",
                "classic",
            ],
            lambda: venue.run(demo, WORK / "run", recipe="classic"),
            lambda: "",
            forget,
        )
        forget()
        embedding = seconds(lambda: venue.embed(folder))
        row("embed", count, "", "", embedding, encode_frames(count))
    if count == 1:
        model, upload = venue.load(), originals()[1].read_bytes()
        model.predict(first)
        row(
            "a loaded model, new bytes",
            1,
            "",
            "",
            seconds(lambda: model.predict(upload)),
            encode_frames(1),
        )
        measure(
            "explain",
            1,
            ["explain", first, "-o", fresh("out")],
            lambda: venue.explain(first, WORK / "out"),
            lambda: encode_frames(1),
            forget,
        )


def on_features(count):
    sizes = {"train": max(count, 400), "valid": max(count // 5, 100), "test": count}
    path, model, table = generated.vine_file(NARROW, **sizes), fresh("model"), WORK / "p.parquet"

    def ridge():
        return seconds(lambda: RidgeClassifier().fit(*read(path, "train")))

    for method in ("deep", "trumann"):
        measure(
            f"train, {method}",
            sizes["train"],
            ["train", path, "-o", model, "--method", method],
            lambda method=method: venue.train(path, model, method),
            ridge,
        )
    measure(
        "predict, trumann",
        count,
        ["predict", path, "--model", model, "--split", "test", "-o", table],
        lambda: venue.predict(path, model, split="test"),
        lambda: seconds(lambda: read(path, "test")[0] @ np.ones((812, 188), "f4")),
    )
    measure(
        "evaluate, trumann",
        sizes["train"],
        ["evaluate", path, "-o", fresh("out"), "--methods", "trumann"],
        lambda: venue.evaluate(path, WORK / "out", "trumann"),
        ridge,
    )


def with_many_classes(n_classes=2000, n_items=20_000):
    random = np.random.default_rng(0)
    y = random.integers(n_classes, size=n_items)
    x = (0.2 * random.normal(size=(n_classes, 812))[y] + random.normal(size=(n_items, 812))).astype(
        "f4"
    )
    names = np.array([f"class {number}" for number in range(n_classes)])
    (tree := WORK / "many.txt").write_text("\n".join(names))
    features = venue.Features({"visual": x}, labels=names[y])
    ours = seconds(lambda: venue.train(features, method="ridge", taxonomy=tree))
    peer = seconds(lambda: RidgeClassifier().fit(x, y))
    row(f"train, ridge, {n_classes} classes", n_items, "", "", ours, peer)


if __name__ == "__main__":
    os.environ["VENUE_CACHE"] = str(WORK / "cache")
    venue.explain(originals()[0], query="riding a carousel")  # downloads weights, encodes prompts
    venue.predict(originals()[0])
    header("job", "items", "command, s", "peak GB", "Python, s", "floor or peer, s")
    python = seconds(lambda: subprocess.run([sys.executable, "-c", ""], check=True), 3)
    row("--help", "", *min(cost([*VENUE, "--help"]) for _ in range(3)), "", python)
    row("taxonomy find", "", *cost([*VENUE, "taxonomy", "find", "bar"]), "", python)
    row("cache", "", *cost([*VENUE, "cache"]), "", python)
    for count in (1, 10, 100):
        on_media(count)
    for count in (1, 5000, 50_000):
        on_features(count)
    with_many_classes()
