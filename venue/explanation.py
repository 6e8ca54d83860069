"""The evidence for a prediction or for a query's score."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from venue.datasets.dataset import Dataset, Frames
from venue.errors import VenueError
from venue.files import PathLike
from venue.hardware import find_device
from venue.media.cutting import cut_shot, find_ffmpeg
from venue.outputs import check_outputs, remove_if_ours, write_text
from venue.pipeline import Pipeline
from venue.prediction import open_with_model
from venue.reports.pages import data_url, write_page
from venue.reports.thumbnails import thumbnails
from venue.retrieval.frames import combine
from venue.retrieval.queries import Query, QueryMaker
from venue.retrieval.shots import N_KEY_SHOTS, Shot, find_shots
from venue.retrieval.words import stems
from venue.rows import Rows
from venue.searching import NO_PICTURE, Index, OwnConcepts, read_concepts
from venue.sources import Settings, input_files, open_data
from venue.taxonomy.readers import LabelSet

MAX_WORDS, N_WORDS_SHOWN = 100, 10
# The response above which a frame shows a concept: a twentieth of the usual places' odds.
SHOWN = -3.0
Evidence = tuple[dict[str, Any], list[Shot]]


class _Variants(Dataset):
    """One item many times over, with other captions, or with single frames for its picture."""

    def __init__(
        self, original: Dataset, captions: Sequence[str], vectors: dict[str, np.ndarray]
    ) -> None:
        items = original.items.iloc[[0] * len(captions)].assign(caption=captions)
        super().__init__(items, original.taxonomy, original.encoders)
        self.original, self.vectors = original, vectors

    def present(self, modality: str) -> None:
        return None

    def rows(self, modalities: Sequence[str]) -> Rows:
        same = np.zeros(len(self.items), int)
        return Rows.side_by_side(
            [
                Rows.of(self.vectors[m]) if m in self.vectors else self.original.rows([m])[same]
                for m in modalities
            ]
        )

    def frames(self, positions: np.ndarray) -> Iterator[Frames]:
        if "visual" not in self.vectors:
            return self.original.frames(0 * positions)
        return (
            Frames(np.zeros(1), self.vectors["visual"][[position]], 0.0) for position in positions
        )


def _shares(contributions: Mapping[str, float]) -> dict[str, float]:
    """Each modality's share of all that spoke for the answer."""
    total = sum(max(value, 0) for value in contributions.values())
    return {name: max(value, 0) / total if total else 0.0 for name, value in contributions.items()}


def _without_each_word(caption: str) -> tuple[list[str], list[str]]:
    """A caption's distinct words, and the caption whole and then without each of them."""
    words = list(dict.fromkeys(caption.split()))[:MAX_WORDS]
    return words, [caption, *(" ".join(w for w in caption.split() if w != word) for word in words)]


def _caption_vectors(dataset: Dataset, captions: list[str], settings: Settings) -> np.ndarray:
    encoder = settings.encoder("text", dataset.encoders["text"])
    vectors = np.array(encoder.loaded(encoder.load, find_device(settings.device))(captions))
    vectors[[not caption for caption in captions]] = np.nan
    return vectors


def _top_words(weights: Mapping[str, float]) -> dict[str, float]:
    counted = sorted(
        (word for word in weights if weights[word] >= 0.005), key=lambda word: -weights[word]
    )
    return {word: float(weights[word]) for word in counted[:N_WORDS_SHOWN]}


def _for_prediction(
    model: Pipeline, dataset: Dataset, settings: Settings, own: OwnConcepts
) -> Evidence:
    answer = model.answer(dataset, np.zeros(1, int)).iloc[0]
    if not answer["label"]:
        raise VenueError(f"{answer['id']}: {answer['error']}.")
    column = list(model.estimator.classes_).index(answer["label"])

    def logs(rows: Rows | np.ndarray) -> np.ndarray:
        return np.log(model.estimator.predict_proba(rows).astype(float).clip(1e-30))

    def support(rows: Rows | np.ndarray) -> np.ndarray:
        """The log odds of the answer, which unlike its probability does not saturate."""
        every = logs(rows)
        return every[:, column] - np.logaddexp.reduce(np.delete(every, column, 1), 1, initial=-69.0)

    # A modality's Shapley value: what it adds to the others, averaged over all orders of adding.
    row, used = model.featurizer.transform(dataset).read(), answer["modalities"].split("+")
    views = model.featurizer.views
    owners = np.repeat([name.partition(".")[0] for name in views], list(views.values()))
    subsets = [
        frozenset(kept) for size in range(len(used) + 1) for kept in combinations(used, size)
    ]
    worth = dict(
        zip(
            subsets,
            support(np.vstack([np.where(np.isin(owners, list(s)), row, np.nan) for s in subsets])),
        )
    )
    gains = {
        name: sum(
            (worth[s | {name}] - worth[s]) / math.comb(len(used) - 1, len(s))
            for s in subsets
            if name not in s
        )
        for name in used
    }
    found = {
        "answer": answer["label"],
        "category_path": answer["category_path"],
        "confidence": float(answer["confidence"]),
    }
    found |= {"modalities": _shares(gains), "words": {}, "concepts": {}}

    caption, shots = dataset.items["caption"].iloc[0], []
    if "text" in used:
        words, captions = _without_each_word(caption)
        vectors = (
            {"text": _caption_vectors(dataset, captions, settings)} if dataset.width("text") else {}
        )
        values = support(model.featurizer.transform(_Variants(dataset, captions, vectors)))
        found["words"] = _top_words(dict(zip(words, values[0] - values[1:])))
    if "visual" in used:
        frames = next(dataset.frames(np.zeros(1, int)))
        alone = _Variants(
            dataset, [""] * len(frames.times), {"visual": frames.features.astype(np.float32)}
        )
        rows = model.featurizer.transform(alone.restricted(["visual"]))
        if dataset.encoders["visual"]["name"] == "siglip":
            visual = settings.encoder("visual", dataset.encoders["visual"])
            maker = QueryMaker(visual, None, model.taxonomy, read_concepts(own), settings.device)
            names = list(maker.bank.concepts)
            strengths = frames.features.astype(np.float32) @ maker.detectors(names).T
        else:  # other features have no detectors, but the model's own classes serve
            names, strengths = list(model.estimator.classes_), logs(rows)
        shots = find_shots(frames.times, support(rows), frames.duration, names, strengths)
    return found, shots


def _for_query(index: Index, query: Query, settings: Settings) -> Evidence:
    dataset = index.dataset
    parts = {name: float(scores[0]) for name, scores in index.parts(query).items()}
    if dataset.failed[0] or math.isnan(parts["visual"]):
        raise VenueError(
            f"{dataset.items['id'].iloc[0]}: {dataset.errors[0] or 'it has no picture to search'}."
        )
    caption, wanted = dataset.items["caption"].iloc[0], set(stems(query.text))
    weights = {
        word: 1.0
        for word in " ".join([caption, *index.screen_texts]).split()
        if wanted & set(stems(word))
    }
    if caption and query.caption is not None:
        words, captions = _without_each_word(caption)
        values = np.nan_to_num(_caption_vectors(dataset, captions, settings)) @ query.caption
        weights |= {
            word: weights.get(word, 0) + loss for word, loss in zip(words, values[0] - values[1:])
        }
    found = {
        "answer": query.text,
        "score": sum(parts.values()),
        "confidence": None,
        "modalities": _shares(parts | {"visual": parts["visual"] - NO_PICTURE}),
        "words": _top_words(weights),
        "concepts": query.concepts,
    }
    frames, responses = (
        next(dataset.frames(np.zeros(1, int))),
        index.frames.responses(0, query.detectors),
    )
    # A shot is named by one of the query's concepts if it shows one, and otherwise from the bank.
    others = [
        name for name in index.queries.bank.concepts if name not in map(str.lower, query.names)
    ]
    own = responses.cpu().numpy()
    rest = index.frames.responses(0, index.queries.detectors(others)).cpu().numpy()
    strengths = np.hstack([np.where(own > SHOWN, own + 1e3, own), rest])
    scores = combine(responses, query).cpu().numpy()
    return found, find_shots(frames.times, scores, frames.duration, query.names + others, strengths)


def explain(
    file: PathLike,
    output: PathLike | None = None,
    *,
    model: PathLike | Pipeline | None = None,
    query: str | None = None,
    labels: LabelSet | None = None,
    caption: str | None = None,
    concepts: Mapping[str, float] | None = None,
    own_concepts: OwnConcepts = (),
    ocr: bool = False,
    cut: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """The evidence in one media file for a model's answer, a zero-shot answer or a `query`.

    With `output`, it is written there as `evidence.json` and `index.html`, and with `cut` the
    key shots are too, as video files. `options` are those of `Settings`.
    """
    if caption is not None:
        options["captions"] = [caption]
    settings = Settings(**options)
    if query is not None and (model is not None or labels is not None):
        raise VenueError("give --query, or --model, or --labels: each asks for another answer.")
    if query is None and (concepts or ocr):
        raise VenueError("--concepts and --ocr go with --query.")
    if cut:
        find_ffmpeg()
    shot_files = [f"shot-{number}.mp4" for number in range(1, N_KEY_SHOTS + 1)]
    inputs = input_files(file, settings, labels, own_concepts)
    if output is not None:
        names = ["evidence.json", "index.html", *(shot_files if cut else [])]
        check_outputs([Path(output, name) for name in names], inputs)

    def only_one(items: Any, taxonomy: object) -> np.ndarray:
        if len(items) != 1:
            raise VenueError(f"{file} has {len(items)} items. Explain one media file at a time.")
        return np.zeros(1, int)

    if query is None:
        pipeline, dataset = open_with_model(file, model, labels, settings, only_one)
        found, shots = _for_prediction(pipeline, dataset, settings, own_concepts)
    else:
        dataset = open_data(
            file, settings, select=only_one, modalities=("visual", "text"), labelled=False
        )
        index = Index(dataset, np.zeros(1, int), settings, read_concepts(own_concepts), ocr)
        found, shots = _for_query(index, index.queries.make(query, concepts), settings)

    item = dataset.items.iloc[0]
    described = [shot._asdict() | {"file": ""} for shot in shots]
    found = {"id": item["id"], "caption": item["caption"]} | found
    found |= {"key_shots": described[:N_KEY_SHOTS], "other_shots": described[N_KEY_SHOTS:]}
    if output is not None:
        folder = Path(output)
        for path in (folder / name for name in shot_files):
            if not any(Path(name).resolve() == path.resolve() for name in inputs):
                remove_if_ours(path)
        for name, shot in zip(shot_files, found["key_shots"] if cut else []):
            if shot["end"] > shot["start"]:  # a photo has nothing to cut
                shot["file"] = name
                cut_shot(item["path"], shot["start"], shot["end"], folder / shot["file"])
        images = thumbnails([item["path"]] * len(shots), [shot.time for shot in shots], 360)
        write_text(folder / "evidence.json", json.dumps(found, indent=2, ensure_ascii=False))
        write_page(
            folder / "index.html", "explain.html", found=found, images=list(map(data_url, images))
        )
    return found
