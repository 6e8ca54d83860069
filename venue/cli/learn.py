"""`extract`, `train`, `predict`, `evaluate` and `run`."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

from venue.cli.options import Data, Labels, Model, Shots, TreeGroups, TreeWeights
from venue.errors import VenueError

Method = Annotated[str, Option(help="deep, trumann, ridge, svm-fusion, … (see docs/choosing.md).")]
MAX_PRINTED_ROWS = 1000


def check_output(
    output: Path | None, endings: tuple[str, ...], data: list[str], options: Any, *others: object
) -> None:
    """Refuse, before any work, a file of another kind, or one that may not be written."""
    if output is None:
        return
    if output.suffix.lower() not in endings or output.is_dir():
        raise VenueError(f"{output}: give a file whose name ends in one of {', '.join(endings)}.")
    from venue.outputs import check_outputs
    from venue.sources import Settings, input_files

    check_outputs([output], input_files(data, Settings(**options), *others))


def extract(
    data: Data,
    output: Annotated[str, Option("--output", "-o", help="The store: a folder or an fsspec URL.")],
    model: Annotated[
        Path | None, Option(help="Write this model's views as a Vine .h5 file.")
    ] = None,
    frames: Annotated[
        bool, Option(help="Keep each frame's features, for search and evidence.")
    ] = True,
    shard: Annotated[str, Option(metavar="I/N", help="Do part I of N, counted from 0.")] = "0/1",
    **options: Any,
) -> None:
    """Extract frozen features into a store. A rerun resumes."""
    import venue
    from venue.cli import console

    if not (parts := re.fullmatch(r"(\d+)/(\d+)", shard)):
        raise BadParameter("write it as I/N, such as 0/8.", param_hint="--shard")
    with console.reporting():
        if model is None:
            dataset = venue.extract(data, output, frames, (int(parts[1]), int(parts[2])), **options)
        else:
            check_output(Path(output), (".h5", ".hdf5"), data, options)
            dataset = venue.load(model).export_features(data, output, **options)
    console.say(f"{output}: {len(dataset.items) - dataset.failed.sum():,} items.")
    console.finish(console.report_errors(dataset.items["id"], dataset.errors))


def train(
    data: Data,
    output: Annotated[Path, Option("--output", "-o", help="The folder for the model.")],
    method: Method = "deep",
    labels: Labels = None,
    shots: Shots = None,
    param: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Fix one of the method's parameters.")
    ] = None,
    tune: Annotated[bool, Option(help="Search the method's grid.")] = True,
    tree_groups: TreeGroups = None,
    tree_weights: TreeWeights = None,
    **options: Any,
) -> None:
    """Train a model on `train`, and tune it on `valid`."""
    import venue
    from venue.cli import console

    options |= {
        "labels": labels,
        "shots": shots,
        "tree_groups": tree_groups,
        "tree_weights": tree_weights,
    }
    with console.reporting():
        model = venue.train(
            data, output, method, params=dict(map(_parameter, param or [])), tune=tune, **options
        )
    counts = model.estimator.counts_
    console.say(
        f"{output}: {method}, trained on {counts.sum():,} items for {len(counts)} categories, "
        f"from {', '.join(model.featurizer.encoders)}."
    )
    console.finish(model.n_errors)


def _parameter(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    try:
        return name, json.loads(value.lower())
    except ValueError:
        return name, value


def predict(
    data: Data,
    model: Model = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help=".csv, .tsv, .jsonl, .parquet, or an .html page for review."),
    ] = None,
    labels: Labels = None,
    split: Annotated[str | None, Option(help="Only the items of this split.")] = None,
    top_k: Annotated[int, Option(min=1, help="How many labels to give each item.")] = 3,
    min_confidence: Annotated[
        float, Option(help="The mass that confident_label must reach.")
    ] = 0.8,
    **options: Any,
) -> None:
    """Give each item a category. Without --model, this is zero-shot."""
    from venue.cli import console

    with console.reporting():
        from venue.datasets.tables import ENDINGS, write_table

        check_output(output, (*ENDINGS, ".html"), data, options, labels)
        from venue.prediction import run_prediction
        from venue.reports import review
        from venue.sources import Settings

        is_page = output is not None and output.suffix.lower() == ".html"
        check = review.check_size if is_page else None
        table, pipeline, items, positions = run_prediction(
            data, model, labels, split, (top_k, min_confidence), Settings(**options), check
        )
        if output and is_page:
            review.write_predictions(
                output, table, items, pipeline.taxonomy, pipeline.nodes.tolist(), positions
            )
        elif output:
            write_table(table, output)
    if output:
        console.say(f"{output}: {len(table):,} predictions.")
    else:
        shown = table.head(MAX_PRINTED_ROWS).fillna({"confidence": 0})
        runners_up = shown[[f"label_{n}" for n in range(2, min(top_k, len(pipeline.nodes)) + 1)]]
        rows = [
            (
                row.id,
                row.label,
                f"{row.confidence:.2f}" if row.label else "",
                row.confident_label,
                ", ".join(filter(None, others)),
            )
            for row, others in zip(shown.itertuples(), runners_up.to_numpy())
        ]
        header = ["id", "label", "confidence", "confident label", "runners-up"][: 4 + (top_k > 1)]
        console.show_table(header, [row[: len(header)] for row in rows])
        if len(table) > len(shown):
            console.say(
                f"{len(table) - len(shown):,} more rows are not shown. Write them all with -o FILE."
            )
    console.finish(console.report_errors(table["id"], table["error"]))


def evaluate(
    data: Data,
    output: Annotated[
        Path, Option("--output", "-o", help="The folder for metrics, tables and the report.")
    ],
    methods: Annotated[
        str | None, Option(metavar="A,B", help="Names, all, or module:Class for your own.")
    ] = None,
    model: Model = None,
    labels: Annotated[
        str | None, Option(metavar="SET", help="Score zero-shot over this label set.")
    ] = None,
    folds: Annotated[
        int | None, Option(help="Cross-validate, whatever split the data has.")
    ] = None,
    shots: Shots = None,
    ablate: Annotated[
        str,
        Option(metavar="A,B", help="modalities, completion, tree, sensitivity, grouping or all."),
    ] = "",
    published: Annotated[
        bool, Option("--published", help="Show the paper's VENUE-188 figures beside.")
    ] = False,
    tree_groups: TreeGroups = None,
    tree_weights: TreeWeights = None,
    **options: Any,
) -> None:
    """Compare methods on one protocol, or score a model."""
    import venue
    from venue.cli import console

    options |= {
        "model": model,
        "labels": labels,
        "folds": folds,
        "shots": shots,
        "published": published,
    }
    options |= {"tree_groups": tree_groups, "tree_weights": tree_weights}
    with console.reporting():
        summary = venue.evaluate(
            data, output, methods, ablate=ablate.replace(",", " ").split(), **options
        )
    console.show_scores(summary, published)
    console.say(f"\nThe report is {output / 'report.html'}.")
    console.finish(summary["protocol"]["n_errors"])


def run(
    data: Data,
    output: Annotated[Path, Option("--output", "-o", help="The folder for everything.")] = Path(
        "runs"
    ),
    method: Method = "deep",
    **options: Any,
) -> None:
    """Extract, split, train, compare and export, in one go."""
    from venue.cli import console
    from venue.comparison import run_all

    with console.reporting():
        summary = run_all(data, output, method, **options)
    written = ["predictions.csv", "model"]
    if summary["methods"]:
        console.show_scores(summary)
        written.append("report.html")
    console.say(f"\nWrote {', '.join(str(output / name) for name in written)}.")
    console.finish(summary["protocol"]["n_errors"])
