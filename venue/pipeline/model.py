"""Encoders, a fitted method and a taxonomy, as one object that predicts, saves and loads."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from venue.common import progress
from venue.common.files import PathLike
from venue.common.hardware import find_device
from venue.common.rows import Rows
from venue.datasets.dataset import Dataset
from venue.datasets.reading import Data, read
from venue.datasets.seen import Seen
from venue.datasets.source import Source
from venue.extraction.on_demand import features_of
from venue.extraction.settings import Settings
from venue.models.base import Classifier
from venue.models.linalg import stream
from venue.models.views import Views
from venue.pipeline import saving, state
from venue.pipeline.answers import AnswerOptions, Answers, answer_table, best_first, confident_nodes
from venue.pipeline.base import Model, Opened
from venue.pipeline.featurizer import Featurizer
from venue.pipeline.saved_estimator import pack_estimator, unpack_estimator
from venue.taxonomy import Taxonomy
from venue.taxonomy.tree import Entry


@dataclass(repr=False, eq=False)
class Pipeline(Model):
    """A trained model. `venue.train` makes one, and `venue.load` reads one from a folder."""

    featurizer: Featurizer
    estimator: Classifier
    taxonomy: Taxonomy
    method: str
    seen: Seen = field(default_factory=Seen)
    n_errors: int = 0
    """How many items could not be read whole when it was trained."""
    defaults: Settings = field(default_factory=Settings)

    def __repr__(self) -> str:
        return (
            f"<Pipeline: {self.method}, {len(self.classes):,} classes, trained on "
            f"{self.estimator.counts_.sum():,} items of {', '.join(self.featurizer.encoders)}>"
        )

    @property
    def classes(self) -> list[str]:
        """The labels that it can give."""
        return list(map(str, self.estimator.classes_))

    @cached_property
    def nodes(self) -> np.ndarray:
        """The node of each class."""
        return np.array([self.taxonomy.resolve(label) for label in self.classes])

    def read(self, data: Data, settings: Settings, needs_labels: bool = False) -> Source:
        return read(data, settings, needs_labels=needs_labels, model_tree=self.taxonomy)

    def open(self, source: Source, chosen: np.ndarray, settings: Settings) -> Opened:
        self.estimator.device = settings.local_device
        dataset = features_of(source, chosen, settings, trained_on=self.featurizer.encoders)
        return Opened(self, dataset)

    def answer(
        self, dataset: Dataset, positions: np.ndarray, options: AnswerOptions | None = None
    ) -> pd.DataFrame:
        """The predictions for some items of an open dataset."""
        rows = self.featurizer.transform(dataset)[positions]
        views, options = Views.parse(self.featurizer.views, rows.width), options or AnswerOptions()
        # What goes to a cluster's workers leaves the record of the training items behind.
        light = replace(self, estimator=copy(self.estimator), seen=Seen(), defaults=Settings())
        light.estimator.device = rows.spread_device(self.estimator.device)
        answers = Answers.joined(rows.spread(lambda part, _: light._answer(part, views, options)))
        answers.patterns[dataset.failed[positions]] = 0
        items, errors = dataset.items.iloc[positions], dataset.errors[positions]
        return answer_table(items, answers, self.taxonomy, views.modalities, errors)

    def _answer(self, rows: Rows, views: Views, options: AnswerOptions) -> Answers:
        parts, top_k = [], min(options.top_k, len(self.nodes))
        with progress.task("Predicting", len(rows)) as advance:
            for _, x in stream(rows, find_device(self.estimator.device)):
                probabilities = self.estimator.logits(x).softmax(1).cpu().numpy()
                best = best_first(probabilities, self.estimator.choose(probabilities), top_k)
                confidences = np.take_along_axis(probabilities, best, 1)
                confident = confident_nodes(
                    probabilities, self.nodes, self.taxonomy, options.min_confidence
                )
                patterns = views.patterns(x).cpu().numpy()
                parts.append(Answers(self.nodes[best], confidences, confident, patterns))
                advance(len(x))
        return Answers.joined(parts)

    def save(self, folder: PathLike) -> None:
        """Write a folder of JSON and safetensors. A model there stays whole until this one is."""
        content = pack_estimator(self.method, self.estimator) | {
            "featurizer": self.featurizer,
            "taxonomy": self.taxonomy.entries(),
            "seen": self.seen,
        }
        arrays: dict[str, np.ndarray] = {}
        saving.write_model(folder, state.pack(content, arrays, ""), arrays)

    @classmethod
    def load(cls, folder: PathLike, method: object = None) -> Pipeline:
        """Read a saved model. Nothing in it is run. `method` names a user's own class."""
        header, arrays = saving.read_model(folder)
        try:
            content = state.unpack(header, arrays)
            if header["format_version"] == 1:
                content["seen"]["marks"] = content["seen"].pop("items", ())
            taxonomy = Taxonomy.from_entries(Entry(*entry) for entry in content["taxonomy"])
            featurizer = Featurizer.from_state(content["featurizer"])
            estimator = unpack_estimator(content, taxonomy, method)
            seen = Seen.from_state(content["seen"])
        except (KeyError, TypeError, AttributeError) as error:
            raise saving.damaged(folder, repr(error)) from None
        return cls(featurizer, estimator, taxonomy, content["method"], seen)
