"""The deep tree-regularised model, which starts from the classes' names."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Annotated, Any, Self, cast

import numpy as np
import torch
from scipy.stats import entropy
from torch import Tensor

from venue.models import parameters
from venue.models.base import Classifier, Grid, estimator
from venue.models.deep.batches import Batches
from venue.models.deep.centres import fit_centres, score_centres
from venue.models.deep.names import match_names
from venue.models.deep.network import Inputs, Network, Regularisation
from venue.models.deep.training import Schedule, train_network
from venue.models.linalg import observed_moments, to_tensor
from venue.models.parameters import NotNegative, Positive, Width, list_of, whole
from venue.models.problem import Problem, sample_rows
from venue.models.sums.standardiser import unit_scale

# The name match is weakened in training, so that rows which it already gets right still teach.
NAME_SHARE = 0.6
# Without held-out rows: a few passes to correct the name match, and more to learn from nothing.
EPOCHS_WITH_NAMES, EPOCHS_WITHOUT_NAMES = 6, 20
# The most rows that all the unlabelled items together count as, in the classes' shares.
UNLABELLED_WEIGHT = 200
# The training rows from which the columns' moments and the familiar classes are estimated.
SAMPLE_ROWS = 4096
# A column whose variance is under this share of its squared mean is constant but for rounding.
CONSTANT_SHARE = 1e-10
# A class with no rows is half familiar once the name match takes this many rows for it.
HALF_FAMILIAR_ROWS = 0.5
# Labels that are spread over fewer classes than this were picked for those, and tell little of
# the others. The model is then more cautious, by up to the second figure.
BROAD_CLASSES, MAX_CAUTION = 12, 4.0
# What a few labels teach is trusted less than the names, whose gates start at 1, until held-out
# rows say more. These are the gates of the classes' shares and of each view's network.
SHARES_GATE, FIRST_VIEW_GATE, OTHER_VIEW_GATE = 0.6, 0.4, 0.2
CENTRES_GATE = 0.04  # their log likelihoods take the many columns as exact, and are far too sure
# Held-out rows of only a few classes would fit gates that suit those classes alone. So the
# penalty on moving a gate grows, by up to the second figure, with the classes that have no rows.
GATE_PENALTY, UNSEEN_GATE_PENALTY = 10, 1000
# The multiples of its value at which the learning rate is swept.
LEARNING_RATE_FACTORS = (1 / 4, 1 / 2, 2, 4)


def _centred_log(weights: np.ndarray, like: Tensor) -> Tensor:
    return like.new_tensor(np.log(weights) - np.log(weights).mean())


@estimator
class Deep(Classifier):
    """TRUMANN's ideas under a softmax loss: a common space, tree-shared weights, completion.

    The logits are each view's match with the classes' names, plus what the labels have taught:
    the classes' shares, and a network for each view. `start` gives the model of no labels.

    Parameters
    ----------
    classes : list of labels, default=None
        Every class, where some may have no training row.
    names : dict of str to ndarray, default=None
        For each view that has a text side, vectors (n_classes, width) in the order of `classes`,
        whose product with the view's unit vector is a logit.
    name_classes : dict of str to ndarray, default=None
        For a view that has several vectors to a class, the position in `classes` of each one's.
        A class's logit is then a soft maximum over its vectors.
    name_weights : dict of str to ndarray, default=None
        Each vector's weight in that.
    prior : array-like of shape (n_classes,), default=None
        Each class's weight before any label, which counts as that many rows.
    n_components : int, default=256
        The width of the common space.
    n_hidden : int, default=256
        The width of each view's hidden layer.
    dropout : float, default=0.4
        The share of inputs and hidden units that a training step leaves out.
    mixup : float, default=0.5
        The largest share of another row that is blended into a training row.
    tree_penalty : float, default=0.3
        The weight of the norms of the nodes' vectors, against the summed log loss.
    consistency : float, default=0.0
        The weight of the views' disagreement in the common space.
    completion : bool, default=False
        Whether a missing view's code is predicted from the others.
    learning_rate : float, default=0.04
        Adam's step size. With over 4,096 training rows, it grows with the batches.
    epochs : int, default=None
        A fixed number of passes. By default it stops early on held-out rows.
    taxonomy : Taxonomy, default=None
        The tree in which the labels are names, paths or ids. Without one they are flat.
    views : list of int or dict of str to int, default=None
        The widths of the blocks of columns. NaN marks a missing view.
    device : {"auto", "cpu", "cuda"}, default="auto"
        Where it is fitted and run.
    random_state : int, RandomState or None, default=0
        The seed.

    Attributes
    ----------
    prior_ : ndarray of shape (n_classes,)
        `prior`, plus the classes' estimated shares of the unlabelled rows.
    mean_ : ndarray of shape (n_features,)
        The columns' means.
    scale_ : ndarray of shape (n_features,)
        The factors on the centred columns.
    familiar_ : ndarray of shape (n_classes,)
        From 0 to 1, how far the labels count for an item that looks like each class.
    caution_ : float
        The power to which an item's familiarity is raised: above 1 if few classes have labels.
    centres_ : dict of str to ndarray
        For each view that has names, a linear discriminant; zeros unless every class has rows.
    weights_ : dict of str to ndarray
        The network's weights. Empty after `start`.
    history_ : list of float
        Each epoch's loss, on the held-out rows if there were any.
    n_epochs_ : int
        The epoch whose weights were kept.
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the scores.
    counts_ : ndarray of shape (n_classes,)
        The training rows of each class.
    n_features_in_ : int
        The number of columns.
    gates_ : ndarray of shape (n_patterns, n_terms)
        The calibrated weights of the evidence, for each pattern of missing modalities.

    Examples
    --------
    >>> names = {"visual": np.array([[5.0, 0.0], [0.0, 5.0]])}
    >>> model = Deep(views={"visual": 2}, classes=["Bar", "Beach"], names=names).start()
    >>> model.predict([[0.1, 0.9]]).tolist()
    ['Beach']
    """

    max_unlabelled = 4096
    uses_tree = True
    starts_from_names = True
    resumes = True
    fitted_attributes = (
        "prior_",
        "mean_",
        "scale_",
        "familiar_",
        "caution_",
        "centres_",
        "weights_",
        "history_",
        "n_epochs_",
    )

    # Those of a model of format 1. An annotation would make them parameters.
    caution_ = 1.0
    centres_ = cast(Mapping[str, np.ndarray], MappingProxyType({}))

    classes: Annotated[Sequence[Any] | None, parameters.LABELS.or_none()] = None
    names: Annotated[Mapping[str, np.ndarray] | None, parameters.NAMES] = None
    name_classes: Annotated[Mapping[str, np.ndarray] | None, parameters.FOR_EACH_NAME] = None
    name_weights: Annotated[Mapping[str, np.ndarray] | None, parameters.FOR_EACH_NAME] = None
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
            "learning_rate": self._multiples("learning_rate", LEARNING_RATE_FACTORS),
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
        for view, width in zip(self._views.names, self._views.widths):
            if self.names and view in self.names:
                self._check_names(view, self.names[view], width)

    def _check_names(self, view: str, vectors: np.ndarray, width: int) -> None:
        everyone = np.arange(len(self.classes_))
        classes = (self.name_classes or {}).get(view, everyone)
        covers_all = classes.dtype.kind == "i" and np.array_equal(np.unique(classes), everyone)
        self._require("name_classes", covers_all, f"positions that cover all {len(everyone)}")
        shape = (len(classes), width)
        self._require("names", vectors.shape == shape, f'{shape} for "{view}"')
        weights = (self.name_weights or {}).get(view, np.ones(len(classes)))
        is_right = weights.shape == classes.shape and bool((weights > 0).all())
        self._require("name_weights", is_right, f'{len(classes)} numbers above 0 for "{view}"')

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
        self._reset_gates(self._views)
        return self

    def _given_prior(self) -> np.ndarray:
        return np.ones(len(self.classes_)) if self.prior is None else np.asarray(self.prior, float)

    def _estimate_prior(self, problem: Problem) -> None:
        """People label what catches their eye, so the rest tell the classes' shares too."""
        if self.names and problem.unlabelled:
            rows = problem.unlabelled[sample_rows(len(problem.unlabelled), self.max_unlabelled)]
            x = to_tensor(rows.read(), problem.device)
            problem.views.patterns(x)  # for its refusal of huge values
            expected = self._zero_shot(x).sum(0).softmax(1).mean(0).cpu().numpy()
            # A guess counts for less if the user has corrected that guess in the training rows.
            expected *= np.where(self.counts_ > 0, 1, 1 - self.familiar_**self.caution_)
            self.prior_ = self.prior_ + min(len(rows), UNLABELLED_WEIGHT) * expected

    def _name_match(self, x: Tensor) -> dict[int, Tensor]:
        """For each view that has names, by its number, its logits; zero where it is missing."""
        names, classes, weights = self.names or {}, self.name_classes or {}, self.name_weights or {}
        return {
            number: match_names(x[:, columns], names[view], classes.get(view), weights.get(view))
            for number, (view, columns) in enumerate(zip(self._views.names, self._views.slices))
            if view in names
        }

    def _zero_shot(self, x: Tensor) -> Tensor:
        """The terms that need no label, (n_terms, n_items, n_classes)."""
        prior = _centred_log(self.prior_, x).expand(len(x), -1)
        return torch.stack([prior, *self._name_match(x).values()])

    def _standardised(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The rows, zero where a view is missing, and which views each has."""
        present = self._views.presence(self._views.patterns(x))
        mean = to_tensor(self.mean_, x.device).to(x.dtype)
        scale = to_tensor(self.scale_, x.device).to(x.dtype)
        return (x - mean).mul_(scale).nan_to_num_(), present

    def _network(self, groups: np.ndarray) -> Network:
        paths = torch.tensor(groups, dtype=torch.float32)
        return Network(
            self._views, paths, self.n_hidden, self.n_components, self.dropout, self.completion
        )

    def _fit(self, problem: Problem) -> None:
        self._check_sizes()
        sampled = sample_rows(len(problem.y), SAMPLE_ROWS)
        sample = to_tensor(problem.rows[sampled].read(), problem.device)
        self._estimate_scale(sample)
        self.prior_ = self._given_prior()
        self._estimate_familiarity(sample)
        self._estimate_prior(problem)
        self._estimate_centres(sample, to_tensor(problem.y[sampled], problem.device))

        epochs = self.epochs
        if epochs is None and problem.valid is None:
            epochs = EPOCHS_WITH_NAMES if self.names else EPOCHS_WITHOUT_NAMES
        schedule = Schedule(self.learning_rate, epochs, self._seed())
        self.weights_, self.history_ = train_network(
            lambda: self._network(self._groups()),
            Batches(problem, self._training_inputs),
            Regularisation(self.tree_penalty / len(problem.y), self.consistency, self.mixup),
            schedule,
            problem.checkpoint,
        )
        self.n_epochs_ = schedule.best_epoch(self.history_)

    def _estimate_scale(self, sample: Tensor) -> None:
        mean, variance = observed_moments(sample)
        varies = variance > CONSTANT_SHARE * mean.square()
        self.mean_ = mean.cpu().numpy()
        self.scale_ = unit_scale(variance * varies, self._views).cpu().numpy()

    def _estimate_familiarity(self, sample: Tensor) -> None:
        """Labels say nothing of items unlike those that were labelled.

        A class is familiar if it has rows, or if the name match took training rows for it.
        """
        probabilities = self._zero_shot(sample).sum(0).softmax(1)
        # Squared, so that many faint matches do not add up to a row.
        n_taken = probabilities.square().sum(0).cpu().numpy()
        self.familiar_ = np.where(self.counts_ > 0, 1.0, n_taken / (n_taken + HALF_FAMILIAR_ROWS))
        n_spread = np.exp(entropy(self.counts_))  # the number of classes, if all were equal
        is_partial = bool(self.names) and not self.counts_.all()
        self.caution_ = (
            float(np.clip(BROAD_CLASSES / n_spread, 1, MAX_CAUTION)) if is_partial else 1.0
        )

    def _estimate_centres(self, sample: Tensor, y: Tensor) -> None:
        x, present = self._standardised(sample)
        centres, n_classes = {}, len(self.classes_)
        for view, columns, has in zip(self._views.names, self._views.slices, present.T):
            if view in (self.names or {}):
                centres[view] = fit_centres(x[has, columns], y[has], n_classes).cpu().numpy()
        self.centres_ = centres

    def _by_centres(self, x: Tensor, present: Tensor) -> list[Tensor]:
        """The term (n_items, n_classes) of each view that has centres, for standardised rows."""
        return [
            score_centres(x[:, columns], x.new_tensor(self.centres_[view])) * has[:, None]
            for view, columns, has in zip(self._views.names, self._views.slices, present.T)
            if view in self.centres_
        ]

    def _training_inputs(self, x: Tensor) -> Inputs:
        # The classes' shares in the training logits make this the logit-adjusted loss, which
        # leaves the networks to learn what tells classes apart, and not which are common.
        fixed_logits = _centred_log(self.counts_ + self._given_prior(), x).expand(len(x), 1, -1)
        if matches := self._name_match(x):
            fixed_logits = fixed_logits.repeat(1, len(self._views), 1)
            for number, logits in matches.items():
                fixed_logits[:, number] += NAME_SHARE * logits
        standardised, present = self._standardised(x)
        return Inputs(standardised, present, fixed_logits)

    def refit_parameters(self, fold_models: Sequence[Self]) -> dict[str, Any]:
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
        shares = _centred_log(1 + self.counts_ / self.prior_, x) / self.caution_
        standardised, present = self._standardised(x)
        by_view = self._loaded_network(x).evidence(standardised, present)
        by_centres = self._by_centres(standardised, present)
        taught = torch.stack([shares.expand(len(x), -1), *by_view, *by_centres])
        if self.names:  # the labels count for less where an item looks like no labelled one
            familiarity = named.sum(0).softmax(1) @ x.new_tensor(self.familiar_)
            taught = taught * familiarity[:, None] ** self.caution_
        return torch.cat([named, taught])

    def _gate_penalty(self) -> float:
        unseen_share = float(np.mean(self.counts_ == 0))
        return GATE_PENALTY + UNSEEN_GATE_PENALTY * unseen_share**2

    def _starting_gates(self) -> np.ndarray:
        """In the order of the terms: the prior, the name matches, shares, networks and centres."""
        n_views = len(self._views)
        n_name_matches = len(set(self.names or {}) & set(self._views.names))
        zero_shot = [1.0] * (1 + n_name_matches)
        if not self.weights_:
            return np.array(zero_shot)
        if self.names:
            taught = [SHARES_GATE, FIRST_VIEW_GATE] + [OTHER_VIEW_GATE] * (n_views - 1)
        else:  # each network tells the class alone, so their plain sum would be too sure
            taught = [1.0] + [n_views**-0.5] * n_views
        return np.array(zero_shot + taught + [CENTRES_GATE] * len(self.centres_))
