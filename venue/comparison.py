"""Comparing methods on one protocol, or scoring one model."""

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from venue.ablations import plan_ablations, run_ablations
from venue.answers import own_columns
from venue.datasets.copies import Traces, find_copies, join_groups
from venue.datasets.dataset import Dataset
from venue.datasets.items import COLUMNS, UNLABELLED, resolve_labels
from venue.datasets.splits import group_codes, make_split
from venue.datasets.tables import write_table
from venue.errors import VenueError
from venue.evaluation.leakage import find_leaks
from venue.evaluation.results import Evaluation, Result
from venue.files import PathLike
from venue.fitting import Method, with_released_tree
from venue.models import METHODS
from venue.outputs import check_outputs, remove_if_ours
from venue.pipeline import Pipeline, load
from venue.prediction import zero_shot
from venue.protocols import Protocol, score_models
from venue.reports.evaluation import report_files, write_report
from venue.saving import check_model_folder
from venue.sources import Data, Settings, input_files, open_data
from venue.taxonomy import Taxonomy
from venue.taxonomy.readers import LabelSet
from venue.training import DEFAULT_METHOD, Roles, report_faults, train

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
    if output is not None:
        inputs = input_files(data, settings, labels, tree_groups, tree_weights)
        check_outputs(report_files(Path(output)), inputs)
    if model is not None or labels is not None:
        if methods or folds or shots or ablate or (model is not None and labels is not None):
            raise VenueError(
                "--model and --labels take no --methods, --folds, --shots, --ablate, or each other."
            )
        evaluation = _score_model(data, model, labels, settings)
    else:
        chosen = with_released_tree(_methods(methods), tree_groups, tree_weights)
        plan = plan_ablations(ablate, chosen[0])
        protocol, copies = _protocol(data, settings, folds, shots)
        ablations = run_ablations(plan, protocol, chosen[0])
        evaluation = _compare(protocol, chosen, copies)
        evaluation.ablations = ablations
        evaluation.protocol["ablated_method"] = chosen[0].name if ablate else None
    summary = evaluation.summary()
    if output is not None:
        write_report(evaluation, summary, Path(output), published)
    return summary


def _find_sets(dataset: Dataset, roles: Roles) -> tuple[np.ndarray, np.ndarray]:
    """For each labelled item, the number of its set of copies, and of that joined with groups."""
    used = np.sort(np.concatenate([roles.train, roles.valid, roles.test]))
    copies, groups = np.zeros((2, len(dataset.items)), int)
    copies[used] = find_copies(dataset, used, Traces.fit(dataset, used, roles.nodes[used]))
    groups[used] = join_groups(dataset.items["group"].iloc[used], copies[used])
    return copies, groups


def _protocol(
    data: Data, settings: Settings, folds: int | None, shots: int | None
) -> tuple[Protocol, np.ndarray]:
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
    is_given = folds is None and len(roles.test)
    if is_given and dataset.failed[roles.test].all():
        raise VenueError(f"{dataset.name}: no test item could be read.")
    roles = roles.without(dataset.failed)
    copies, groups = _find_sets(dataset, roles)
    protocol = Protocol(dataset, roles, settings, groups)
    return protocol if is_given else protocol.cross_validation(folds or DEFAULT_FOLDS), copies


def _compare(protocol: Protocol, methods: list[Method], copies: np.ndarray) -> Evaluation:
    dataset, roles = protocol.dataset, protocol.roles
    description = protocol.describe() | {
        "data": Path(dataset.name).name,
        "encoders": {modality: one["name"] for modality, one in dataset.encoders.items()},
        "n_errors": int((dataset.errors != "").sum()),
    }
    sizes = np.bincount(roles.nodes[roles.train], minlength=len(dataset.taxonomy))
    groups = protocol.groups
    evaluation = Evaluation(
        protocol.run(methods), description, dataset.taxonomy, groups, sizes, protocol.settings.seed
    )
    if protocol.folds is None:
        parts = (roles.train, roles.valid, roles.test)
        split = np.repeat(["train", "valid", "test"], list(map(len, parts)))
        used = np.concatenate(parts)
        evaluation.leakage, leaked = find_leaks(dataset.items.iloc[used], copies[used], split)
        evaluation.leaked = used[leaked]
    else:
        sizes = np.bincount(copies[roles.train])
        description["n_copies"] = int(sizes[sizes > 1].sum())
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
    seen, readable = np.zeros(len(items), bool), chosen[~dataset.failed[chosen]]
    seen[readable] = pipeline.seen.covers(dataset, readable)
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
    tables = [folder / "split.csv", folder / "predictions.csv"]
    check_outputs([*tables, *report_files(folder)], input_files(data, settings))
    check_model_folder(folder / "model")
    dataset = open_data(
        data, settings, select=lambda *found: np.arange(len(Roles.of(*found).nodes))
    )
    items = dataset.items
    roles = Roles.of(items, dataset.taxonomy).without(dataset.failed)
    given = (items["split"][roles.nodes != UNLABELLED] != "").any()
    if not given and len(roles.train):
        groups, split = _find_sets(dataset, roles)[1], np.full(len(items), "", object)
        split[roles.train] = make_split(
            roles.nodes[roles.train], groups[roles.train], settings.seed
        )
        items["split"] = split
    started = time.perf_counter()
    options["captions"] = None  # they are in the dataset
    model = train(dataset, folder / "model", method, **options)
    seconds = time.perf_counter() - started
    predictions = model.answer(dataset, np.arange(len(items)))
    write_table(items[[*COLUMNS, *own_columns(items)]], tables[0])
    write_table(
        predictions.assign(true_label=items["label"].to_numpy(), split=items["split"].to_numpy()),
        tables[1],
    )
    roles = Roles.of(items, dataset.taxonomy).without(dataset.failed)
    if not len(roles.test) or len(set(roles.nodes[roles.train])) < 2:
        log.warning("There are too few labelled items to test on, so no method is scored.")
        for path in report_files(folder):
            remove_if_ours(path)
        return {"methods": {}, "protocol": {"n_errors": model.n_errors}}
    protocol, copies = _protocol(dataset, replace(settings, captions=None), None, None)
    evaluation = _compare(protocol, methods[1:], copies)
    rows = model.featurizer.transform(dataset)[roles.test]
    outcomes = score_models([model], rows, roles.test, roles.nodes[roles.test])
    outcomes[0].scores["fit_seconds"] = seconds
    tuned = [{key: model.estimator.get_params()[key] for key in methods[0].grid}]
    result = Result(outcomes, tuned, getattr(model.estimator, "history_", []))
    evaluation.results = {methods[0].name: result} | evaluation.results
    if not given:
        evaluation.protocol["name"] = "new split, which keeps groups and copies together"
    summary = evaluation.summary()
    write_report(evaluation, summary, folder)
    return summary
