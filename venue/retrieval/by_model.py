"""Finding the stays in a category, by a trained model's probabilities."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from venue.common.errors import VenueError
from venue.datasets.dataset import Dataset
from venue.pipeline.answers import AnswerOptions, Ranker
from venue.pipeline.itineraries import long_itineraries
from venue.pipeline.model import Pipeline
from venue.retrieval.chances import HIGHEST_BAR
from venue.retrieval.moments import Moment, best_of, results_table


class ModelIndex:
    """Stays ranked by the mass that a trained model gives to a category and its descendants."""

    def __init__(self, dataset: Dataset, positions: np.ndarray, model: Pipeline) -> None:
        self.dataset, self.positions, self.model = dataset, positions, model
        self.items, self.errors = dataset.items.iloc[positions], dataset.errors[positions]
        whole = model.all_probabilities(model.featurizer.transform(dataset)[positions])
        whole[dataset.failed[positions]] = np.nan
        durations = dataset.durations()[positions]
        spans = np.where(durations[:, None] > 0, np.c_[np.zeros(len(whole)), durations], np.nan)
        # Rows of stays: their items' numbers, their probabilities, and their start and end.
        parts = [(np.arange(len(whole)), whole, spans)]

        ranker = Ranker.of(model.taxonomy, model.nodes, AnswerOptions())
        for item, route in long_itineraries(model, dataset, positions, ranker):
            if len(route.stays) > 1:
                whole[item], edges = np.nan, route.edges()
                of_stays = model.all_probabilities(model.picture_rows(route.features()))
                parts.append((np.full(len(of_stays), item), of_stays, np.c_[edges[:-1], edges[1:]]))
        self.owners, self.probabilities, self.spans = map(np.concatenate, zip(*parts))

    def __repr__(self) -> str:
        return f"<ModelIndex of {len(self.positions):,} items from {self.dataset.name}>"

    def concepts(self, query: str, concepts: Mapping[str, float] | None = None) -> dict[str, float]:
        """None: a model ranks by its categories."""
        return {}

    def search(
        self, query: str, top_k: int = 100, concepts: Mapping[str, float] | None = None
    ) -> pd.DataFrame:
        """As `Index.search`, for a category. The score is the chance itself."""
        if concepts is not None:
            raise VenueError("a model ranks by its categories, and takes no concepts.")
        mass = self.probabilities[:, classes_under(self.model, query)].sum(axis=1)
        best_of_item = np.zeros(len(self.items), mass.dtype)
        np.fmax.at(best_of_item, self.owners, mass)
        mass[mass < np.minimum(best_of_item[self.owners], HIGHEST_BAR)] = np.nan
        moments = [
            Moment(self.owners[row], mass[row], np.nan, *self.spans[row])
            for row in best_of(mass, top_k)
        ]
        table = results_table(moments, self.items["id"], HIGHEST_BAR)
        return table.assign(chance=table["score"])


def classes_under(model: Pipeline, category: str) -> np.ndarray:
    """Which of a model's classes lie at or under a category."""
    under = np.isin(model.nodes, model.taxonomy.subtree(model.taxonomy.resolve(category)))
    if not under.any():
        raise VenueError(
            f'the model has no class at or under "{category}". Search without --model.'
        )
    return under
