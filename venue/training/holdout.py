"""Answers for labelled items from models that never saw them, their copies or their groups."""

from collections.abc import Callable

import numpy as np

from venue.datasets.copies import Relations, Traces
from venue.datasets.dataset import Dataset
from venue.datasets.splits import assign_folds
from venue.pipeline.model import Pipeline
from venue.training.roles import NOBODY, Roles

N_FOLDS, LEAST_LABELS = 3, 10
# With this many labels, one fold has enough of them.
ONE_FOLD_LABELS = 1000


def held_out_answers(
    dataset: Dataset, roles: Roles, model: Pipeline, fit: Callable[[Roles], Pipeline]
) -> tuple[np.ndarray, np.ndarray]:
    """The positions of some items and their answered labels; none if the labels are too few.

    They are the test items that `model` has not seen, or else its own, by a fold of `fit` each.
    """
    test = roles.test[~model.seen.covers(dataset, roles.test)] if len(roles.test) else NOBODY
    if len(test) >= LEAST_LABELS:
        return test, model.answer(dataset, test)["label"].to_numpy()
    items = np.union1d(roles.train, roles.valid)
    groups = Relations.find(dataset, items, Traces.fit(dataset, items, roles.nodes[items])).groups
    if len(np.unique(groups[items])) < LEAST_LABELS:
        return NOBODY, np.empty(0, object)
    folds = assign_folds(roles.nodes[items], groups[items], N_FOLDS, seed=0, min_groups=1)
    held, answers = [], []
    for fold in np.unique(folds)[: 1 if len(items) >= ONE_FOLD_LABELS else None]:
        held.append(items[folds == fold])
        without = fit(roles._replace(train=items[folds != fold], valid=NOBODY, test=NOBODY))
        answers.append(without.answer(dataset, held[-1])["label"].to_numpy())
    return np.concatenate(held), np.concatenate(answers)
