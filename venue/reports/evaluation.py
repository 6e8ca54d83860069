"""The folder that `venue evaluate` writes."""

import json
from pathlib import Path
from typing import Any

from venue.evaluation.results import Evaluation
from venue.files import replacing, write_text
from venue.reports import tables
from venue.reports.pages import data_url, write_page


def write_report(
    evaluation: Evaluation, summary: dict[str, Any], folder: Path, published: bool = False
) -> None:
    """Write `metrics.json`, `tables.md`, `tables.tex`, the plots and `report.html`."""
    from venue.reports.plots import PLOTS, draw_all

    write_text(
        folder / "metrics.json", json.dumps(summary, indent=2, ensure_ascii=False, default=repr)
    )
    shown = [
        tables.main_table(summary, published),
        tables.detail_table(summary),
        *tables.ablation_tables(summary, published),
    ]
    write_text(folder / "tables.md", "\n".join(map(tables.markdown, shown)))
    write_text(folder / "tables.tex", "\n".join(map(tables.latex, shown)))
    images = draw_all(evaluation)
    for name in PLOTS:
        path = folder / "plots" / f"{name}.png"
        if name in images:
            with replacing(path) as temporary:
                temporary.write_bytes(images[name])
        else:
            path.unlink(missing_ok=True)  # an earlier run's
    write_page(
        folder / "report.html",
        "report.html",
        summary=summary,
        notes=tables.notes(summary),
        tables=shown,
        classes=tables.class_table(summary),
        images={name: data_url(image, "png") for name, image in images.items()},
    )
