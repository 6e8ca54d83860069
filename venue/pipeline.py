"""Encoders, completion, a model and a taxonomy, as one object that predicts, saves and loads."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from venue import progress, saving, state
from venue.answers import Answers, answer_table, best_first, confident_nodes
from venue.datasets.dataset import Dataset
from venue.datasets.items import in_split, resolve_labels
from venue.datasets.seen import Seen
from venue.datasets.vine import write_vine
from venue.encoders.autoencoder import Autoencoder
from venue.encoders.ngrams import CharacterNgrams
from venue.encoders.paragraph import ParagraphVectors
from venue.errors import VenueError
from venue.features import Featurizer
from venue.files import PathLike
from venue.hardware import find_device
from venue.models import METHODS
from venue.models.base import Classifier
from venue.models.linalg import stream
from venue.models.views import Views
from venue.outputs import check_outputs
from venue.rows import Rows
from venue.sources import Data, Select, Settings, input_files, open_data
from venue.taxonomy import Taxonomy
from venue.taxonomy.tree import Entry

_LEARNED = {"autoencoder": Autoencoder, "paragraphs": ParagraphVectors, "ngrams": CharacterNgrams}


@dataclass
class Pipeline:
    """A trained model. `venue.train` makes one and `venue.load` reads one."""

    featurizer: Featurizer
    estimator: Classifier
    taxonomy: Taxonomy
    method: str
    seen: Seen = field(default_factory=Seen)
    n_errors: int = 0
    """How many items could not be read whole when it was trained."""

    @cached_property
    def nodes(self) -> np.ndarray:
        """The node of each of the estimator's classes."""
        return np.array([self.taxonomy.resolve(label) for label in self.estimator.classes_])

    def open(
        self, data: Data, settings: Settings, select: Select | None = None, labelled: bool = False
    ) -> Dataset:
        """Data with the features that this model was trained on."""
        self.estimator.device = settings.device
        return open_data(
            data, settings, self.featurizer.encoders, self.taxonomy, select, labelled=labelled
        )

    def predict(
        self,
        data: Data = None,
        *,
        split: str | None = None,
        top_k: int = 3,
        min_confidence: float = 0.8,
        **options: Any,
    ) -> pd.DataFrame:
        """One row for each item, in input order. `options` are those of `Settings`."""
        check_answer_options(top_k, min_confidence)
        dataset = self.open(data, Settings(**options), lambda items, _: in_split(items, split))
        return self.answer(dataset, in_split(dataset.items, split), top_k, min_confidence)

    def answer(
        self, dataset: Dataset, positions: np.ndarray, top_k: int = 3, min_confidence: float = 0.8
    ) -> pd.DataFrame:
        """The predictions for some items of an open dataset."""
        rows = self.featurizer.transform(dataset)[positions]
        views = Views.parse(self.featurizer.views, rows.width)
        # What goes to a cluster's workers leaves the training ids behind.
        light, top_k = replace(self, seen=Seen()), min(top_k, len(self.nodes))
        light.estimator = copy(self.estimator)
        light.estimator.device = rows.spread_device(self.estimator.device)
        parts = rows.spread(lambda part, _: light._answer_rows(part, views, top_k, min_confidence))
        answers = Answers(*map(np.concatenate, zip(*parts)))
        answers.patterns[dataset.failed[positions]] = 0
        errors = dataset.errors[positions]
        words = {"visual": "picture", "audio": "sound", "text": "known word in a caption"}
        lacking = (
            f"nothing usable: it has no {' or '.join(map(words.__getitem__, views.modalities))}"
        )
        errors[(answers.patterns == 0) & (errors == "")] = lacking
        return answer_table(
            dataset.items.iloc[positions], answers, self.taxonomy, views.modalities, errors
        )

    def _answer_rows(self, rows: Rows, views: Views, top_k: int, min_confidence: float) -> Answers:
        parts = []
        with progress.task("Predicting", len(rows)) as advance:
            for _, x in stream(rows, find_device(self.estimator.device)):
                probabilities = self.estimator.logits(x).softmax(1).cpu().numpy()
                best = best_first(probabilities, self.estimator.choose(probabilities), top_k)
                parts.append(
                    Answers(
                        self.nodes[best],
                        np.take_along_axis(probabilities, best, 1),
                        confident_nodes(probabilities, self.nodes, self.taxonomy, min_confidence),
                        views.patterns(x).cpu().numpy(),
                    )
                )
                advance(len(x))
        return Answers(*map(np.concatenate, zip(*parts)))

    def export_features(self, data: Data, output: PathLike, **options: Any) -> Dataset:
        """Write this model's views of the data as a Vine `.h5`. Unreadable items are left out."""

        def check_labels(items: pd.DataFrame, taxonomy: Taxonomy) -> np.ndarray:
            return np.arange(len(resolve_labels(items, taxonomy)))

        settings = Settings(**options)
        check_outputs([output], input_files(data, settings))
        dataset = self.open(data, settings, check_labels, labelled=True)
        featurizer, kept = replace(self.featurizer, steps=1), np.flatnonzero(~dataset.failed)
        widths = dict.fromkeys(featurizer.encoders, 0)
        for name, width in featurizer.views.items():
            widths[name.partition(".")[0]] += width
        nodes = resolve_labels(dataset.items, self.taxonomy)[kept]
        rows = featurizer.transform(dataset)[kept]
        write_vine(output, rows, widths, dataset.items.iloc[kept], nodes, self.taxonomy)
        return dataset

    def save(self, folder: PathLike) -> None:
        """Write a folder of JSON and safetensors. A model there stays whole until this one is."""
        if METHODS.get(self.method) is not type(self.estimator):
            raise VenueError(
                f'only the methods in venue.models.METHODS can be saved, not "{self.method}".'
            )
        arrays: dict[str, np.ndarray] = {}
        parameters = self.estimator.get_params() | {"taxonomy": None, "device": "auto"}
        content = {
            "method": self.method,
            "featurizer": self.featurizer,
            "parameters": parameters,
            "fitted": {
                name: value for name, value in vars(self.estimator).items() if name.endswith("_")
            },
            "taxonomy": self.taxonomy.entries(),
            "seen": self.seen,
        }
        saving.write_model(folder, state.pack(content, arrays, ""), arrays)


def check_answer_options(top_k: int, min_confidence: float) -> None:
    """Refuse options that no answer could meet."""
    if top_k < 1:
        raise VenueError(f"top-k is {top_k}. Give 1 or more.")
    if not 0 < min_confidence <= 1:
        raise VenueError(f"min-confidence is {min_confidence}. Give a number above 0, up to 1.")


def load(folder: PathLike | Pipeline) -> Pipeline:
    """Read a saved model. Nothing in it is run."""
    if isinstance(folder, Pipeline):
        return folder
    header, arrays = saving.read_model(folder)
    try:
        content = state.unpack(header, arrays)
        if header["format_version"] == 1:
            content["seen"]["marks"] = content["seen"].pop("items", ())
        taxonomy = Taxonomy.from_entries(Entry(*entry) for entry in content["taxonomy"])
        parts = content["featurizer"]
        parts |= {name: kind(**parts[name]) for name, kind in _LEARNED.items() if parts[name]}
        estimator = METHODS[content["method"]](**content["parameters"] | {"taxonomy": taxonomy})
        for name, value in content["fitted"].items():
            setattr(estimator, name, value)
        seen = Seen.from_state(content["seen"])
        return Pipeline(Featurizer(**parts), estimator, taxonomy, content["method"], seen)
    except (KeyError, TypeError, AttributeError) as error:
        raise saving.damaged(folder, repr(error)) from None
