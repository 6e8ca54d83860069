import numpy as np
import pytest

from tests.generated import VIEWS, problem
from tests.models.test_estimators import small
from venue import VenueError
from venue.models import METHODS, Deep, Ridge

HUGE = [(3e38, 1), (1e30, 1), (-1e13, 1), (3e38, -3e38), (np.inf, -np.inf), (1e30, np.nan)]


def spoiled(x, values):
    x = x.copy()
    x[-1, 2:4] = values
    return x


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_huge_feature_is_refused_wherever_it_is(name, dtype):
    x, y = problem(0, 60, 0.2)
    x = x.astype(dtype)
    model = small(name, views=VIEWS).fit(x, y)
    for values in HUGE:
        bad = spoiled(x, values)
        with pytest.raises(VenueError, match='view "visual"'):
            small(name, views=VIEWS).fit(bad, y)
        with pytest.raises(VenueError, match='view "visual"'):
            model.predict(bad)
    with pytest.raises(VenueError, match=r"size 1e\+30"):
        small(name, views=VIEWS).fit(x, y, spoiled(x, (1e30, np.nan)), y)


@pytest.mark.parametrize("name", METHODS)
def test_features_at_the_limit_give_finite_answers(name):
    x, y = problem(0, 60, 0.2)
    x = x.astype("f4")
    large = spoiled(x, (1e12, -1e12))
    for train in (x, large):
        assert np.isfinite(small(name, views=VIEWS).fit(train, y).predict_proba(large)).all()


def test_a_huge_unlabelled_row_is_refused():
    x, y = problem()
    deep = Deep(views=VIEWS, names={"visual": np.eye(6, 9)}, epochs=1)
    for model in (deep, METHODS["regmvmt"](views=VIEWS)):
        with pytest.raises(VenueError, match="limit is 1e"):
            model.fit(x, y, X_unlabelled=spoiled(x, (1e30, 1)))


def test_a_fit_that_breaks_down_gives_no_model(monkeypatch):
    x, y = problem()
    with pytest.raises(VenueError, match="not finite"):
        Deep(learning_rate=1e12, epochs=3).fit(x, y)
    with pytest.raises(VenueError, match="singular"):
        Ridge(penalty=1e-300).fit(np.hstack([x] * 3), y)
    monkeypatch.setattr(Ridge, "_solve", lambda self, stats, problem: stats.cross / 0)
    with pytest.raises(VenueError, match="coef_ is not finite"):
        Ridge().fit(x, y)
