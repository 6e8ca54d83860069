"""Comparing methods on one protocol, or scoring one model."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from venue.ablations import ABLATIONS, run_ablations
from venue.answers import own_columns
from venue.datasets.items import COLUMNS, UNLABELLED, resolve_labels
from venue.datasets.splits import group_codes, make_split
from venue.datasets.tables import write_table
from venue.errors import VenueError, unknown_choice
from venue.evaluation.leakage import find_leaks
from venue.evaluation.results import Evaluation, Result
from venue.files import PathLike
from venue.fitting import Method
from venue.models import METHODS
from venue.pipeline import Pipeline, check_model_folder, load
from venue.prediction import zero_shot
from venue.protocols import Protocol, score_models
from venue.reports.evaluation import write_report
from venue.sources import Data, Settings, open_data
from venue.taxonomy import Taxonomy
from venue.taxonomy.readers import LabelSet
from venue.training import DEFAULT_METHOD, Roles, report_faults, with_released_tree

log = logging.getLogger(__name__)

Methods = str | Sequence[str] | Mapping[str, Any]
COMPARED = ("trumann", "srmtl", "regmvmt")
DEFAULT_FOLDS = 10


def _methods(methods: Methods | None) -> list[Method]:
    if isinstance(methods, Mapping):
        return [Method.of(name, estimator) for name, estimator in methods.items()]
    names = (
        methods.split(",") if isinstance(methods, str) else methods or (DEFAULT_METHOD, *COMPARED)
    )
    expanded = [one for name in names for one in (METHODS if name == "all" else [name.strip()])]
    return [Method.of(name) for name in dict.fromkeys(expanded)]


def evaluate(
    data: Data,
    output: PathLike | None = None,
    methods: Methods | None = None,
    *,
    model: PathLike | Pipeline | None = None,
    labels: LabelSet | None = None,
    folds: int | None = None,
    shots: int | None = None,
    ablate: Sequence[str] = (),
    published: bool = False,
    tree_groups: PathLike | None = None,
    tree_weights: PathLike | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Score methods, a saved `model`, or zero-shot over `labels`. Returns the metrics.

    `methods` is names, or a dictionary from names to None or to any scikit-learn classifier. They
    are run on the data's own split, or over `folds` if that is given or there is no split. `ablate`
    names ablations of the first method. `published` puts the paper's figures beside the scores.
    With `output`, the tables, plots and `report.html` are written there.
    """
    settings = Settings(**options)
    _check_output(output)
    if model is not None or labels is not None:
        if methods or folds or shots or ablate or (model is not None and labels is not None):
            raise VenueError(
                "--model and --labels take no --methods, --folds, --shots, --ablate, or each other."
            )
        evaluation = _score_model(data, model, labels, settings)
    else:
        chosen = [
            with_released_tree(method, tree_groups, tree_weights)
            if method.name == "trumann"
            else method
            for method in _methods(methods)
        ]
        if (tree_groups or tree_weights) and "trumann" not in [method.name for method in chosen]:
            raise VenueError("--tree-groups and --tree-weights need trumann among --methods.")
        for name in set(ablate) - {*ABLATIONS, "all"}:
            raise unknown_choice("ablation", name, [*ABLATIONS, "all"])
        protocol = _protocol(data, settings, folds, shots)
        evaluation = _compare(protocol, chosen)
        evaluation.ablations = run_ablations(list(ablate), protocol, chosen[0])
        evaluation.protocol["ablated_method"] = chosen[0].name if ablate else None
    summary = evaluation.summary()
    if output is not None:
        write_report(evaluation, summary, Path(output), published)
    return summary


def _check_output(output: PathLike | None) -> None:
    if output is not None and Path(output).exists() and not Path(output).is_dir():
        raise VenueError(f"{output} is a file. Give a folder for the results.")


def _protocol(data: Data, settings: Settings, folds: int | None, shots: int | None) -> Protocol:
    if folds is not None and folds < 3:
        raise VenueError(
            f"folds is {folds}. Give 3 or more: one tests, one tunes and the rest train."
        )

    def check(items: pd.DataFrame, taxonomy: Taxonomy) -> np.ndarray:
        roles = Roles.of(items, taxonomy, shots, settings.seed)
        has_split = (items["split"][roles.nodes != UNLABELLED] != "").any()
        if has_split and folds is None and not (len(roles.test) and len(roles.train)):
            raise VenueError(
                f"{items.attrs['source']}: its split needs labelled train and test items. "
                "Add them, or cross-validate with --folds 5."
            )
        if shots is not None and (folds or not has_split):
            raise VenueError("--shots needs the data's own split, and no --folds.")
        return np.concatenate(roles[1:])

    dataset = open_data(data, settings, select=check)
    roles = Roles.of(dataset.items, dataset.taxonomy, shots, settings.seed)
    report_faults(dataset.items, dataset.errors, roles)
    if folds is None and len(roles.test):
        if dataset.failed[roles.test].all():
            raise VenueError(f"{dataset.name}: no test item could be read.")
        return Protocol(dataset, roles.without(dataset.failed), settings)
    return Protocol.cross_validation(
        dataset, roles.without(dataset.failed), settings, folds or DEFAULT_FOLDS
    )


def _compare(protocol: Protocol, methods: list[Method]) -> Evaluation:
    dataset, roles = protocol.dataset, protocol.roles
    description = protocol.describe() | {
        "data": Path(dataset.name).name,
        "encoders": {modality: one["name"] for modality, one in dataset.encoders.items()},
        "n_errors": int((dataset.errors != "").sum()),
    }
    sizes = np.bincount(roles.nodes[roles.train], minlength=len(dataset.taxonomy))
    groups = group_codes(dataset.items["group"])
    evaluation = Evaluation(
        protocol.run(methods), description, dataset.taxonomy, groups, sizes, protocol.settings.seed
    )
    if protocol.folds is None:
        parts = (roles.train, roles.valid, roles.test)
        split = np.repeat(["train", "valid", "test"], list(map(len, parts)))
        evaluation.leakage, evaluation.leaked = find_leaks(dataset, np.concatenate(parts), split)
    return evaluation


def _score_model(
    data: Data, model: PathLike | Pipeline | None, labels: LabelSet | None, settings: Settings
) -> Evaluation:
    def candidates(items: pd.DataFrame, taxonomy: Taxonomy) -> np.ndarray:
        labelled = resolve_labels(items, taxonomy) != UNLABELLED
        test = labelled & (items["split"] == "test").to_numpy()
        if not labelled.any():
            raise VenueError(f"{items.attrs['source']}: no item has a label to score against.")
        return np.flatnonzero(test if test.any() else labelled)

    if model is None:
        pipeline, dataset = zero_shot(data, labels, settings, candidates, labelled=True)
    else:
        pipeline = load(model)
        dataset = pipeline.open(data, settings, candidates, labelled=True)
    items, nodes = dataset.items, resolve_labels(dataset.items, pipeline.taxonomy)
    chosen = candidates(items, pipeline.taxonomy)
    report_faults(items, dataset.errors, Roles(nodes, chosen[:0], chosen[:0], chosen, chosen[:0]))
    seen = pd.Series(dataset.marks).isin(pipeline.seen.get("items", [])).to_numpy()
    seen = seen | items["group"].isin(pipeline.seen.get("groups", [])).to_numpy()
    test = chosen[~seen[chosen] & ~dataset.failed[chosen]]
    if not len(test):
        raise VenueError(
            f"{dataset.name}: nothing is left to score. The model has seen {seen[chosen].sum()} of "
            f"its {len(chosen)} labelled items or their groups. Give other data, or use --methods."
        )
    outcome = score_models(
        [pipeline], pipeline.featurizer.transform(dataset)[test], test, nodes[test]
    )
    fitted, name = pipeline.estimator, "zero-shot" if model is None else pipeline.method
    description = {
        "name": "zero-shot" if model is None else "saved model",
        "data": Path(dataset.name).name,
        "n_test": len(test),
        "n_left_out_as_seen": int(seen[chosen].sum()),
        "n_errors": int((dataset.errors[chosen] != "").sum()),
        "classes_not_trained": [
            pipeline.taxonomy.labels[n] for n in np.setdiff1d(nodes[test], pipeline.nodes)
        ],
    }
    sizes = np.bincount(pipeline.nodes, fitted.counts_, len(pipeline.taxonomy))
    results = {name: Result(outcome, history=getattr(fitted, "history_", []))}
    return Evaluation(
        results, description, pipeline.taxonomy, group_codes(items["group"]), sizes, settings.seed
    )


def run_all(
    data: Data, output: PathLike, method: str = DEFAULT_METHOD, **options: Any
) -> dict[str, Any]:
    """Extract, split if need be, train, compare and export. This is `make train`."""
    settings, folder, methods = Settings(**options), Path(output), _methods([method, *COMPARED])
    _check_output(folder)
    check_model_folder(folder / "model")
    dataset = open_data(
        data, settings, select=lambda *found: np.arange(len(Roles.of(*found).nodes))
    )
    items, nodes = dataset.items, resolve_labels(dataset.items, dataset.taxonomy)
    labelled = np.flatnonzero((nodes != UNLABELLED) & ~dataset.failed)
    given = (items["split"].iloc[labelled] != "").any()
    if not given:
        split = np.full(len(items), "", object)
        split[labelled] = make_split(
            nodes[labelled], group_codes(items["group"].iloc[labelled]), settings.seed
        )
        items["split"] = split
    protocol = _protocol(dataset, settings, None, None)
    evaluation = _compare(protocol, methods)
    if not given:
        evaluation.protocol["name"] = "new split, by group where there are groups"
    model, summary = protocol.models[methods[0].name], evaluation.summary()
    predictions = model.answer(dataset, np.arange(len(items)))
    model.save(folder / "model")
    write_table(items[[*COLUMNS, *own_columns(items)]], folder / "split.csv")
    write_table(
        predictions.assign(true_label=items["label"].to_numpy(), split=items["split"].to_numpy()),
        folder / "predictions.csv",
    )
    write_report(evaluation, summary, folder)
    return summary
