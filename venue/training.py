"""Training one model from a user's data."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from venue.datasets.copies import Traces, find_copies, join_groups
from venue.datasets.items import UNLABELLED, resolve_labels
from venue.datasets.seen import Seen
from venue.datasets.splits import crossing, take_shots
from venue.encoders.prompts import TEMPLATES
from venue.errors import VenueError
from venue.files import PathLike, fingerprint
from venue.fitting import Fitter, Method, with_released_tree
from venue.models import Deep
from venue.models.problem import sample_rows
from venue.pipeline import Pipeline
from venue.saving import FileCheckpoint, check_model_folder
from venue.sources import Data, Settings, declared_labels, holds_features, open_data
from venue.taxonomy import Taxonomy, read_label_set, read_taxonomy
from venue.taxonomy.readers import LabelSet

log = logging.getLogger(__name__)

DEFAULT_METHOD = "deep"


class Roles(NamedTuple):
    """Each item's label, and the positions of the items that play each part."""

    nodes: np.ndarray
    train: np.ndarray
    valid: np.ndarray
    test: np.ndarray
    unlabelled: np.ndarray

    @classmethod
    def of(
        cls, items: pd.DataFrame, taxonomy: Taxonomy, shots: int | None = None, seed: int = 0
    ) -> "Roles":
        """Follow the `split` column. Without one, every labelled item is for training."""
        nodes, split = resolve_labels(items, taxonomy), items["split"].to_numpy()
        labelled, source = nodes != UNLABELLED, items.attrs["source"]
        if not labelled.any():
            raise VenueError(
                f'{source}: no item has a label. Add a "label" column, or name sub-folders after '
                "categories. `venue predict` needs no labels."
            )
        if not (split[labelled] != "").any():
            split = np.where(labelled, "train", split)
        train, valid, test = (
            np.flatnonzero(labelled & (split == name)) for name in ("train", "valid", "test")
        )
        unlabelled = np.flatnonzero(~labelled & np.isin(split, ["", "train"]))
        if shots is not None:
            if shots < 1:
                raise VenueError(f"shots is {shots}. Give 1 or more; `venue predict` is zero-shot.")
            train, valid = train[take_shots(nodes[train], shots, seed)], valid[:0]
        return cls(nodes, train, valid, test, unlabelled)

    def without(self, failed: np.ndarray) -> "Roles":
        """Leave out the items that could not be read."""
        return Roles(self.nodes, *(part[~failed[part]] for part in self[1:]))


def report_faults(items: pd.DataFrame, errors: np.ndarray, roles: Roles) -> None:
    """Log the items that could not be read, and what is wrong with a given split."""
    used = np.sort(np.concatenate(roles[1:]))
    faulty = used[errors[used] != ""]
    for position in faulty[:10]:
        log.warning("%s: %s", items["id"].iloc[position], errors[position])
    if len(faulty) > 10:
        log.warning("%d more items have errors. `venue predict` lists them all.", len(faulty) - 10)
    labelled = items[roles.nodes != UNLABELLED]
    if 0 < (blank := (labelled["split"] == "").sum()) < len(labelled):
        log.warning("%d labelled items have a blank split, and are not used.", blank)
    if (leaks := crossing(labelled["group"], labelled["split"])).any():
        groups = labelled["group"][leaks].unique()
        log.warning(
            'Leak: %d groups, such as "%s", are in more than one split.', len(groups), groups[0]
        )


def train(
    data: Data,
    output: PathLike | None = None,
    method: str = DEFAULT_METHOD,
    *,
    labels: LabelSet | None = None,
    shots: int | None = None,
    params: Mapping[str, Any] | None = None,
    tune: bool = True,
    tree_groups: PathLike | None = None,
    tree_weights: PathLike | None = None,
    **options: Any,
) -> Pipeline:
    """Fit on `train`, tune on `valid`, and save to the folder `output`. `test` is never read.

    `labels` keeps categories that have no training item predictable. `shots` keeps that many
    training items a class, and drops `valid`. `params` fixes some of the method's parameters.
    `options` are those of `Settings`.
    """
    settings = Settings(**options)
    [chosen] = with_released_tree([Method.of(method)], tree_groups, tree_weights)
    chosen = chosen.fixing(**params or {})
    chosen = chosen if tune else chosen._replace(grid={})
    if output is not None:
        check_model_folder(output)
    if labels is not None and not isinstance(chosen.estimator, Deep):
        raise VenueError(
            f'--labels needs --method deep: "{method}" cannot predict a class with no items.'
        )
    if labels is not None and not holds_features(data):
        settings = replace(
            settings, taxonomy=read_label_set(labels, read_taxonomy(settings.tree))[0]
        )

    def plan(items: pd.DataFrame, taxonomy: Taxonomy) -> tuple[Taxonomy, list[int], Roles]:
        more: list[int] = []
        if wanted := labels or declared_labels(items):
            taxonomy, more = read_label_set(wanted, taxonomy)
        roles = Roles.of(items, taxonomy, shots, settings.seed)
        if not len(roles.train):
            raise VenueError(f'{items.attrs["source"]}: no labelled item is in split "train".')
        if len({*roles.nodes[roles.train], *more}) < 2:
            raise VenueError(
                f"{items.attrs['source']}: training needs two categories or more, or --labels."
            )
        unlabelled = roles.unlabelled[
            sample_rows(len(roles.unlabelled), chosen.estimator.max_unlabelled)
        ]
        return taxonomy, more, roles._replace(test=roles.test[:0], unlabelled=unlabelled)

    dataset = open_data(data, settings, select=lambda *found: np.concatenate(plan(*found)[2][1:]))
    dataset.taxonomy, more, roles = plan(dataset.items, dataset.taxonomy)
    report_faults(dataset.items, dataset.errors, roles)
    if not (
        isinstance(chosen.estimator, Deep)
        and any(e["name"] in TEMPLATES for e in dataset.encoders.values())
    ):
        if labels is not None:
            raise VenueError(
                "--labels needs features that can be matched with names: use --recipe modern."
            )
        more = []
    n_errors = int((dataset.errors[np.concatenate(roles[1:])] != "").sum())
    roles = roles.without(dataset.failed)
    used = np.sort(np.concatenate([roles.train, roles.valid]))
    traces = Traces.fit(dataset, used, roles.nodes[used])
    groups = np.zeros(len(dataset.items), int)
    if not len(roles.valid):  # tuning makes folds of its own
        copies = find_copies(dataset, used, traces)
        groups[used] = join_groups(dataset.items["group"].iloc[used], copies)
    fitter = Fitter(
        dataset, roles.nodes, groups, roles.train, roles.valid, roles.unlabelled, settings, more
    )
    if output is not None and isinstance(chosen.estimator, Deep):
        problem = fitter.prepared()[2]
        sample = problem.rows[:: -(-len(roles.train) // 64)].read()
        run = [dataset.encoders, problem.classes.tolist(), problem.y.tolist(), len(roles.valid)]
        key = fingerprint([*run, repr(params), settings.seed, float(np.nansum(sample))])
        problem.checkpoint = FileCheckpoint(output, key)
    pipeline = fitter.fit(chosen)
    pipeline.seen = Seen.of(dataset, used, traces)
    pipeline.n_errors = n_errors
    if output is not None:
        pipeline.save(output)
    return pipeline
