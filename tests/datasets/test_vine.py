import numpy as np
import pandas as pd
import pytest
import tables

import venue
from venue import VenueError
from venue.datasets.vine import VineFile
from venue.taxonomy import venue188

ALL = ["visual", "audio", "text"]


def pytables_file(path, **arrays):
    with tables.open_file(path, "w", filters=tables.Filters(5, "blosc")) as file:
        for name, values in arrays.items():
            file.create_earray("/", name, obj=np.asarray(values))
    return path


def features(n_items, width=812):
    return np.random.default_rng(n_items).normal(size=(n_items, width)).astype("f4")


def test_the_split_layout_keeps_ids_order_and_missing_views(tmp_path):
    train, test = features(40), features(2)
    train[1, -100:], test[0, 512:712], train[2, :100] = 0, np.nan, 0
    ids = 10**18 + np.arange(42)
    arrays = {"X_train": train, "y_train": np.arange(40), "id_train": ids[:40]}
    arrays |= {"X_test": test, "y_test": [[3.0], [187.0]], "id_test": ids[40:].astype("S")}
    dataset = VineFile(pytables_file(tmp_path / "v.h5", **arrays))
    assert dataset.items["id"].tolist() == list(map(str, ids))
    assert dataset.items["label"].iloc[[0, -1]].tolist() == [venue188()[0], venue188()[187]]
    expected = np.vstack([train, test])
    expected[1, -100:] = np.nan
    order = np.array([41, 1, 1, 39, 40, 2, 0])
    np.testing.assert_array_equal(dataset.rows(ALL)[order].read(), expected[order])
    np.testing.assert_array_equal(dataset.rows(["text"]).read(), expected[:, -100:])


@pytest.mark.parametrize(
    ("labels", "base", "first"), [([0, 5], None, 0), ([5, 188], None, 4), ([5, 6], 1, 4)]
)
def test_the_label_base_comes_from_the_values(tmp_path, labels, base, first):
    path = pytables_file(tmp_path / "v.h5", features=features(2), labels=labels)
    assert VineFile(path, label_base=base).items["label"][0] == venue188()[first]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"features": features(2), "labels": [5, 6]}, "--label-base"),
        ({"features": features(2), "labels": [0, 188]}, "row 1: label 188"),
        ({"features": features(2, 800), "labels": [0, 1]}, "4396 or 2348 or 812 columns"),
        ({"features": features(2), "labels": [0, 1, 2]}, "one value for each"),
        ({"features": features(2), "labels": [0, 1], "ids": [7, 7]}, 'id "7"'),
        ({"features": features(2), "labels": [0, 1], "ids": [1e18, 2e18]}, "rounded"),
        ({"other": [1]}, "expected"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, arrays, message):
    with pytest.raises(VenueError, match=message):
        VineFile(pytables_file(tmp_path / "v.h5", **arrays))


def test_exported_views_open_in_pytables_and_train_again(
    tmp_path, demo, demo_store, demo_model, cli
):
    cli("extract", demo_store, "--model", demo_model, "-o", tmp_path / "out.h5")
    manifest = pd.read_csv(demo, dtype=str)
    with tables.open_file(tmp_path / "out.h5") as file:
        assert file.root.features.shape == (108, 653 + 200 + 100)
        assert [venue188()[number] for number in file.root.labels[:]] == manifest["label"].tolist()
        assert (~file.root.features[:, -100:].any(axis=1) == manifest["caption"].isna()).all()
    table = venue.train(tmp_path / "out.h5", method="ridge").predict(tmp_path / "out.h5")
    assert table["id"].tolist() == manifest["id"].tolist()
    # Rows that were trained on are told apart by any features, even those of other items.
    held_out = venue.evaluate(tmp_path / "out.h5", methods="ridge", folds=3)["methods"]["ridge"]
    assert held_out["micro_f1"] > 0.5
