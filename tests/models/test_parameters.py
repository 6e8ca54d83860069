import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

import venue
from tests.generated import problem, thirds, vine_file
from venue import VenueError
from venue.models import METHODS, Ridge, Trumann
from venue.training import fitter as fitting
from venue.training.fitter import Fitter
from venue.training.methods import Method

TINY_DEEP = {"n_components": 4, "n_hidden": 4, "epochs": 1}
NUMBERS = [
    (method, name)
    for method, kind in METHODS.items()
    for name, value in kind().get_params().items()
    if type(value) in (int, float)
]


class Tunable(RidgeClassifier):
    grid = {"alpha": [1.0, 10.0], "tol": [1e-4, 1e-3]}  # noqa: RUF012


@pytest.fixture
def path(tmp_path):
    return vine_file(tmp_path / "v.h5", *problem(0, 120, 0.2), thirds(120))


@pytest.fixture
def fitted(monkeypatch):
    """The estimators that a run has ended with."""
    found, wrap = [], Fitter.pipeline
    monkeypatch.setattr(Fitter, "pipeline", lambda *given: found.append(given[2]) or wrap(*given))
    return found


@pytest.mark.parametrize(
    "copy", [lambda one: one, clone, lambda one: pickle.loads(pickle.dumps(one))]
)
def test_a_parameter_given_at_its_default_is_not_tuned(copy):
    for kind in METHODS.values():
        assert Method.of("m", copy(kind())).grid == kind.grid
        for name in kind.grid:
            default = {name: kind().get_params()[name]}
            for given in (kind(**default), kind().set_params(**default)):
                assert set(Method.of("m", copy(given)).grid) == set(kind.grid) - {name}


def test_subclasses_and_assignment_give_parameters_too():
    class Mine(Ridge):
        def __init__(self, penalty=2.0, prior_weight=1.0):
            super().__init__(penalty=penalty, prior_weight=prior_weight)

    assert list(Method.of("m", Mine()).grid) == ["penalty", "prior_weight"]
    assigned = Mine(2.0)
    assert list(Method.of("m", assigned).grid) == ["prior_weight"]
    assigned.prior_weight = 0.3
    assert Method.of("m", assigned).grid == {}


def test_a_given_seed_beats_the_runs(path, fitted):
    methods = {"zero": Ridge(random_state=0), "none": Ridge(random_state=None), "open": Ridge()}
    venue.evaluate(path, methods=methods, seed=5)
    venue.train(path, method="ridge", params={"random_state": 7}, seed=5)
    assert [one.random_state for one in fitted] == [0, None, 5, 7]


@pytest.mark.parametrize("prior", [None, [1, 2, 3, 4, 5, 6]])
def test_a_given_prior_beats_the_one_that_comes_with_the_names(path, monkeypatch, prior):
    match = fitting.name_match
    monkeypatch.setattr(fitting, "name_match", lambda *given: match(*given) | {"prior": np.ones(6)})
    assert venue.train(path, params=TINY_DEEP | {"prior": prior}).estimator.prior == prior


def test_a_model_that_was_given_no_tree_has_none_and_loads(path, tmp_path):
    model = venue.train(path, tmp_path / "model", params=TINY_DEEP | {"taxonomy": None})
    assert len(model.estimator.weights_["paths"]) == 6
    assert venue.predict(path, tmp_path / "model").equals(model.predict(path))


@pytest.mark.parametrize(
    ("method", "name", "value"),
    [
        ("ridge", "views", [10, 8]),
        ("ga-plrm", "steps", 3),
        ("deep", "classes", ["Bar", "Zoo"]),
        ("deep", "prior", [1, 2]),
    ],
)
def test_a_parameter_that_the_data_contradicts_is_refused(path, method, name, value):
    with pytest.raises(VenueError, match=f"{name}="):
        venue.train(path, method=method, params={name: value})


def test_a_foreign_classifier_keeps_what_was_set_and_gets_the_seed(path, fitted):
    nested = make_pipeline(ExtraTreesClassifier(3))
    nested.grid = {
        f"extratreesclassifier__{name}": [2, 4] for name in ("n_estimators", "max_depth")
    }
    methods = {"set": Tunable(alpha=3.0, random_state=1), "open": Tunable(), "nested": nested}
    scores = venue.evaluate(path, methods=methods, seed=5)["methods"]
    assert [list(one["parameters"][0]) for one in scores.values()] == [
        ["inner__tol"],
        ["inner__alpha", "inner__tol"],
        ["inner__extratreesclassifier__max_depth"],
    ]
    inner = [fitted[0].inner_, fitted[1].inner_, fitted[2].inner_[0]]
    assert [one.random_state for one in inner] == [1, 5, 5]
    assert methods["open"].random_state is None


@pytest.mark.parametrize(("method", "name"), NUMBERS)
def test_a_bad_number_is_refused_before_the_data_is_opened(method, name):
    for value in ("abc", -1, np.nan, np.inf, 10**30, True, [1]):
        with pytest.raises(VenueError, match=f"cannot take {name}=.* Give a"):
            venue.train("absent.h5", method=method, params={name: value})


@pytest.mark.parametrize(
    ("method", "parameter"),
    [
        ("trumann", "n_components=1e9"),
        ("trumann", "n_components=1000000000"),
        ("trumann", "max_iter=1000000000"),
        ("trumann", "groups=abc"),
        ("trumann", "group_weights=[1]"),
        ("deep", "epochs=2.5"),
        ("deep", "completion=no"),
        ("deep", "prior=[0,1]"),
        ("deep", "names=3"),
        ("svm-fusion", "fusion=max"),
        ("ridge", "taxonomy=tree.txt"),
        ("ridge", "views=abc"),
        ("ridge", "penalty"),
    ],
)
def test_the_command_refuses_a_bad_value(tmp_path, cli, method, parameter):
    options = ["-o", tmp_path / "model", "--method", method, "--param", parameter]
    assert f"cannot take {parameter.partition('=')[0]}=" in cli(
        "train", "absent.h5", *options, status=2
    )


def test_bad_instances_are_refused():
    with pytest.raises(VenueError, match="n_components='8'"):
        Trumann(n_components="8").fit(*problem())
    for message, estimator in (("'alpha'", Tunable(alpha=-1)), ("classifier", object())):
        with pytest.raises(VenueError, match=message):
            venue.evaluate("absent.h5", methods={"mine": estimator})
