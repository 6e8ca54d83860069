"""`search` and `explain`."""

import math
import re
import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from venue.cli.learn import check_output
from venue.cli.options import Data, Labels, Model

Concepts = Annotated[
    str | None, Option(metavar="A=W,B=W", help="Weighted concepts, in place of those found.")
]
OwnConcepts = Annotated[
    Path | None,
    Option("--add-concepts", metavar="FILE", help="More concepts for the bank, one a line."),
]
Ocr = Annotated[bool, Option("--ocr", help="Also match on-screen text.")]
TREC_ENDINGS = (".trec", ".run")


def _parse_concepts(text: str | None) -> dict[str, float] | None:
    if text is None:
        return None
    if "=" not in text:
        return {name.strip(): 1.0 for name in text.split(",") if name.strip()}
    # A name may hold commas, so only a comma that follows a weight ends an entry.
    *entries, rest = re.split(r"=([^,]*),?", text)
    try:
        if rest.strip():
            raise ValueError(rest)
        return {name.strip(): float(weight) for name, weight in zip(entries[::2], entries[1::2])}
    except ValueError:
        hint = 'give each a weight, as in "bike=2,ramp=1".'
        raise BadParameter(hint, param_hint="--concepts") from None


def search(
    query: Annotated[
        str, Argument(help='A category, or an event such as "attempting a bike trick".')
    ],
    data: Data,
    output: Annotated[
        Path | None, Option("--output", "-o", help=".csv, .tsv, .jsonl, .parquet, .html or .trec.")
    ] = None,
    top_k: Annotated[
        int | None, Option(min=1, help="How many items: 20 on the terminal, 1,000 in a file.")
    ] = None,
    model: Annotated[Path | None, Option(help="Rank a category by this trained model.")] = None,
    split: Annotated[str | None, Option(help="Only the items of this split.")] = None,
    concepts: Concepts = None,
    own_concepts: OwnConcepts = None,
    ocr: Ocr = False,
    topic: Annotated[str, Option(help="The topic's id in a TREC run.")] = "1",
    **options: Any,
) -> None:
    """Rank items for a category or a free-text event."""
    from venue.cli import console

    weighted = _parse_concepts(concepts)
    with console.reporting():
        from venue.datasets.tables import ENDINGS, write_table

        check_output(output, (*ENDINGS, ".html", *TREC_ENDINGS), data, options, own_concepts)
        from venue.pipeline import load
        from venue.reports import review
        from venue.searching import classes_under, open_index, write_trec
        from venue.taxonomy import read_label_set

        pipeline = load(model) if model else None
        if pipeline:
            classes_under(pipeline, query)  # refuse an unknown category before any long work
        index = open_index(
            data, pipeline, split=split, own_concepts=own_concepts or (), ocr=ocr, **options
        )
        table = index.search(query, top_k or (1000 if output else 20), weighted)
        if output and output.suffix.lower() == ".html":
            taxonomy, classes = read_label_set(None, index.dataset.taxonomy)
            classes = pipeline.nodes.tolist() if pipeline else classes
            items, shown = index.dataset.items, index.positions[table.index]
            review.write_results(output, query, table, items, taxonomy, classes, shown)
        elif output and output.suffix.lower() in TREC_ENDINGS:
            write_trec(table, topic, output)
        elif output:
            write_table(table, output)
    if found := table.attrs.get("concepts"):
        listed = ",".join(
            f"{name.replace('=', ' ')}={weight:.2g}" for name, weight in found.items()
        )
        console.tell(f"Searched for --concepts {shlex.quote(listed)}")
    if output:
        console.say(f"{output}: {len(table):,} results.")
    else:
        rows = [
            (
                row.rank,
                row.id,
                f"{row.score:.2f}",
                "" if math.isnan(row.time) else f"{row.time:.1f}",
            )
            for row in table.itertuples()
        ]
        console.show_table(["rank", "id", "score", "time (s)"], rows)
    console.finish(console.report_errors(index.items["id"], index.dataset.errors[index.positions]))


def explain(
    file: Annotated[Path, Argument(help="One media file.")],
    output: Annotated[
        Path, Option("--output", "-o", help="The folder for index.html and evidence.json.")
    ],
    model: Model = None,
    query: Annotated[
        str | None, Option(help="Explain this query's score, not a prediction.")
    ] = None,
    labels: Labels = None,
    caption: Annotated[str | None, Option(help="The file's caption.")] = None,
    concepts: Concepts = None,
    own_concepts: OwnConcepts = None,
    ocr: Ocr = False,
    cut: Annotated[bool, Option("--cut", help="Also write the key shots as video files.")] = False,
    **options: Any,
) -> None:
    """Show the evidence for a prediction or a query."""
    import venue
    from venue.cli import console

    options |= {
        "model": model,
        "query": query,
        "labels": labels,
        "caption": caption,
        "ocr": ocr,
        "cut": cut,
    }
    options |= {"concepts": _parse_concepts(concepts), "own_concepts": own_concepts or ()}
    with console.reporting():
        found = venue.explain(file, output, **options)
    shares = ", ".join(f"{name} {share:.0%}" for name, share in found["modalities"].items())
    console.say(f"{found['answer']} ({shares})")
    for shot in found["key_shots"]:
        console.say(f"  {shot['start']:.1f} to {shot['end']:.1f} s: {shot['concept']}")
    console.say(f"The page is {output / 'index.html'}.")
