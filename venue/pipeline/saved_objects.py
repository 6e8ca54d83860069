"""Objects in a user's method that JSON and arrays cannot hold, such as a fitted forest.

They are saved by skops, which lists every type in a file before it builds any. Beside the types
that skops trusts, only classes that are already loaded are built, and of those only estimators
and the classes of the plug-in's own packages. skops takes seconds to import, so it is imported
only for a model that needs it.
"""

import io
import json
import sys
import zipfile
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from venue.common import plugins
from venue.common.errors import VenueError
from venue.pipeline import state

_MARK = "$skops"
_SCHEMA = "schema.json"


class UntrustedTypesError(Exception):
    """A saved object holds types that may not be built."""

    def __init__(self, names: list[str]) -> None:
        super().__init__(", ".join(names))


def encode(value: Any, plugin: type, place: str) -> Any:
    """A form of `value` that `state.pack` takes, and that `decode` will accept."""
    if state.is_plain(value):
        return value
    import skops.io

    advice = "Keep only arrays, lists, dictionaries, numbers and scikit-learn estimators in it."
    try:
        archive = skops.io.dumps(value)
        _trusted_types(archive, plugin)
    except UntrustedTypesError as error:
        raise VenueError(f"{place} cannot be saved, since it holds {error}. {advice}") from None
    except Exception as error:  # the user's objects can raise anything when asked for their state
        raise VenueError(f"{place} cannot be saved: {error!r}. {advice}") from error
    return {_MARK: np.frombuffer(archive, np.uint8)}


def decode(value: Any, plugin: type | None) -> Any:
    """The inverse of `encode`. With no `plugin`, only the types that skops trusts are built."""
    if not (isinstance(value, dict) and _MARK in value):
        return value
    import skops.io

    archive = value[_MARK].tobytes()
    if plugin is not None and plugin.__module__ != "__main__":
        archive = _moved_from_script(archive, plugin.__module__)
    return skops.io.loads(archive, trusted=_trusted_types(archive, plugin))


def _moved_from_script(archive: bytes, module: str) -> bytes:
    """Point the classes of a training script at the plug-in's module, where that has them."""

    def move(node: dict[str, Any]) -> dict[str, Any]:
        is_of_script = node.get("__module__") == "__main__"
        if is_of_script and plugins.loaded_class(f"{module}:{node['__class__']}"):
            return node | {"__module__": module}
        return node

    moved = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(archive)) as source:
        schema = source.read(_SCHEMA)
        if b'"__main__"' not in schema:
            return archive
        with zipfile.ZipFile(moved, "w") as target:
            target.writestr(_SCHEMA, json.dumps(json.loads(schema, object_hook=move)))
            for name in set(source.namelist()) - {_SCHEMA}:
                target.writestr(name, source.read(name))
    return moved.getvalue()


def _trusted_types(archive: bytes, plugin: type | None) -> list[str]:
    """The types in an archive that skops does not trust by itself. All must be the plug-in's."""
    import skops.io

    names = skops.io.get_untrusted_types(data=archive)
    if refused := [name for name in names if plugin is None or not _belongs_to(plugin, name)]:
        raise UntrustedTypesError(refused)
    return names


def _belongs_to(plugin: type, dotted_name: str) -> bool:
    module, _, name = dotted_name.rpartition(".")
    kind = plugins.loaded_class(f"{module}:{name}")
    if kind is None:
        return False
    # By where a class was defined, so that what the plug-in merely imports does not count.
    packages = {_package_of(base) for base in plugin.__mro__} - sys.stdlib_module_names - {"venue"}
    return issubclass(kind, BaseEstimator) or _package_of(kind) in packages


def _package_of(kind: type) -> str:
    package, _, _ = kind.__module__.partition(".")
    return package
