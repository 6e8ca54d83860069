"""`search` and `explain`."""

import math
import re
import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

import venue
from venue.cli.options import Data, Labels, Model, OwnMethod

Concepts = Annotated[
    str | None, Option(metavar="A=W,B=W", help="Weighted concepts, in place of those found.")
]
OwnConcepts = Annotated[
    Path | None,
    Option("--add-concepts", metavar="FILE", help="More concepts for the bank, one a line."),
]
Ocr = Annotated[bool, Option("--ocr", help="Also match on-screen text.")]
PRINTED_RESULTS, WRITTEN_RESULTS = 20, 1000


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
    method: OwnMethod = None,
    split: Annotated[str | None, Option(help="Only the items of this split.")] = None,
    concepts: Concepts = None,
    add_concepts: OwnConcepts = None,
    ocr: Ocr = False,
    topic: Annotated[str, Option(help="The topic's id in a TREC run.")] = "1",
    **options: Any,
) -> None:
    """Rank items for a category or a free-text event."""
    from venue.cli import console

    weighted = _parse_concepts(concepts)
    top_k = top_k or (WRITTEN_RESULTS if output else PRINTED_RESULTS)
    with console.reporting():
        from venue.api.search import Scope, run_search
        from venue.extraction.settings import Settings

        scope, settings = (
            Scope.of(model, method, split, add_concepts or (), ocr),
            Settings(**options),
        )
        table, index = run_search(query, data, scope, settings, top_k, weighted, output, topic)
        found = index.concepts(query, weighted)
    if found:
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
    method: OwnMethod = None,
    query: Annotated[
        str | None, Option(help="Explain this query's score, not a prediction.")
    ] = None,
    labels: Labels = None,
    caption: Annotated[str | None, Option(help="The file's caption.")] = None,
    concepts: Concepts = None,
    add_concepts: OwnConcepts = None,
    ocr: Ocr = False,
    cut: Annotated[bool, Option("--cut", help="Also write the key shots as video files.")] = False,
    **options: Any,
) -> None:
    """Show the evidence for a prediction or a query."""
    from venue.cli import console

    weighted = _parse_concepts(concepts)
    with console.reporting():
        found = venue.explain(
            file,
            output,
            model=model,
            method=method,
            query=query,
            labels=labels,
            caption=caption,
            concepts=weighted,
            add_concepts=add_concepts or (),
            ocr=ocr,
            cut=cut,
            **options,
        )
    shares = ", ".join(f"{name} {share:.0%}" for name, share in found.modalities.items())
    console.say(f"{found.answer} ({shares})")
    for shot in found.key_shots:
        console.say(f"  {shot['start']:.1f} to {shot['end']:.1f} s: {shot['concept']}")
    console.say(f"The page is {output / 'index.html'}.")
