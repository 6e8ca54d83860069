"""Self-contained HTML pages."""

import base64
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from venue.files import PathLike, write_text


@cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
    )


def data_url(image: bytes, kind: str = "jpeg") -> str:
    """An image as a URL that holds it."""
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}" if image else ""


def write_page(path: PathLike, template: str, **values: Any) -> None:
    """Fill a template. Every value is escaped."""
    write_text(path, _environment().get_template(template).render(**values))
