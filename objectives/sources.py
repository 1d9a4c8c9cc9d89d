"""Fingerprints of a user's own code, with all that it closes over or is configured with."""

import ast
import functools
import hashlib
import inspect
import os
import re
import site
import sys
import sysconfig
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import suppress
from enum import Enum, auto
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

LIBRARY_FOLDERS = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    *(entry for entry in [*sys.path, *site.getsitepackages()] if entry.endswith("-packages")),
    *(str(Path(__file__).parents[1] / name) for name in ("algorithms", "objectives", "storage", "studies")),
    "<frozen",
)
"""A file whose path starts otherwise is the user's own."""

_TEMPORARY = re.compile(re.escape(os.path.join(tempfile.gettempdir(), "")) + r"tmp[a-z0-9_]{8}\b")  # noqa: PTH118
_MAX_TEXTS = 1000
_VARIABLE_DIGEST_LENGTH = 12
_MUTATORS = {"add", "append", "clear", "extend", "insert", "pop", "remove", "setdefault", "update"}
_MUTATORS |= {"fit", "partial_fit", "set_params"}
_DATA_GETTERS = {
    "xgboost": ("get_data", "get_label", "get_weight"),
    "catboost": ("get_features", "get_label"),
}
_DATA_ATTRIBUTES = ("dataset", "tensors", "indices", "batch_size", "label")
"""Of PyTorch's loaders and LightGBM's data sets."""
_first_seen: dict[int, tuple[Any, str]] = {}
"""By id, each object that a user's code changes as it runs, with its fingerprint before that."""
_left_by_a_search: dict[int, str] = {}
"""The fingerprints of those objects when a search ended. A change since then is not the objective's."""
_contents: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
"""What each object of a library held when it was first seen. Training may empty or refit it."""


class _Change(Enum):
    """What code does to a variable: it gives the name a new object, or changes the object in place."""

    ASSIGNED = auto()
    ALTERED = auto()


def fingerprint(thing: Any) -> str:
    """A digest of a function, partial, class, object or estimator that changes when its meaning may.

    The user's own code counts, without comments and docstrings, and so do its defaults, its attributes
    and the variables, data and functions that it refers to. A library's code counts by name. What the code
    itself changes as it runs, such as a counter or a log, does not count. The digest is the same in every
    process, and in every version of Python if the source can be read.
    """
    return Inspection(thing).digest


def note_end_of_search() -> None:
    """Remember the fingerprint of each object that the user's code changes, as the search has left it.

    Lists and sets are left out: they are logs, to which a user may add by calling the objective.
    """
    for key, (value, _) in list(_first_seen.items()):
        if not isinstance(value, list | set):
            _left_by_a_search[key] = Inspection(value).of(value)


class Inspection:
    """A walk over all that `thing` refers to. `digest` is its `fingerprint`.

    What the objects of libraries hold has a digest of its own, after a colon.
    """

    def __init__(self, thing: Any) -> None:
        self._seen: dict[int, tuple[Any, str]] = {}
        self._texts: dict[str, None] = {}
        self._folder = Path.cwd()
        self.variables: dict[str, str] = {}
        """The digests of the variables that hold data, so that a change can be named."""
        self._held: list[str] = []
        self.digest = self.of(thing)
        if self._held:
            self.digest += f":{_digest(sorted(self._held))}"

    def reaches(self, thing: Any) -> bool:
        return id(thing) in self._seen

    def files(self) -> list[Path]:
        """The files that the inspected code or its variables name."""
        paths = (self._folder / text for text in self._texts)
        return [path for path in paths if os.path.isfile(path)]  # noqa: PTH113 - This one never raises.

    def of(self, thing: Any) -> str:
        """The digest of any value. Each object is inspected once."""
        if isinstance(thing, np.generic):
            thing = thing.item()
        if isinstance(thing, str | Path):
            self._note_text(str(thing))
            if _TEMPORARY.match(str(thing)):  # It has a new name in every run.
                return _digest(_TEMPORARY.sub("", str(thing)))
        if isinstance(thing, Enum):
            return _digest(thing.name)
        if isinstance(thing, str | bytes | int | float | complex | None):
            return _digest(thing)
        if id(thing) not in self._seen:
            self._seen[id(thing)] = thing, "itself"  # Ends a cycle.
            with suppress(Exception):  # An object that cannot be inspected does not count.
                self._seen[id(thing)] = thing, _digest(self._parts(thing))
        _, digest = self._seen[id(thing)]
        return digest

    def _note_text(self, text: str) -> None:
        if len(self._texts) < _MAX_TEXTS:
            self._texts[text] = None

    def _parts(self, thing: Any) -> Any:
        """Plain values that stand for an object. Their `repr` is hashed, so even their types must stay."""
        if isinstance(thing, list | tuple):
            return [self.of(item) for item in thing]
        if isinstance(thing, Set):
            return sorted(map(self.of, thing))
        if isinstance(thing, Mapping) and thing is not os.environ:
            return sorted((self.of(key), self.of(value)) for key, value in thing.items())
        if isinstance(thing, functools.partial):
            return self._parts([thing.func, thing.args, thing.keywords])
        if isinstance(thing, MethodType):
            return self._parts([thing.__func__, thing.__self__])
        if isinstance(thing, ModuleType):
            return thing.__name__
        if isinstance(thing, FunctionType):
            if is_own(thing):
                return self._function(thing)
            if wrapped := _own_functions_within(thing):
                return self._parts(wrapped)
        if isinstance(thing, type):
            return self._class(thing) if is_own(thing) else thing.__qualname__
        if hasattr(type(thing), "get_params") and hasattr(thing, "set_params"):
            self._held += _once(thing, _what_it_has_learnt)
            return self._parts([type(thing), _settings(thing)])
        if is_own(type(thing)) or isinstance(thing, Namespace | SimpleNamespace) or _is_ours(type(thing)):
            return self.of(type(thing)), self._attributes(thing)
        return self._library_object(thing)

    def _function(self, function: FunctionType) -> Any:
        """A function's code, its defaults, and the outer variables that it uses."""
        code = function.__code__
        tree = _syntax_tree(code)
        names = _names(code)
        values = {name: function.__globals__[name] for name in names & function.__globals__.keys()}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # It has no value yet.
                values[name] = cell.cell_contents
        if tree:  # `names` has those of attributes too.
            used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
            values = {name: value for name, value in values.items() if name in used}
            values |= _imported_within(tree, function)
            for node in ast.walk(tree):
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    self._note_text(node.value)
        for name, module in list(values.items()):
            if isinstance(module, ModuleType) and is_own(module):
                values |= {f"{name}.{key}": vars(module)[key] for key in names & vars(module).keys()}
        defaults = self.of([function.__defaults__, function.__kwdefaults__])
        body = _plain_tree(tree) if tree else _bytecode(code)
        return body, defaults, self._variables(values, [tree], "")

    def _class(self, kind: type) -> Any:
        """A class's name, its bases, and the members that the user wrote."""
        members = {}
        for name, member in vars(kind).items():
            value = _unwrapped(member)
            if _is_users_member(name, value):
                members[name] = value
        return kind.__name__, self.of(kind.__bases__), self._variables(members, _methods(kind), "self.")

    def _attributes(self, thing: Any) -> Any:
        """An object's attributes, but for the values of cached properties."""
        state: Any = object.__getstate__(thing) or {}
        if isinstance(state, tuple):  # The object has slots.
            attributes, slots = state
            state = {**(attributes or {}), **slots}
        settings = {
            name: value
            for name, value in state.items()
            if not isinstance(getattr(type(thing), name, None), functools.cached_property)
        }
        return self._variables(settings, _methods(type(thing)), "self.")

    def _variables(self, values: dict[str, Any], code: list[ast.AST | None], prefix: str) -> Any:
        """The digest of each variable, by name.

        A variable that the code assigns is left out. A variable that it alters counts as it was first seen.
        """
        changes = {change for tree in code if tree for change in _changes(tree)}
        digests = {}
        for name, value in sorted(values.items()):
            key = id(value)
            if key in _left_by_a_search and _left_by_a_search.pop(key) != self.of(value):
                _first_seen[key] = value, self.of(value)
            if (prefix + name, _Change.ALTERED) in changes:
                _, digests[name] = _first_seen.setdefault(key, (value, self.of(value)))
            elif (prefix + name, _Change.ASSIGNED) in changes:
                continue
            elif key in _first_seen:
                _, digests[name] = _first_seen[key]
            else:
                digests[name] = self.of(value)
        for name, digest in digests.items():
            if not (callable(values[name]) or inspect.ismodule(values[name])):
                self.variables[name] = digest[:_VARIABLE_DIGEST_LENGTH]
        return digests

    def _library_object(self, thing: Any) -> Any:
        """The data in a library's array or frame. For other objects, the settings that the repr shows."""
        library = type(thing).__module__.partition(".")[0]
        if library == "pandas" and hasattr(thing, "index") and hasattr(thing, "to_numpy"):
            columns = thing.items() if thing.ndim == 2 else [(thing.name, thing)]
            return [(str(name), self.of(column.to_numpy())) for name, column in columns]
        if library == "scipy" and hasattr(thing, "tocoo"):
            return self._parts([thing.tocoo().data, *thing.nonzero()])
        if isinstance(thing, Iterator | np.memmap):  # One changes as it is used; the other may be huge.
            return type(thing).__name__
        if library in ("numpy", "pandas", "polars", "pyarrow", "torch") and hasattr(thing, "__array__"):
            if library == "torch":
                thing = thing.detach().cpu()
            array = np.asarray(thing)
            if array.dtype.hasobject:
                return _digest(list(map(str, array.ravel())))
            return array.shape, hashlib.sha256(array.ravel().view(np.uint8).data).hexdigest()
        if hasattr(thing, "__wrapped__"):
            return self.of(thing.__wrapped__)
        # A library's attributes change as it is used and upgraded. Its repr shows the settings.
        shown = re.sub(r" at 0x\w+|\s+", "", repr(thing))
        self._held += _once(thing, _data_and_code_in)
        if shown.startswith("<"):
            return getattr(thing, "__name__", type(thing).__name__)
        return shown


def _once(thing: Any, look_into: Callable[[Any], list[str]]) -> list[str]:
    """What `look_into` gave when the object was first seen."""
    try:
        if thing not in _contents:
            _contents[thing] = []  # Ends a cycle.
            _contents[thing] = look_into(thing)
        return _contents[thing]
    except Exception:  # It takes no weak reference, or cannot show its content.
        return []


def _data_and_code_in(thing: Any) -> list[str]:
    """What a repr leaves out: the rows of a data set, a scorer's function, or a selector's pattern."""
    library = type(thing).__module__.partition(".")[0]
    if library in _DATA_GETTERS and hasattr(thing, "get_label"):
        return [fingerprint([getattr(thing, name)() for name in _DATA_GETTERS[library]])]
    is_selector = library == "sklearn" and repr(thing).startswith("<")
    held = {
        name: value
        for name, value in getattr(thing, "__dict__", {}).items()
        if is_selector or name in _DATA_ATTRIBUTES or _is_data_or_own_code(value)
    }
    return [fingerprint(held)] if held else []


def _is_data_or_own_code(value: Any) -> bool:
    if isinstance(value, FunctionType):
        return is_own(value)
    return hasattr(value, "shape")


def _is_users_member(name: str, value: Any) -> bool:
    if isinstance(value, FunctionType):
        return is_own(value)
    return not name.startswith(("__", "_abc"))


def _what_it_has_learnt(estimator: Any) -> list[str]:
    """A hash of an estimator's fitted attributes, if it has any.

    A frozen estimator holds a fitted one. Where its code fits an estimator, it counts as first seen.
    """
    import joblib

    learnt = {
        name: value for name, value in vars(estimator).items() if re.fullmatch("[^_].*_|_Booster", name)
    }
    if all(value is None for value in learnt.values()):
        return []
    return [str(joblib.hash(learnt))]


def is_own(thing: FunctionType | type | ModuleType) -> bool:
    """Whether the user wrote a function, class or module, rather than a library."""
    if isinstance(thing, FunctionType):
        # Methods that `dataclass` writes have no file, and differ between versions of Python.
        is_generated = "__create_fn__" in thing.__code__.co_qualname
        return not (is_generated or _is_library(thing.__code__.co_filename))
    name = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__
    file = getattr(sys.modules.get(name), "__file__", None)
    if file:
        return not _is_library(file)
    return name.partition(".")[0] == "__main__"


def _own_functions_within(wrapper: FunctionType) -> list[FunctionType]:
    """The user's functions that a library's decorator holds without saying so in `__wrapped__`."""
    if hasattr(wrapper, "__wrapped__"):
        return []
    held = inspect.getclosurevars(wrapper).nonlocals.values()
    return [value for value in held if isinstance(value, FunctionType) and is_own(value)]


def _imported_within(tree: ast.AST, function: FunctionType) -> dict[str, Any]:
    """What the function's own import statements take from the user's modules."""
    imported: dict[str, Any] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            with suppress(Exception):  # The function will fail there too, if it gets that far.
                if _imports_own_module(node):
                    exec(ast.unparse(node), dict(function.__globals__), imported)
    return imported


def _imports_own_module(node: ast.Import | ast.ImportFrom) -> bool:
    is_relative = isinstance(node, ast.ImportFrom) and node.level > 0
    if is_relative:
        return True
    module = getattr(node, "module", None) or node.names[0].name
    spec = find_spec(module.partition(".")[0])
    return spec is not None and spec.has_location and not _is_library(spec.origin)


def _is_library(file: str | None) -> bool:
    return str(file).startswith(LIBRARY_FOLDERS)


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith("bakeoff.")


def _unwrapped(member: Any) -> Any:
    """The function behind a property, a static method or a class method. Any other member as it is."""
    if isinstance(member, property):
        return member.fget
    if isinstance(member, functools.cached_property):
        return member.func
    if isinstance(member, staticmethod | classmethod):
        return member.__func__
    return member


def _settings(estimator: Any) -> dict[str, Any]:
    """The parameters that differ from their defaults, since a new version of the library may have others."""
    signature = inspect.signature(type(estimator).__init__)
    defaults = {name: parameter.default for name, parameter in signature.parameters.items()}
    params = estimator.get_params(deep=False)
    return {name: value for name, value in params.items() if repr(value) != repr(defaults.get(name))}


def _methods(kind: type) -> list[ast.AST | None]:
    """The user's methods, but for those that configure the object."""
    return [
        _syntax_tree(method.__code__)
        for base in kind.__mro__
        for name, method in vars(base).items()
        if isinstance(method, FunctionType) and is_own(method)
        if not name.startswith(("__init__", "__post_init__", "set", "config", "with_"))
    ]


def _changes(tree: ast.AST) -> Iterator[tuple[str, _Change]]:
    """Each outer variable or `self.attribute` that the code changes, and how."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Global | ast.Nonlocal):
            yield from ((name, _Change.ASSIGNED) for name in node.names)
        elif isinstance(node, ast.Attribute | ast.Subscript):
            is_stored = not isinstance(node.ctx, ast.Load)
            if is_stored or getattr(node, "attr", "") in _MUTATORS:
                owner = re.match(r"(self\.)?\w*", ast.unparse(node.value))[0]  # pyright: ignore
                if owner == "self":
                    yield ast.unparse(node), _Change.ASSIGNED
                else:
                    yield owner, _Change.ALTERED


def _syntax_tree(code: CodeType) -> ast.AST | None:
    """The definition of a function or lambda in its source. None where Python cannot show the source."""
    try:
        lines, _ = inspect.findsource(code)
        module = _parsed("".join(lines))
    except (OSError, SyntaxError):
        return None
    definitions = [
        node
        for node in ast.walk(module)
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and _name_and_line(node) == (code.co_name, code.co_firstlineno)
    ]
    # Of several lambdas on a line, the right one is the last that starts before the code does.
    positions = ((line, column) for line, _, column, end_column in code.co_positions() if end_column)
    start = min(positions, default=(sys.maxsize, 0))
    earlier = [node for node in definitions if (node.lineno, node.col_offset) < start]
    return max(earlier or definitions, key=lambda node: node.col_offset, default=None)


def _name_and_line(node: ast.FunctionDef | ast.Lambda) -> tuple[str, int]:
    """The name and the first line that a definition's code object has. Decorators count."""
    if isinstance(node, ast.Lambda):
        return "<lambda>", node.lineno
    if node.decorator_list:
        return node.name, node.decorator_list[0].lineno
    return node.name, node.lineno


_parsed = functools.lru_cache(maxsize=16)(ast.parse)


def _names(code: CodeType) -> set[str]:
    """The global names and the attributes that the code uses, in the functions within it too."""
    names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names |= _names(constant)
    return names


def _bytecode(code: Any) -> Any:
    if isinstance(code, CodeType):
        return code.co_code, code.co_names, [_bytecode(constant) for constant in code.co_consts]
    if isinstance(code, frozenset):
        return sorted(map(repr, code))
    return code


def _plain_tree(node: Any) -> Any:
    """A syntax tree as plain values, without docstrings, and without empty fields: new Pythons add some."""
    if isinstance(node, list):
        parts = [_plain_tree(child) for child in node]
        return [part for part in parts if part != []]
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return []
    if isinstance(node, ast.JoinedStr):  # Python 3.12 puts empty strings among its parts.
        return ["f", *(_plain_tree(part) for part in node.values if getattr(part, "value", None) != "")]
    if isinstance(node, ast.Constant):
        return [node.value]
    if not isinstance(node, ast.AST):
        return node
    fields = {name: _plain_tree(value) for name, value in ast.iter_fields(node)}
    return [type(node).__name__, {name: value for name, value in fields.items() if value}]


def _digest(plain: Any) -> str:
    return hashlib.sha256(ascii(plain).encode()).hexdigest()
