"""All that the app knows of its data, and the thread that extracts it and learns from it."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from venue.common import progress
from venue.common.errors import VenueError
from venue.datasets.reading import Data
from venue.datasets.source import Source
from venue.extraction.settings import SWITCHED_OFF, Settings
from venue.pipeline.base import Model, Opened
from venue.pipeline.knowledge import with_text_side
from venue.pipeline.model import Pipeline
from venue.reports.manifest import labelled_items
from venue.retrieval.concepts import ConceptBank
from venue.retrieval.index import Index
from venue.server.app.categories import NONE, Categories
from venue.server.app.guesses import Guesses
from venue.server.app.labels import Labels
from venue.server.app.learning import Accuracy, Lesson, TooFewLabelsError
from venue.server.app.project import Project
from venue.training.teaching import teaching_order

log = logging.getLogger(__name__)

# Items are extracted in chunks that take about this long, so that answers keep coming.
CHUNK_SECONDS, FIRST_CHUNK, MOST_GROWTH = 3.0, 4, 4.0
# Indexing starts over each time, so it gets no more than this share of the time.
INDEXING_SHARE = 0.1
# Learning starts once no label has been given for this long.
PAUSE_SECONDS, POLL_SECONDS = 3.0, 0.2
LEARNING, MEASURING = "Learning", "Measuring"


class _ClosingError(BaseException):
    """Ends the work in hand. No handler of ordinary errors may take it for one."""


class _OutdatedError(BaseException):
    """Ends the measuring of a model that newer labels are about to replace."""


class Workshop:
    """Requests read it from any thread. Only its own thread extracts, indexes and trains."""

    def __init__(self, data: Data, first: Model, settings: Settings, project: Path) -> None:
        self.first = self.model = first
        is_trained = isinstance(first, Pipeline)
        self.settings = settings if is_trained else replace(settings, audio=SWITCHED_OFF)
        self.source = source = first.read(data, self.settings)
        source.check_labels()
        classes = first.class_nodes if isinstance(first, Pipeline) else source.classes_or_default()
        self.categories = Categories(source.taxonomy, classes)
        self.project = Project(project)
        self.labels = Labels(source, self.categories, self.project)
        self.guesses = Guesses(len(source.items))

        self.opened: Opened | None = None
        """The first model's view of the items `indexed`."""
        self.indexed = np.empty(0, int)
        self.index: Index | None = None
        self.teaching = np.empty(0, int)
        """The unlabelled items, those that would teach most first."""
        self.accuracy: Accuracy | None = None
        self.activity = self.note = self.problem = ""
        self.n_taught, self.order_revision = 0, 0
        self.wants_training = False

        self._chunk_size: float = len(source.items) if source.features else FIRST_CHUNK
        self._next_indexing = self._next_learning = self._last_decision = 0.0
        self._taught = np.full(len(source.items), NONE)
        self._seen_revision = self.labels.revision
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._closing.set()
        self._thread.join()
        self.project.close()

    def open(self, model: Model, positions: np.ndarray) -> tuple[Opened, np.ndarray]:
        """A model's features of some items, and where those items are in its dataset."""
        source = self.source
        if source.features is None and len(positions) < len(source.items) // 2:
            source = replace(source, items=source.items.iloc[positions])
            positions = np.arange(len(positions))
        return model.open(source, positions, self.settings, frames=True, follows=True), positions

    def labelled_source(self) -> Source:
        """The data with the labels and the categories so far."""
        with self.project.lock:
            self.labels.catch_up()
            tree, labels = self.categories.tree, self.categories.labels[self.labels.codes]
            classes = self.categories.classes(self.labels.codes)
        items = labelled_items(self.source.items, labels)
        return replace(self.source, items=items, taxonomy=tree, classes=classes)

    def _work(self) -> None:
        progress.listener.set(self._interrupting)
        with suppress(_ClosingError):
            while not self._closing.is_set():
                try:
                    self._step()
                except Exception as error:  # labelling goes on, whatever became of the model
                    is_expected = isinstance(error, VenueError | OSError)
                    log.error("%s failed: %s", self.activity, error, exc_info=not is_expected)
                    self.problem, self.activity = f"{self.activity} failed: {error}", ""
                    self._wait_for_retry()

    @contextmanager
    def _interrupting(self, description: str, total: int) -> Iterator[progress.Advance]:
        """Long work reports its progress, and those are the points at which it can be ended."""

        def advance(steps: int) -> None:
            if self._closing.is_set():
                raise _ClosingError
            if self.activity == MEASURING and self._has_news():
                raise _OutdatedError

        yield advance

    def _wait_for_retry(self) -> None:
        while not (self.wants_training or self._closing.wait(POLL_SECONDS)):
            pass
        self.problem = ""

    def _step(self) -> None:
        waiting = np.flatnonzero(~self.guesses.is_ready)
        is_stale = len(self.indexed) < len(self.guesses.is_ready) - len(waiting)
        if is_stale and (not len(waiting) or time.monotonic() > self._next_indexing):
            self._index()
        elif self.opened and self._is_time_to_learn(is_extracting=bool(len(waiting))):
            self._learn()
        elif len(waiting):
            self._extract(waiting[: round(self._chunk_size)])
        else:
            self.activity = ""
            self._closing.wait(POLL_SECONDS)

    def _has_news(self) -> bool:
        return bool((self.labels.codes != self._taught)[self.indexed].any())

    def _is_time_to_learn(self, is_extracting: bool) -> bool:
        now = time.monotonic()
        if self.labels.revision != self._seen_revision:
            self._seen_revision, self._last_decision = self.labels.revision, now
        if is_extracting and not self._last_decision:  # the manifest's labels can wait
            return self.wants_training
        is_quiet = now - self._last_decision > PAUSE_SECONDS
        return self.wants_training or (is_quiet and now > self._next_learning and self._has_news())

    def _extract(self, positions: np.ndarray) -> None:
        self.activity, started = "Reading", time.monotonic()
        (pipeline, dataset), chosen = self.open(self.model, positions)
        if "_media_key" in dataset.items:
            digests = np.where(dataset.failed, "", dataset.items["_media_key"])
            self.labels.contents[positions] = digests[chosen]
        self.guesses.take(positions, pipeline.answer(dataset, chosen), self.categories)
        growth = min(CHUNK_SECONDS / (time.monotonic() - started), MOST_GROWTH)
        self._chunk_size = max(FIRST_CHUNK, len(positions) * growth)

    def _index(self) -> None:
        """Make the items that have been read searchable, and put them in order."""
        self.activity, started = "Indexing", time.monotonic()
        self.labels.follow_moved_files()
        ready = np.flatnonzero(self.guesses.is_ready)
        opened = self.first.open(self.source, ready, self.settings, frames=True, follows=True)
        dataset = opened.dataset
        if "visual" in with_text_side(dataset.encoders) and dataset.has_frames:
            self.index = Index(dataset, ready, self.settings, ConceptBank())
        self.opened, self.indexed = opened, ready
        self._put_in_order()
        self._next_indexing = started + (time.monotonic() - started) / INDEXING_SHARE

    def _put_in_order(self) -> None:
        assert self.opened
        dataset, items = self.opened.dataset, self.indexed
        is_for_testing = (self.source.items["split"] == "test").to_numpy()
        items = items[(self.guesses.codes[items, 0] != NONE) & ~is_for_testing[items]]
        if len(items):
            vectors = dataset.rows([next(name for name in dataset.encoders if dataset.width(name))])
            is_labelled = self.labels.codes[items] != NONE
            order = teaching_order(vectors[items], self.guesses.confidences[items, 0], is_labelled)
            self.teaching = items[order]
        self.order_revision += 1

    def _learn(self) -> None:
        assert self.opened
        self.activity, self.wants_training, started = LEARNING, False, time.monotonic()
        is_ready = np.isin(np.arange(len(self._taught)), self.indexed)
        self._taught, self.note = np.where(is_ready, self.labels.codes, NONE), ""
        try:
            lesson = Lesson(self.labelled_source(), self.opened.dataset, is_ready, self.settings)
            self._take(lesson, self.opened.pipeline)
        except TooFewLabelsError as error:
            self.accuracy, self.note = None, str(error)
            self._adopt(self.first, 0)
        except _OutdatedError:
            pass
        if not self.guesses.is_ready.all():  # reading gets at least half of the time
            self._next_learning = 2 * time.monotonic() - started

    def _take(self, lesson: Lesson, first: Pipeline) -> None:
        """A trained first model knows labels that the new one lacks, so it has to be beaten."""
        model, must_win = lesson.fit(), isinstance(self.first, Pipeline)
        if not must_win:
            self._adopt(model, lesson.n_labels)
        self.activity = MEASURING
        self.accuracy = accuracy = lesson.accuracy(model, first)
        if must_win and accuracy and accuracy.is_clear_gain:
            self._adopt(model, lesson.n_labels)
        elif must_win:
            self.note = "Your model stays until these labels make a better one."
            self._adopt(self.first, 0)

    def _adopt(self, model: Model, n_taught: int) -> None:
        if model is not self.model:
            ready = np.flatnonzero(self.guesses.is_ready)
            (pipeline, dataset), chosen = self.open(model, ready)
            self.guesses.take(ready, pipeline.answer(dataset, chosen), self.categories)
            self.model, self.n_taught = model, n_taught
        self._put_in_order()
