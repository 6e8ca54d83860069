"""Digests of a user's encoder that are the same in every process.

A class's name says too little: two notebooks may each have a `__main__:Mine`, and an edit keeps
the name. So a class is described by its code and by the values that the code reads. A pickle would
not do, since its bytes change with a file's place, its line numbers and the order of a set.
"""

import ast
import dis
import hashlib
import inspect
import linecache
import site
import sys
import sysconfig
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from venue.common.files import fingerprint
from venue.encoders.base import Encoder
from venue.encoders.weights import remembered_digest

_LIBRARY_FOLDERS = (
    sysconfig.get_path("stdlib"),
    site.getusersitepackages(),
    *site.getsitepackages(),
    str(Path(__file__).parents[1]),
)
_SCALARS = (type(None), type(...), bool, int, float, complex, str)
_METHODS = (FunctionType, classmethod, staticmethod)
_PICKLE_PROTOCOL = 4

# A container that was empty when it was first met is a cache or a log, which use will fill.
# Each is held, so that its id is never another's.
_first_empty: dict[int, object] = {}


def code_digest(kind: type[Encoder]) -> str:
    """A digest of what a class does. Comments, layout and the module's name are no part of it."""
    if kind.code_version:
        return fingerprint([kind.__name__, kind.name, kind.code_version])
    return fingerprint(_Describer(kind).describe(kind))


def settings_digest(encoder: Encoder) -> str:
    """A digest of an instance's attributes, and of its source unless it pins that by a revision."""
    describer = _Describer(type(encoder))
    attributes = describer.attributes(vars(encoder))
    return fingerprint([attributes, "" if encoder.revision else _content(encoder.source)])


def _content(source: str) -> Any:
    """The digests of a file or a folder; any other source stands for itself."""
    path = Path(source)
    if source and path.is_file():
        return remembered_digest(path)
    if path.is_absolute() and path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
        return [(file.relative_to(path).as_posix(), remembered_digest(file)) for file in files]
    return source


class _Describer:
    """Turns values into what JSON can hold. It follows the user's code, and names a library's."""

    def __init__(self, kind: type[Encoder]) -> None:
        self.package = kind.__module__.partition(".")[0]
        self.unrecorded = {*Encoder.unrecorded, *kind.unrecorded}
        self.open: set[int] = set()
        """The values that are being described, since one may lead back to itself."""
        self.described: dict[int, tuple[object, str]] = {}

    def describe(self, value: Any) -> str:
        if type(value) in _SCALARS:
            return repr(value)
        if id(value) in self.open:
            return "itself"
        if id(value) not in self.described:
            self.open.add(id(value))
            self.described[id(value)] = value, fingerprint(self._parts(value))
            self.open.remove(id(value))
        return self.described[id(value)][1]

    def attributes(self, namespace: Any) -> dict[str, str]:
        """The named values of a class or an instance, less Python's own records of it."""
        return {
            name: self.describe(value)
            for name, value in sorted(namespace.items())
            if name not in self.unrecorded
            and (isinstance(value, FunctionType) or not name.startswith(("__", "_abc_")))
        }

    def _parts(self, value: Any) -> Any:
        if isinstance(value, list | dict | set) and (not value or id(value) in _first_empty):
            _first_empty[id(value)] = value
            return "empty"
        if isinstance(value, dict):
            return [(self.describe(key), self.describe(part)) for key, part in value.items()]
        if isinstance(value, list | tuple):
            return [self.describe(part) for part in value]
        if isinstance(value, set | frozenset):
            return sorted(self.describe(part) for part in value)
        if isinstance(value, bytes):
            return hashlib.sha256(value).hexdigest()
        if isinstance(value, np.ndarray | np.generic):
            content = value.tolist() if value.dtype.hasobject else value.tobytes()
            return [str(value.dtype), value.shape, self._parts(content)]
        if "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
            return self._parts(value.detach().cpu().float().numpy())
        if isinstance(value, ModuleType):
            return value.__name__
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, property):
            return self.describe(value.fget)
        if isinstance(value, cached_property):
            return self.describe(value.func)
        if inspect.ismethod(value):
            return self._parts((value.__func__, value.__self__))
        if callable(wrapped := inspect.getattr_static(value, "__wrapped__", None)):
            return self.describe(wrapped)  # under `functools.cache`, or the like
        if isinstance(value, staticmethod | classmethod):
            return self.describe(value.__func__)
        return self._object(value)

    def _is_users(self, module: str) -> bool:
        if module.partition(".")[0] == self.package != "venue":
            return True
        file = getattr(sys.modules.get(module), "__file__", None)
        if file is None:  # a notebook, unless it is built into Python
            return module not in sys.stdlib_module_names
        return not any(Path(file).is_relative_to(folder) for folder in _LIBRARY_FOLDERS)

    def _class(self, kind: type) -> Any:
        if not self._is_users(kind.__module__):
            return _library_name(kind)
        lazy = _filled_lazily(kind)
        namespace = {name: value for name, value in vars(kind).items() if name not in lazy}
        return [kind.__name__, self._parts(kind.__bases__), self.attributes(namespace)]

    def _function(self, function: FunctionType) -> Any:
        if not self._is_users(function.__globals__.get("__name__", "")):
            wrapped = getattr(function, "__wrapped__", None)  # a library's decorator
            return self.describe(wrapped) if wrapped else _library_name(function)
        code = function.__code__
        defaults = self._parts((function.__defaults__, function.__kwdefaults__))
        return [_source(code) or _bytecode(code), defaults, self._values_read(function)]

    def _values_read(self, function: FunctionType) -> dict[str, str]:
        """What a function takes from around it. A name that it assigns to is its own state."""
        steps = _steps(function)
        read = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
        assigned = {step.argval for step in steps if step.opname == "STORE_GLOBAL"}
        values = {name: function.__globals__.get(name) for name in read - assigned}
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
            try:
                values[name] = cell.cell_contents
            except ValueError:  # it has not been assigned yet
                continue
        mentioned = {name for code in _nested(function.__code__) for name in code.co_names}
        for name, value in list(values.items()):
            if isinstance(value, ModuleType) and self._is_users(value.__name__):
                members = mentioned & vars(value).keys()
                values |= {f"{name}.{member}": vars(value)[member] for member in members}
        names = sorted(values.keys() - self.unrecorded)
        return {name: self.describe(values[name]) for name in names}

    def _object(self, value: object) -> Any:
        """Any other object, by what would be pickled of it."""
        try:
            reduced = value.__reduce_ex__(_PICKLE_PROTOCOL)
        except Exception:  # a lock, an open file or a session: only its type can be known
            return self.describe(type(value))
        if isinstance(reduced, str):
            return reduced
        return self._parts([tuple(one) if isinstance(one, Iterator) else one for one in reduced])


def _library_name(thing: type | FunctionType) -> str:
    """Without the inner modules, between which a library's releases move things."""
    return f"{str(thing.__module__).partition('.')[0]}:{thing.__qualname__}"


def _filled_lazily(kind: type) -> set[str]:
    """The attributes that one method both reads and assigns on the class, as a cache is filled.

    One that is only assigned may be a setting, and one on `self` leaves the class as it was.
    """
    class_names = {"cls", "__class__", *(base.__name__ for base in kind.__mro__)}

    def gives_class(step: dis.Instruction) -> bool:
        # Since Python 3.13 one step may load two names. The call is `type(self)`.
        name = step.argval[-1] if isinstance(step.argval, tuple) else step.argval
        return name in class_names or step.opname == "CALL"

    lazy: set[str] = set()
    for member in (member for base in kind.__mro__ for member in vars(base).values()):
        method = inspect.unwrap(member) if type(member) in _METHODS else None
        steps = _steps(method) if isinstance(method, FunctionType) else []
        read = {step.argval for step in steps if step.opname in ("LOAD_ATTR", "LOAD_CONST")}
        lazy |= read & {
            step.argval
            for owner, step in pairwise(steps)
            if step.opname == "STORE_ATTR" and gives_class(owner)
        }
    return lazy


def _steps(function: FunctionType) -> list[dis.Instruction]:
    return [step for code in _nested(function.__code__) for step in dis.get_instructions(code)]


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _source(code: CodeType) -> str:
    """A function's text in a standard layout, which outlasts a change of Python's version.

    It is blank where the text is not kept, or its file has been edited since it was imported.
    """
    linecache.checkcache(code.co_filename)
    text = "".join(linecache.getlines(code.co_filename))
    try:
        definitions, compiled = _parsed(text)
    except SyntaxError:
        return ""
    if Path(code.co_filename).is_file() and code not in compiled:
        return ""
    found = definitions.get((code.co_name, code.co_firstlineno), [])
    return ast.unparse(found[0]) if len(found) == 1 else ""


@lru_cache(32)
def _parsed(text: str) -> tuple[dict[tuple[str, int], list[ast.AST]], set[CodeType]]:
    """A file's functions, less docstrings, by name and first line; and the code it compiles to."""
    tree = ast.parse(text)
    compiled = set(_nested(compile(tree, "<digest>", "exec", dont_inherit=True)))
    definitions: dict[tuple[str, int], list[ast.AST]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Lambda):
            definitions.setdefault(("<lambda>", node.lineno), []).append(node)
        elif isinstance(node, ast.FunctionDef):
            first_line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            definitions.setdefault((node.name, first_line), []).append(node)
            if ast.get_docstring(node) is not None:
                node.body = node.body[1:]
    return definitions, compiled


def _bytecode(code: CodeType) -> list[Any]:
    def constant(value: object) -> Any:
        if isinstance(value, CodeType):
            return _bytecode(value)
        return sorted(map(repr, value)) if isinstance(value, frozenset) else repr(value)

    return [code.co_code.hex(), code.co_names, [constant(value) for value in code.co_consts]]
