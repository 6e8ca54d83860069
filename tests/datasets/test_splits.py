import numpy as np
import pandas as pd
import pytest

from venue.datasets.splits import ALWAYS_TRAIN, assign_folds, group_codes, make_split, take_shots


@pytest.mark.parametrize("seed", range(8))
def test_no_group_crosses_and_every_class_is_trained(seed):
    random = np.random.default_rng(seed)
    groups = random.integers(80, size=300)
    labels = np.where(random.random(300) < 0.9, groups % 9, random.geometric(0.3, 300))
    split = make_split(labels, groups, seed)
    assert pd.Series(split).groupby(groups).nunique().max() == 1
    assert set(labels[split == "train"]) == set(labels)
    assert set(split) == {"train", "valid", "test"}


def test_folds_are_stratified_and_a_tiny_class_stays_in_training():
    labels = np.repeat([0, 1, 2, 3], [100, 31, 4, 2])
    folds = assign_folds(labels, np.arange(len(labels)), 10, 0)
    assert (folds[labels == 3] == ALWAYS_TRAIN).all()
    for label in range(3):
        assert np.ptp(np.bincount(folds[labels == label], minlength=10)) <= 1
    assert np.ptp(np.bincount(folds[folds >= 0])) <= 1
    assert (folds != assign_folds(labels, np.arange(len(labels)), 10, 1)).any()


def test_a_blank_group_is_a_group_of_one():
    assert group_codes(pd.Series(["a", "", "a", ""])).tolist() == [0, 1, 0, 2]


def test_more_shots_keep_the_fewer():
    labels = np.repeat([5, 7, 9], [10, 10, 1])
    one, three = take_shots(labels, 1, 0), take_shots(labels, 3, 0)
    assert labels[three].tolist() == [5, 5, 5, 7, 7, 7, 9]
    assert set(one) < set(three)
