"""What the model says of each item, as far as extraction has come."""

import numpy as np
import pandas as pd

from venue.reports.review import N_GUESSES, best_guesses
from venue.server.app.categories import NONE, Categories


class Guesses:
    """The best `N_GUESSES` labels of every item, as codes."""

    def __init__(self, n_items: int) -> None:
        self.codes = np.full((n_items, N_GUESSES), NONE)
        self.confidences = np.full((n_items, N_GUESSES), np.nan)
        self.errors = np.full(n_items, "", object)
        self.is_ready = np.zeros(n_items, bool)
        self.revision = 0

    def take(self, positions: np.ndarray, table: pd.DataFrame, categories: Categories) -> None:
        """Note the table that `predict` gave for some items."""
        labels, confidences = best_guesses(table)
        numbers, distinct = pd.factorize(labels.ravel())
        codes = np.array(list(map(categories.code, distinct)))[numbers].reshape(labels.shape)
        padding = (0, 0), (0, N_GUESSES - labels.shape[1])  # a model may have fewer classes
        self.codes[positions] = np.pad(codes, padding, constant_values=NONE)
        self.confidences[positions] = np.pad(confidences, padding, constant_values=np.nan)
        self.errors[positions], self.is_ready[positions] = table["error"], True
        self.revision += 1
