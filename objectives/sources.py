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
from enum import Enum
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


def fingerprint(thing: Any) -> str:
    """A digest of a function, partial, class, object or estimator that changes when its meaning may.

    The user's own code counts, without comments and docstrings, and so do its defaults, its attributes
    and the variables, data and functions that it refers to. A library's code counts by name. What the code
    itself changes as it runs, such as a counter or a log, does not count. The digest is the same in every
    process, and in every version of Python if the source can be read.
    """
    return Inspection(thing).digest


def note_end_of_search() -> None:
    """Lists and sets are left out: they are logs, to which a user may add by calling the objective."""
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
        """Those that its code or its variables name."""
        paths = (self._folder / text for text in self._texts)
        return [path for path in paths if os.path.isfile(path)]  # noqa: PTH113 - This one never raises.

    def of(self, thing: Any) -> str:
        if isinstance(thing, np.generic):
            thing = thing.item()
        if isinstance(thing, str | Path):
            self._note_text(str(thing))
            if _TEMPORARY.match(str(thing)):  # It has a new name in every run.
                return _digest(_TEMPORARY.sub("", str(thing)))
        if isinstance(thing, str | bytes | int | float | complex | Enum | None):
            return _digest(thing.name if isinstance(thing, Enum) else thing)
        if id(thing) not in self._seen:
            self._seen[id(thing)] = thing, "itself"  # Ends a cycle.
            with suppress(Exception):  # An object that cannot be inspected does not count.
                self._seen[id(thing)] = thing, _digest(self._parts(thing))
        return self._seen[id(thing)][1]

    def _note_text(self, text: str) -> None:
        if len(self._texts) < _MAX_TEXTS:
            self._texts[text] = None

    def _parts(self, thing: Any) -> Any:
        if isinstance(thing, list | tuple):
            return [self.of(each) for each in thing]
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
        if isinstance(thing, FunctionType) and is_own(thing):
            return self._function(thing)
        if isinstance(thing, FunctionType) and (wrapped := _own_functions_within(thing)):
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
        code, tree = function.__code__, _syntax_tree(function.__code__)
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
        return _plain_tree(tree) if tree else _bytecode(code), defaults, self._variables(values, [tree], "")

    def _class(self, kind: type) -> Any:
        members = {name: _unwrapped(value) for name, value in vars(kind).items()}
        members = {
            name: value
            for name, value in members.items()
            if (is_own(value) if isinstance(value, FunctionType) else not name.startswith(("__", "_abc")))
        }
        return kind.__name__, self.of(kind.__bases__), self._variables(members, _methods(kind), "self.")

    def _attributes(self, thing: Any) -> Any:
        state: Any = object.__getstate__(thing) or {}  # With slots, a pair of dictionaries.
        state = {**(state[0] or {}), **state[1]} if isinstance(state, tuple) else state
        lazy = [
            key for key in state if isinstance(getattr(type(thing), key, None), functools.cached_property)
        ]
        settings = {key: value for key, value in state.items() if key not in lazy}
        return self._variables(settings, _methods(type(thing)), "self.")

    def _variables(self, values: dict[str, Any], code: list[ast.AST | None], prefix: str) -> Any:
        """A variable that the code assigns is left out. One that it alters counts as it was first seen."""
        changes = {change for tree in code if tree for change in _changes(tree)}
        found = {}
        for name, value in sorted(values.items()):
            if id(value) in _left_by_a_search and _left_by_a_search.pop(id(value)) != self.of(value):
                _first_seen[id(value)] = value, self.of(value)
            if (prefix + name, "altered") in changes:
                found[name] = _first_seen.setdefault(id(value), (value, self.of(value)))[1]
            elif (prefix + name, "assigned") not in changes:
                found[name] = _first_seen.get(id(value), (value, None))[1] or self.of(value)
        data = (name for name in found if not (callable(values[name]) or inspect.ismodule(values[name])))
        self.variables |= {name: found[name][:12] for name in data}
        return found

    def _library_object(self, thing: Any) -> Any:
        library = type(thing).__module__.partition(".")[0]
        if library == "pandas" and hasattr(thing, "index") and hasattr(thing, "to_numpy"):
            columns = thing.items() if thing.ndim == 2 else [(thing.name, thing)]
            return [(str(name), self.of(column.to_numpy())) for name, column in columns]
        if library == "scipy" and hasattr(thing, "tocoo"):
            return self._parts([thing.tocoo().data, *thing.nonzero()])
        if isinstance(thing, Iterator | np.memmap):  # One changes as it is used; the other may be huge.
            return type(thing).__name__
        if library in ("numpy", "pandas", "polars", "pyarrow", "torch") and hasattr(thing, "__array__"):
            array = np.asarray(thing.detach().cpu() if library == "torch" else thing)
            if array.dtype.hasobject:
                return _digest(list(map(str, array.ravel())))
            return array.shape, hashlib.sha256(array.ravel().view(np.uint8).data).hexdigest()
        if hasattr(thing, "__wrapped__"):
            return self.of(thing.__wrapped__)
        # A library's attributes change as it is used and upgraded. Its repr shows the settings.
        shown = re.sub(r" at 0x\w+|\s+", "", repr(thing))
        self._held += _once(thing, _data_and_code_in)
        return getattr(thing, "__name__", type(thing).__name__) if shown.startswith("<") else shown


def _once(thing: Any, look_into: Callable[[Any], list[str]]) -> list[str]:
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
    return is_own(value) if isinstance(value, FunctionType) else hasattr(value, "shape")


def _what_it_has_learnt(estimator: Any) -> list[str]:
    """A frozen estimator holds a fitted one. Where its code fits an estimator, it counts as first seen."""
    import joblib

    learnt = {
        name: value for name, value in vars(estimator).items() if re.fullmatch("[^_].*_|_Booster", name)
    }
    return [str(joblib.hash(learnt))] if any(each is not None for each in learnt.values()) else []


def is_own(thing: FunctionType | type | ModuleType) -> bool:
    if isinstance(thing, FunctionType):
        # Methods that `dataclass` writes have no file, and differ between versions of Python.
        is_generated = "__create_fn__" in thing.__code__.co_qualname
        return not (is_generated or _is_library(thing.__code__.co_filename))
    name = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__
    file = getattr(sys.modules.get(name), "__file__", None)
    return not _is_library(file) if file else name.partition(".")[0] == "__main__"


def _own_functions_within(wrapper: FunctionType) -> list[FunctionType]:
    """Those that a library's decorator holds without saying so in `__wrapped__`."""
    held = () if hasattr(wrapper, "__wrapped__") else inspect.getclosurevars(wrapper).nonlocals.values()
    return [each for each in held if isinstance(each, FunctionType) and is_own(each)]


def _imported_within(tree: ast.AST, function: FunctionType) -> dict[str, Any]:
    """What the function's own import statements take from the user's modules."""
    found: dict[str, Any] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            with suppress(Exception):  # The function will fail there too, if it gets that far.
                module = getattr(node, "module", None) or node.names[0].name
                is_relative = getattr(node, "level", 0)
                spec = None if is_relative else find_spec(module.partition(".")[0])
                if is_relative or (spec and spec.has_location and not _is_library(spec.origin)):
                    exec(ast.unparse(node), dict(function.__globals__), found)
    return found


def _is_library(file: str | None) -> bool:
    return str(file).startswith(LIBRARY_FOLDERS)


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith("bakeoff.")


def _unwrapped(member: Any) -> Any:
    if isinstance(member, property | functools.cached_property):
        return member.fget if isinstance(member, property) else member.func
    return member.__func__ if isinstance(member, staticmethod | classmethod) else member


def _settings(estimator: Any) -> dict[str, Any]:
    """Those that differ from the defaults, since a new version of its library may have others."""
    defaults = inspect.signature(type(estimator).__init__).parameters
    return {
        name: value
        for name, value in estimator.get_params(deep=False).items()
        if repr(value) != repr(defaults[name].default if name in defaults else None)
    }


def _methods(kind: type) -> list[ast.AST | None]:
    """The user's methods, but for those that configure the object."""
    return [
        _syntax_tree(method.__code__)
        for base in kind.__mro__
        for name, method in vars(base).items()
        if isinstance(method, FunctionType) and is_own(method)
        if not name.startswith(("__init__", "__post_init__", "set", "config", "with_"))
    ]


def _changes(tree: ast.AST) -> Iterator[tuple[str, str]]:
    """Each outer variable or `self.attribute` that the code changes, and how."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Global | ast.Nonlocal):
            yield from ((name, "assigned") for name in node.names)
        elif isinstance(node, ast.Attribute | ast.Subscript):
            is_stored = not isinstance(node.ctx, ast.Load)
            if is_stored or getattr(node, "attr", "") in _MUTATORS:
                owner = re.match(r"(self\.)?\w*", ast.unparse(node.value))[0]  # pyright: ignore
                yield (ast.unparse(node), "assigned") if owner == "self" else (owner, "altered")


def _syntax_tree(code: CodeType) -> ast.AST | None:
    """None where Python cannot show the source."""
    try:
        module = _parsed("".join(inspect.findsource(code)[0]))
    except (OSError, SyntaxError):
        return None
    found = [
        node
        for node in ast.walk(module)
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and getattr(node, "name", "<lambda>") == code.co_name
        and [*getattr(node, "decorator_list", ()), node][0].lineno == code.co_firstlineno
    ]
    # Of several lambdas on a line, it is the last that starts before its code does.
    start = min(((at[0], at[2]) for at in code.co_positions() if at[3]), default=(sys.maxsize, 0))
    found = [node for node in found if (node.lineno, node.col_offset) < start] or found
    return max(found, key=lambda node: node.col_offset, default=None)


_parsed = functools.lru_cache(maxsize=16)(ast.parse)


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(each) for each in code.co_consts if isinstance(each, CodeType)))


def _bytecode(code: Any) -> Any:
    if isinstance(code, CodeType):
        return code.co_code, code.co_names, [_bytecode(each) for each in code.co_consts]
    return sorted(map(repr, code)) if isinstance(code, frozenset) else code


def _plain_tree(node: Any) -> Any:
    """Without empty fields, since new versions of Python add some, and without docstrings."""
    if isinstance(node, list):
        return [part for each in node if (part := _plain_tree(each)) != []]
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return []
    if isinstance(node, ast.JoinedStr):  # Python 3.12 puts empty strings among its parts.
        return ["f", *(_plain_tree(each) for each in node.values if getattr(each, "value", None) != "")]
    if isinstance(node, ast.Constant):
        return [node.value]
    if not isinstance(node, ast.AST):
        return node
    fields = {name: _plain_tree(value) for name, value in ast.iter_fields(node)}
    return [type(node).__name__, {name: value for name, value in fields.items() if value}]


def _digest(plain: Any) -> str:
    return hashlib.sha256(ascii(plain).encode()).hexdigest()
