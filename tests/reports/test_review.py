"""The review page, in headless Chromium."""

import numpy as np
import pandas as pd

import venue
from venue.datasets.features import ArrayDataset
from venue.datasets.items import from_files, read_manifest
from venue.reports.review import write_predictions
from venue.taxonomy import foursquare

MARKUP = '=</script><img src=x onerror="window.hacked=1"> "quoted", <b>bold</b>'


def test_corrections_come_back_as_a_manifest_that_trains(tmp_path, clips, modern, cli, page):
    pd.DataFrame({"path": clips[:6], "caption": MARKUP}).to_csv(tmp_path / "m.csv", index=False)
    (tmp_path / "labels.txt").write_text("Beach\nBar\nCafé\nWizard Tower")
    options = [f"--{name}={folder}" for name, folder in modern.items()]
    cli(
        "predict",
        tmp_path / "m.csv",
        "--labels",
        tmp_path / "labels.txt",
        "-o",
        tmp_path / "review.html",
        *options,
    )
    page.goto((tmp_path / "review.html").as_uri())
    cards = page.locator(".card")
    sureness = [int(text[:-1]) for text in page.locator(".figure").all_inner_texts()]
    assert sureness == sorted(sureness)
    assert page.locator(".caption").all_inner_texts() == [MARKUP] * 6
    assert page.evaluate("[window.hacked, document.querySelector('.card img').naturalWidth]") == [
        None,
        96,
    ]

    predicted = cards.nth(0).locator(".label").inner_text()
    cards.nth(0).locator("button").first.click()
    for number, typed in ((1, "cafe"), (2, "no such place"), (3, "Bar")):
        cards.nth(number).locator("input").fill(typed)
        cards.nth(number).locator("input").press("Enter")
    cards.nth(3).locator(".remove").click()
    cards.nth(4).locator("input").fill("Bar")  # typed, but not confirmed
    page.reload()
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(tmp_path / "downloads/labels.csv")

    items = read_manifest(tmp_path / "downloads/labels.csv")
    labels = items.set_index("id")["label"][page.locator(".id").all_inner_texts()]
    assert labels.tolist() == [predicted, "Café", "", "", "", ""]
    assert set(items["caption"]) == {MARKUP}
    assert '"=' not in (tmp_path / "downloads/labels.csv").read_text()
    model = venue.train(tmp_path / "downloads/labels.csv", **modern)
    assert set(model.estimator.classes_) == {"Beach", "Bar", "Café", "Wizard Tower", predicted}


def test_ten_thousand_items_are_paged_and_filtered_by_the_tree(tmp_path, page):
    tree = foursquare()
    nodes = [tree.resolve(name) for name in ("Bar", "Pub", "Beach", "Lounge")] * 2500
    table = pd.DataFrame(
        {"label": [tree.names[n] for n in nodes], "category_path": [tree.paths[n] for n in nodes]}
    )
    items = from_files([""] * 10_000, list(map(str, range(10_000))))
    dataset = ArrayDataset("items", items, tree, {}, {})
    write_predictions(
        tmp_path / "p.html",
        table.assign(confidence=0.5, error=""),
        dataset,
        tree,
        nodes[:4],
        np.arange(10_000),
    )
    page.goto((tmp_path / "p.html").as_uri())
    assert page.locator(".card").count() == 60
    page.select_option("#filter", "Nightlife Spot > Bar")
    page.click("#next")
    assert page.inner_text("#position") == "61–120 of 5000"
    assert set(page.locator(".label").all_inner_texts()) == {"Bar", "Pub"}


def test_search_results_get_the_same_page(tmp_path, modern_store, cli, page):
    cli("search", "<b>sand</b>", modern_store, "--top-k", 4, "-o", tmp_path / "s.html")
    page.goto((tmp_path / "s.html").as_uri())
    assert page.inner_text("h1") == "Search: <b>sand</b>"
    assert [text[:2] for text in page.locator(".figure").all_inner_texts()] == [
        "#1",
        "#2",
        "#3",
        "#4",
    ]
    assert page.locator(".card img").count() == 4
