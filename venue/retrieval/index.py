"""Finding the moments that show a category, a free-text event or the like of an example."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd

from venue.common.errors import VenueError
from venue.common.hardware import find_device
from venue.datasets.dataset import Dataset, Frames
from venue.datasets.reading import Item
from venue.extraction.settings import Settings
from venue.models.linalg import to_tensor
from venue.pipeline.knowledge import with_text_side
from venue.retrieval.chances import least_log_odds
from venue.retrieval.concepts import ConceptBank
from venue.retrieval.examples import read_example
from venue.retrieval.frames import MOMENT_FRAMES, FrameIndex
from venue.retrieval.moments import Moment, best_of, distinct, results_table, runs_around_peaks
from venue.retrieval.ocr import screen_texts
from venue.retrieval.queries import Query, QueryMaker
from venue.retrieval.speech import SpeechIndex, transcripts
from venue.retrieval.words import WordIndex

# In log odds: what it adds that a text holds every word of the query, and what a picture that says
# nothing either way would score.
CAPTION_WORDS, SCREEN_WORDS, NO_PICTURE = 1.0, 8.0, -4.0
# A caption's logit counts this much. Some caption among many always seems to match.
CAPTION_SLOPE = 0.5
_NOTHING_TO_SEARCH = "nothing to search: it has no picture or caption, and --speech is off"
NO_FRAMES = Frames(np.empty(0), np.empty((0, 0)), 0.0)


def _check_searchable(dataset: Dataset, speech: bool) -> None:
    if "visual" not in dataset.encoders and not speech:
        raise VenueError(
            f"{dataset.name} has no pictures to search. For its sound, give --speech or --like."
        )
    if "visual" in dataset.encoders.keys() - with_text_side(dataset.encoders):
        raise VenueError(
            f"{dataset.name}: search needs pictures encoded by the modern recipe. "
            "To rank by a trained model, give --model and a category."
        )


class Index:
    """Items held in memory for many queries. `open_index` makes one."""

    def __init__(
        self,
        dataset: Dataset,
        positions: np.ndarray,
        settings: Settings,
        bank: ConceptBank,
        ocr: bool = False,
        speech: bool = False,
    ) -> None:
        _check_searchable(dataset, speech)
        self.dataset, self.positions, self.settings = dataset, positions, settings
        self.device = find_device(settings.local_device)
        self.unreadable = np.flatnonzero(dataset.failed[positions])
        self.items = dataset.items.iloc[positions]
        self.least = least_log_odds(dataset.durations()[positions])

        text, self.captions = None, None
        if "text" in with_text_side(dataset.encoders):
            text = settings.encoder("text", dataset.encoders["text"])
            vectors = dataset.rows(["text"])[positions].read()
            self.captions = to_tensor(vectors, self.device).nan_to_num()
        visual = settings.encoder("visual", dataset.encoders.get("visual"))
        self.queries = maker = QueryMaker(
            visual, text, dataset.taxonomy, bank, settings.local_device
        )
        has_pictures = "visual" in dataset.encoders
        frames = dataset.frames(positions) if has_pictures else [NO_FRAMES] * len(positions)
        self.frames = FrameIndex(frames, maker.background, maker.detector, self.device)

        readable = self.items["path"].where(~dataset.failed[positions], "").tolist()
        self.screen_texts = screen_texts(readable) if ocr else []
        self.speech = None
        if speech:
            lines, faults = transcripts(readable, settings)
            self.speech = SpeechIndex(lines)
        else:
            is_lost = (self.frames.place[:, 0] < 0) & (self.items["caption"] == "").to_numpy()
            faults = np.array(["", _NOTHING_TO_SEARCH], object)[is_lost.astype(int)]
        self.errors = np.where(dataset.errors[positions] == "", faults, dataset.errors[positions])

    def __repr__(self) -> str:
        return f"<Index of {len(self.positions):,} items from {self.dataset.name}>"

    @cached_property
    def _words(self) -> dict[str, tuple[float, WordIndex]]:
        words = {}
        if self.screen_texts:
            words["screen text"] = (SCREEN_WORDS, WordIndex(self.screen_texts))
        if "text" in self.dataset.encoders:
            words["text"] = (CAPTION_WORDS, WordIndex(self.items["caption"]))
        return words

    def parts(self, query: Query) -> dict[str, np.ndarray]:
        """What each modality adds to each item's log odds."""
        parts = {"visual": self.frames.scores(query)}
        if not query.text:  # an example has no words
            return parts
        for name, (weight, index) in self._words.items():
            shares = index.match(query.text)
            parts[name] = weight * shares
            if query.weights is not None or name == "screen text":
                # The words may be a name or a hashtag, which no picture can speak against.
                has_all = np.isclose(shares, 1)
                parts["visual"][has_all] = parts["visual"][has_all].clip(NO_PICTURE)
        if self.captions is not None and query.caption is not None:
            logits = self.captions @ self.captions.new_tensor(query.caption)
            parts["text"] += CAPTION_SLOPE * logits.cpu().numpy()
        return parts

    def concepts(self, query: str, concepts: Mapping[str, float] | None = None) -> dict[str, float]:
        """The weighted concepts that stand for a query; none for a category."""
        return self.queries.make(query, concepts).concepts

    def search(
        self, query: str | Query, top_k: int = 100, concepts: Mapping[str, float] | None = None
    ) -> pd.DataFrame:
        """The best moments, as `venue.search` gives them.

        `concepts` takes the place of those that the query would stand for.
        """
        query = query if isinstance(query, Query) else self.queries.make(query, concepts)
        scores = self.scores(query)
        moments = list(self.moments(best_of(scores, top_k), scores, query))
        if self.speech:
            moments += self.speech.moments(query.text, top_k)
        best = distinct(moments, self.least)[:top_k]
        return results_table(best, self.items["id"], self.least, self.speech is not None)

    def like(self, example: Item, top_k: int = 100) -> pd.DataFrame:
        """The moments that look most like a photo or a clip."""
        found = read_example(example, self.settings, self.dataset.encoders, ["visual"])
        return self.search(self.queries.like(found.vector), top_k)

    def scores(self, query: Query) -> np.ndarray:
        """The log odds of each item's best moment; NaN for an item that has nothing to go by."""
        visual, *others = self.parts(query).values()
        written = sum(others, np.zeros_like(visual))
        scores = np.where(np.isnan(visual) & (written != 0), NO_PICTURE, visual) + written
        scores[self.unreadable] = np.nan
        return scores

    def moments(self, items: np.ndarray, scores: np.ndarray, query: Query) -> Iterator[Moment]:
        """Those of some items. Each one's best has the item's score."""
        for item in items[self.frames.place[items, 0] < 0]:
            yield Moment(item, scores[item])
        for item, times, edges, course in self.frames.courses(items, query):
            course = course - course.max() + scores[item]
            runs = runs_around_peaks(course, self.least)
            for peak, run in islice(runs, 1 if len(times) <= MOMENT_FRAMES else None):
                yield Moment(item, course[peak], times[peak], edges[run.start], edges[run.stop])
