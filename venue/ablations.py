"""What each part of a method, and of the data, adds to its score."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np

from venue.errors import VenueError
from venue.evaluation.results import Result
from venue.fitting import Method
from venue.models import Deep, Trumann
from venue.models.views import Views
from venue.protocols import Protocol
from venue.rows import Rows
from venue.taxonomy import Taxonomy

Variants = dict[str, Result]
MISSING_SHARES = (0.1, 0.3, 0.5, 0.7)
SENSITIVITY = {
    "n_components": (25, 50, 100, 200, 400),
    **{f"lambda{number}": (0.003, 0.03, 0.3, 3.0, 30.0) for number in (1, 2, 3)},
}


def _run(protocol: Protocol, variants: dict[str, Method]) -> Variants:
    return replace(protocol).run([method._replace(name=name) for name, method in variants.items()])


def _run_on(kept: tuple[str, ...], protocol: Protocol, name: str, method: Method) -> Variants:
    """One variant on some of the modalities, which any `views` that it was given do not fit."""
    fewer = replace(protocol, dataset=protocol.dataset.restricted(kept))
    return _run(fewer, {name: method.fixing(views=None)})


def modalities(protocol: Protocol, method: Method) -> Variants:
    """The method on each subset of the modalities."""
    names = list(protocol.dataset.encoders)
    results: Variants = {}
    for kept in (kept for size in range(len(names)) for kept in combinations(names, size + 1)):
        results |= _run_on(kept, protocol, " + ".join(kept), method)
    return results


def _hide(modality: str, hidden: np.ndarray, rows: Rows, views: Views) -> Rows:
    owners = np.repeat([name.partition(".")[0] for name in views.names], views.widths)

    def fetch(index: np.ndarray) -> np.ndarray:
        return np.where(hidden[index, None] & (owners == modality), np.nan, rows[index].read())

    return replace(rows, fetch=fetch, index=np.arange(len(rows)))


def completion(protocol: Protocol, method: Method) -> Variants:
    """Completion, mean filling and dropping a modality, as more and more items lack it."""
    names = tuple(protocol.dataset.encoders)
    results: Variants = {}
    if isinstance(method.estimator, Deep):
        ways = {
            "completed": method.fixing(completion=True),
            "left out": method.fixing(completion=False),
        }
    else:
        method = method if hasattr(method.estimator, "completion_rank") else Method.of("trumann")
        ways = {"completed": method, "mean filled": method.fixing(completion_rank=0)}
    draws = np.random.default_rng(protocol.settings.seed).random(len(protocol.dataset.items))
    for name in names if len(names) > 1 else ():
        for share in MISSING_SHARES:
            holed = replace(protocol, alter=partial(_hide, name, draws < share))
            results |= _run(holed, {f"{name} {share:.0%} hidden, {way}": ways[way] for way in ways})
        others = tuple(other for other in names if other != name)
        results |= _run_on(others, protocol, f"{name} dropped", method)
    return results


def tree(protocol: Protocol, method: Method) -> Variants:
    """The method with the taxonomy, and with every class at the top level."""
    labels = protocol.dataset.taxonomy.labels
    # The names keep the dataset's tree; only the estimator's is flat.
    flat = Taxonomy(tuple(labels), (-1,) * len(labels), ("",) * len(labels), ("",) * len(labels))
    return _run(protocol, {"tree": method, "no tree": method.fixing(taxonomy=flat)})


def sensitivity(protocol: Protocol, method: Method) -> Variants:
    """TRUMANN as K or one λ varies, with the others at their defaults."""
    base = (method if isinstance(method.estimator, Trumann) else Method.of("trumann"))._replace(
        grid={}
    )
    points = [(name, value) for name, values in SENSITIVITY.items() for value in values]
    return _run(
        protocol, {f"{name} = {value:g}": base.fixing(**{name: value}) for name, value in points}
    )


def grouping(protocol: Protocol, method: Method) -> Variants:
    """Cross-validation with groups kept together, and with them ignored."""
    used = np.concatenate([protocol.roles.train, protocol.roles.valid, protocol.roles.test])
    if len(np.unique(protocol.groups[used])) == len(used):
        return {}
    n_folds = 5 if protocol.folds is None else int(protocol.folds.max()) + 1
    ungrouped = replace(protocol, groups=np.arange(len(protocol.groups)))
    results: Variants = {}
    for name, variant in (("grouped folds", protocol), ("random folds", ungrouped)):
        results |= _run(variant.cross_validation(n_folds), {name: method})
    return results


ABLATIONS: dict[str, Callable[[Protocol, Method], Variants]] = {
    run.__name__: run for run in (modalities, completion, tree, sensitivity, grouping)
}


def run_ablations(names: list[str], protocol: Protocol, method: Method) -> dict[str, Variants]:
    """Run the named ablations, or `all` that apply to this data."""
    results = {
        name: ABLATIONS[name](protocol, method) for name in (ABLATIONS if "all" in names else names)
    }
    for name in names:
        if not results.get(name, True):
            lacks = "groups" if name == "grouping" else "second modality"
            raise VenueError(
                f'the "{name}" ablation does not apply: {protocol.dataset.name} has no {lacks}.'
            )
    return {name: variants for name, variants in results.items() if variants}
