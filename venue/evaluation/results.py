"""What an evaluation found, and its summary for `metrics.json`."""

from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import numpy as np

from venue import __version__
from venue.evaluation.metrics import Outcome, class_counts, f1_scores
from venue.evaluation.significance import bootstrap_intervals, paired_p_value
from venue.taxonomy import Taxonomy

F1_SCORES = ("micro_f1", "macro_f1")


@dataclass
class Result:
    """One method's outcome on each fold, with its parameters and its solver's history there."""

    folds: list[Outcome] = field(default_factory=list)
    parameters: list[dict[str, Any]] = field(default_factory=list)
    history: list[float] = field(default_factory=list)
    note: str = ""

    def pooled(self, name: str) -> np.ndarray:
        """One field of the outcomes, over all folds."""
        return np.concatenate([getattr(outcome, name) for outcome in self.folds])

    def by_fold(self, score: str) -> np.ndarray:
        """One score of each fold that has it."""
        return np.array(
            [outcome.scores[score] for outcome in self.folds if score in outcome.scores]
        )

    def means(self) -> dict[str, Any]:
        """Each score's mean, and over several folds its standard deviation too."""
        summary: dict[str, Any] = {}
        for name in dict.fromkeys(name for outcome in self.folds for name in outcome.scores):
            values = self.by_fold(name)
            summary[name] = float(values.mean())
            if len(values) > 1:
                summary[f"{name}_std"] = float(values.std(ddof=1))
        return summary


@dataclass
class Evaluation:
    """The results of some methods under one protocol."""

    results: dict[str, Result]
    protocol: dict[str, Any]
    taxonomy: Taxonomy
    groups: np.ndarray
    """Each item's group, as a number."""
    class_sizes: np.ndarray
    """The training items of each node."""
    seed: int
    leakage: dict[str, Any] = field(default_factory=dict)
    leaked: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    ablations: dict[str, dict[str, Result]] = field(default_factory=dict)

    @property
    def best(self) -> str:
        """The method with the highest micro-F1."""
        return max(self.results, key=lambda name: self.results[name].by_fold("micro_f1").mean())

    def summary(self) -> dict[str, Any]:
        """The contents of `metrics.json`."""
        libraries = ("torch", "numpy", "scikit-learn")
        return {
            "methods": {name: self._describe(result) for name, result in self.results.items()},
            "best": self.best,
            "protocol": self.protocol,
            "leakage": self.leakage,
            "ablations": {
                title: {name: result.means() for name, result in variants.items()}
                for title, variants in self.ablations.items()
            },
            "seed": self.seed,
            "versions": {"venue": __version__} | {name: version(name) for name in libraries},
        }

    def _describe(self, result: Result) -> dict[str, Any]:
        summary, best = result.means(), self.results[self.best]
        items, truth, answer = (result.pooled(name) for name in ("items", "truth", "answer"))
        if len(result.folds) > 1:
            summary |= {f"{name}_folds": result.by_fold(name).tolist() for name in F1_SCORES}
            tests = {name: (result.by_fold(name), best.by_fold(name)) for name in F1_SCORES}
        else:
            groups = np.unique(self.groups[items], return_inverse=True)[1]
            intervals = bootstrap_intervals(truth, answer, groups, self.seed)
            summary |= {
                f"{name}_interval": ends.tolist() for name, ends in zip(F1_SCORES, intervals)
            }
            # With one split, the pairs are the right answers in each group.
            ours, theirs = (
                np.bincount(groups, truth == said) for said in (answer, best.pooled("answer"))
            )
            tests = {"micro_f1": (ours, theirs)}
        if result is not best:
            summary |= {f"{name}_p_value": paired_p_value(*pair) for name, pair in tests.items()}
        clean = ~np.isin(items, self.leaked)
        if clean.any() and not clean.all():
            summary["without_leaks"] = dict(zip(F1_SCORES, f1_scores(truth[clean], answer[clean])))
        notes = {"note": result.note} if result.note else {}
        return (
            summary
            | notes
            | {"parameters": result.parameters, "classes": self._classes(truth, answer)}
        )

    def _classes(self, truth: np.ndarray, answer: np.ndarray) -> dict[str, dict[str, float]]:
        return {
            self.taxonomy.labels[node]: {
                "precision": right / max(said, 1),
                "recall": right / max(true, 1),
                "f1": 2 * right / (true + said),
                "n_test": int(true),
                "n_train": int(self.class_sizes[node]),
            }
            for node, (right, true, said) in enumerate(class_counts(truth, answer).T.tolist())
            if true + said
        }
