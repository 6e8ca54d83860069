"""The deep tree-regularised model, which starts from the classes' names."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np
import torch
from torch import Tensor

from venue.models import parameters
from venue.models.base import Classifier, Grid, estimator
from venue.models.deep_network import Network, Regularisation
from venue.models.deep_training import Batches, Schedule, train_network
from venue.models.linalg import observed_moments, product, to_tensor
from venue.models.parameters import NotNegative, Positive, Width, list_of, whole
from venue.models.problem import Problem, sample_rows
from venue.models.statistics import unit_scale

# The name match is weakened in training, so that rows which it already gets right still teach.
NAME_SHARE = 0.6
# Without held-out rows: a few passes to correct the name match, and more to learn from nothing.
EPOCHS_WITH_NAMES, EPOCHS_WITHOUT_NAMES = 6, 20
# The most rows that all the unlabelled items together count as, in the classes' shares.
UNLABELLED_WEIGHT = 200


def _centred_log(weights: np.ndarray, like: Tensor) -> Tensor:
    return like.new_tensor(np.log(weights) - np.log(weights).mean())


@estimator
class Deep(Classifier):
    """TRUMANN's ideas under a softmax loss: a common space, tree-shared weights, completion.

    The logits are each view's match with the classes' names, plus what the labels have taught:
    the classes' shares, and a network for each view. `start` gives the model of no labels.

    classes: every class, where some may have no training row.
    names: for each view that has a text side, vectors (n_classes, width) in the order of
        `classes`, whose product with the view's unit vector is a logit.
    prior: each class's weight before any label, which counts as that many rows.
    n_components, n_hidden: the widths of the common space and of each view's hidden layer.
    mixup: the largest share of another row that is blended into a training row.
    tree_penalty: the weight of the norms of the nodes' vectors, against the summed log loss.
    consistency: the weight of the views' disagreement in the common space.
    completion: whether a missing view's code is predicted from the others.
    epochs: a fixed number of passes. By default it stops early on held-out rows.
    """

    max_unlabelled = 4096
    uses_tree = True

    classes: Annotated[Sequence[Any] | None, parameters.LABELS.or_none()] = None
    names: Annotated[Mapping[str, np.ndarray] | None, parameters.NAMES] = None
    prior: Annotated[np.ndarray | None, list_of(parameters.POSITIVE).or_none()] = None
    n_components: Width = 256
    n_hidden: Annotated[int, whole(0, parameters.MAX_WIDTH)] = 256
    dropout: Annotated[float, parameters.RATE] = 0.4
    mixup: Annotated[float, parameters.SHARE] = 0.5
    tree_penalty: NotNegative = 0.3
    consistency: NotNegative = 0.0
    completion: Annotated[bool, parameters.SWITCH] = False
    learning_rate: Positive = 0.04
    epochs: Annotated[int | None, whole(1, parameters.MAX_PASSES).or_none()] = None

    def completion_variants(self) -> dict[str, dict[str, Any]]:
        return {"completed": {"completion": True}, "left out": {"completion": False}}

    def sweep(self) -> Grid:
        return {
            "n_components": self._multiples("n_components", parameters.WIDTH_FACTORS),
            "tree_penalty": self._multiples("tree_penalty", parameters.WEIGHT_FACTORS),
            "learning_rate": self._multiples("learning_rate", (1 / 4, 1 / 2, 2, 4)),
        }

    def _all_classes(self, y: np.ndarray) -> np.ndarray:
        if self.classes is None:
            return np.unique(y)
        self._require("classes", bool(np.isin(y, self.classes).all()), "every label that y has")
        return np.array(self.classes)

    def _check_sizes(self) -> None:
        n_classes = len(self.classes_)
        matched = self.prior is None or len(self.prior) == n_classes
        self._require("prior", matched, f"a weight for each of the {n_classes} classes")
        for name, width in zip(self._views.names, self._views.widths):
            if self.names and name in self.names:
                shape = (n_classes, width)
                self._require("names", self.names[name].shape == shape, f'{shape} for "{name}"')

    def start(self) -> Self:
        """Get ready to predict from `classes` and `names` alone."""
        self.check_parameters()
        self._require("classes", self.classes is not None, "the classes to choose from")
        self._require("views", isinstance(self.views, Mapping), "the views' widths by name")
        self.classes_ = np.array(self.classes, object)
        self.counts_ = np.zeros(len(self.classes_), int)
        self.n_features_in_ = sum(dict(self.views).values())  # type: ignore[arg-type]
        self._check_sizes()
        self.prior_ = self._given_prior()
        self.weights_: dict[str, np.ndarray] = {}
        self.gates_ = np.tile(self._starting_gates(), (self._views.complete + 1, 1))
        return self

    def _given_prior(self) -> np.ndarray:
        return np.ones(len(self.classes_)) if self.prior is None else np.asarray(self.prior, float)

    def _estimate_prior(self, problem: Problem) -> None:
        """People label what catches their eye, so the rest tell the classes' shares too."""
        self.prior_ = self._given_prior()
        if self.names and problem.unlabelled:
            rows = problem.unlabelled[sample_rows(len(problem.unlabelled), self.max_unlabelled)]
            x = to_tensor(rows.read(), problem.device)
            problem.views.patterns(x)  # for its refusal of huge values
            named = self._zero_shot(x).sum(0)
            expected = named.softmax(1).mean(0).cpu().numpy()
            self.prior_ = self.prior_ + min(len(rows), UNLABELLED_WEIGHT) * expected

    def _name_match(self, x: Tensor) -> dict[int, Tensor]:
        """For each view that has names, by its number, its logits; zero where it is missing."""
        matches, names = {}, self.names or {}
        for number, (name, columns) in enumerate(zip(self._views.names, self._views.slices)):
            if name in names:
                vectors = to_tensor(names[name], x.device)
                unit = torch.nn.functional.normalize(x[:, columns].nan_to_num())
                matches[number] = product(unit, (vectors - vectors.mean(0)).T)
        return matches

    def _zero_shot(self, x: Tensor) -> Tensor:
        """The terms that need no label, (n_terms, n_items, n_classes)."""
        return torch.stack(
            [_centred_log(self.prior_, x).expand(len(x), -1), *self._name_match(x).values()]
        )

    def _standardised(self, x: Tensor) -> tuple[Tensor, Tensor]:
        present = self._views.presence(self._views.patterns(x))
        mean, scale = (
            to_tensor(array, x.device).to(x.dtype) for array in (self.mean_, self.scale_)
        )
        return (x - mean).mul_(scale).nan_to_num_(), present

    def _network(self, groups: np.ndarray) -> Network:
        paths = torch.tensor(groups, dtype=torch.float32)
        return Network(
            self._views, paths, self.n_hidden, self.n_components, self.dropout, self.completion
        )

    def _fit(self, problem: Problem) -> None:
        self._check_sizes()
        sample = to_tensor(problem.rows[sample_rows(len(problem.y), 4096)].read(), problem.device)
        mean, variance = observed_moments(sample)
        scale = unit_scale(variance * (variance > 1e-10 * mean.square()), problem.views)
        self.mean_, self.scale_ = mean.cpu().numpy(), scale.cpu().numpy()
        self._estimate_prior(problem)
        # Labels say nothing of items unlike those that were labelled. A class is familiar if it
        # has rows, or if the name match took training rows for it.
        claimed = self._zero_shot(sample).sum(0).softmax(1).square().sum(0).cpu().numpy()
        self.familiar_ = np.where(self.counts_ > 0, 1.0, claimed / (claimed + 0.5))

        def prepare(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            # The classes' shares in the training logits make this the logit-adjusted loss, which
            # leaves the networks to learn what tells classes apart, and not which are common.
            fixed = _centred_log(self.counts_ + self._given_prior(), x).expand(len(x), 1, -1)
            if matches := self._name_match(x):
                fixed = fixed.repeat(1, len(problem.views), 1)
                for number, logits in matches.items():
                    fixed[:, number] += NAME_SHARE * logits
            return *self._standardised(x), fixed

        usual = EPOCHS_WITH_NAMES if self.names else EPOCHS_WITHOUT_NAMES
        epochs = self.epochs or (None if problem.valid else usual)
        self.weights_, self.history_, self.n_epochs_ = train_network(
            lambda: self._network(self._groups()),
            Batches(problem, prepare),
            Regularisation(self.tree_penalty / len(problem.y), self.consistency, self.mixup),
            Schedule(self.learning_rate, epochs, self._seed()),
            problem.checkpoint,
        )

    def settled(self, fold_models: Sequence[Self]) -> dict[str, Any]:
        return {"epochs": int(np.median([model.n_epochs_ for model in fold_models]))}

    def _loaded_network(self, like: Tensor) -> Network:
        with torch.device("meta"):
            # A saved model is loaded with its labels' tree, which it may not have been trained on.
            network = self._network(self.weights_["paths"])
        state = {
            name: to_tensor(array, like.device).to(like.dtype)
            for name, array in self.weights_.items()
        }
        network.load_state_dict(state, assign=True)
        return network.eval()

    @torch.no_grad()
    def _evidence(self, x: Tensor) -> Tensor:
        named = self._zero_shot(x)
        if not self.weights_:
            return named
        shares = _centred_log(1 + self.counts_ / self.prior_, x).expand(1, len(x), -1)
        taught = torch.cat([shares, self._loaded_network(x).evidence(*self._standardised(x))])
        familiarity = named.sum(0).softmax(1) @ x.new_tensor(self.familiar_) if self.names else 1
        return torch.cat([named, taught * torch.as_tensor(familiarity).reshape(-1, 1).to(x)])

    def choose(self, probabilities: np.ndarray) -> np.ndarray:
        """With no labels, a class's children and near-synonyms split its mass; this gathers it.

        A class gets half the mass of the classes under it, and the root of its top-level branch's.
        """
        if self.weights_ or self.taxonomy is None:
            return super().choose(probabilities)
        tree = self.taxonomy
        nodes = np.array([tree.resolve(str(label)) for label in self.classes_])
        branches, under = tree.membership(nodes)
        mass = probabilities @ under.T.astype(probabilities.dtype)
        below = mass[:, np.searchsorted(branches, nodes)] - probabilities
        top = mass[:, np.searchsorted(branches, [tree.lineages[node][0] for node in nodes])]
        return ((probabilities + (tree.depths[nodes] > 1) * below / 2) * np.sqrt(top)).argmax(1)

    def _gate_trust(self) -> float:
        # Held-out rows of only a few classes would fit gates that suit those classes alone.
        return 10 + 1000 * float(np.mean(self.counts_ == 0)) ** 2

    def _starting_gates(self) -> np.ndarray:
        views = self._views
        named = np.ones(1 + len(set(self.names or {}) & set(views.names)))
        if not self.weights_:
            return named
        if not self.names:
            return np.array([*named, 1.0, *[len(views) ** -0.5] * len(views)])
        # What a few labels teach is trusted less than the names, until held-out rows say more.
        return np.array([*named, 0.6, 0.4, *[0.2] * (len(views) - 1)])
