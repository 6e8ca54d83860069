"""One round of learning from the labels so far, and how much it helped."""

from copy import copy
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from venue.common.errors import VenueError
from venue.datasets.dataset import Dataset
from venue.datasets.source import Source
from venue.extraction.settings import Settings
from venue.pipeline.knowledge import with_text_side
from venue.pipeline.model import Pipeline
from venue.training.holdout import LEAST_LABELS, held_out_answers
from venue.training.methods import DEFAULT_METHOD, Method
from venue.training.roles import NOBODY, Roles
from venue.training.trainer import choose_roles, fit_model


class TooFewLabelsError(Exception):
    """There is nothing to learn from yet."""

    def __str__(self) -> str:
        return (
            "It needs more labels, on items with a picture or a caption that are not for testing. "
            "To learn from sound, export the manifest and run venue train on it."
        )


class Accuracy(NamedTuple):
    """On `n_items` held-out labels: the share that the new model and the first one get right."""

    n_items: int
    new: float
    first: float

    @property
    def is_clear_gain(self) -> bool:
        """Whether the new one leads by about two standard errors."""
        return self.new - self.first > self.n_items**-0.5


@dataclass
class Lesson:
    """`source` has the labels so far, and `dataset` the features of the items that `is_ready`."""

    source: Source
    dataset: Dataset
    is_ready: np.ndarray
    settings: Settings

    def __post_init__(self) -> None:
        self.method = Method.of(DEFAULT_METHOD)
        self.dataset = copy(self.dataset)
        self.dataset.taxonomy = self.source.taxonomy
        if not with_text_side(self.dataset.encoders):  # such a model knows no class by its name
            self.source = replace(self.source, classes=None)
        is_blank = np.ones(len(self.is_ready), bool)
        for present in map(self.dataset.present, self.dataset.encoders):
            is_blank &= False if present is None else ~present
        unusable = ~self.is_ready | self.dataset.failed | is_blank
        try:
            roles = choose_roles(self.source, self.method, None, self.settings.seed)
        except VenueError:
            raise TooFewLabelsError from None
        self.roles = roles._replace(test=Roles.of(self.source).test).without(unusable)
        self.n_labels = len(self.roles.train) + len(self.roles.valid)

    def fit(self, roles: Roles | None = None) -> Pipeline:
        """The model that `venue train` would make."""
        roles = (roles or self.roles)._replace(test=NOBODY)
        if (
            not len(roles.train)
            or len({*roles.nodes[roles.train], *(self.source.classes or [])}) < 2
        ):
            raise TooFewLabelsError
        return fit_model(self.dataset, roles, self.method, self.settings, self.source.classes or [])

    def accuracy(self, model: Pipeline, first: Pipeline) -> Accuracy | None:
        """Compare it with the model that the app started from; None with too few labels."""
        try:
            items, answers = held_out_answers(self.dataset, self.roles, model, self.fit)
        except TooFewLabelsError:  # a fold has held out all but one class
            return None
        if len(items):
            is_new = ~first.seen.covers(self.dataset, items)
            items, answers = items[is_new], answers[is_new]
        if len(items) < LEAST_LABELS:
            return None
        truth = np.array(self.source.taxonomy.labels, object)[self.roles.nodes[items]]
        firsts = first.answer(self.dataset, items)["label"].to_numpy()
        return Accuracy(
            len(items), float(np.mean(answers == truth)), float(np.mean(firsts == truth))
        )
