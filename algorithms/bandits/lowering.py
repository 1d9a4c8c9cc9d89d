"""What lanes and the game mean to Numba and LLVM. Only compiling imports this, so serving needs neither."""

import operator
from collections.abc import Callable
from itertools import product
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
)

from . import lanes
from .game import FIELDS, PROGRESS, GameStruct, Kind, call
from .lanes import LANES

_FLOAT, _WORD, _BIT = ir.FloatType(), ir.IntType(32), ir.IntType(1)
_ELEMENTS = {"floats": _FLOAT, "words": _WORD, "flags": _BIT}


class LanesType(types.Type):
    @property
    def vector(self) -> ir.VectorType:
        return ir.VectorType(_ELEMENTS[self.name], LANES)


class RowsType(types.Type):
    def __init__(self, row: LanesType) -> None:
        self.row = row
        super().__init__(f"rows_of_{row}")


FLOATS, WORDS, FLAGS = LanesType("floats"), LanesType("words"), LanesType("flags")
FLOAT_ROWS, WORD_ROWS = RowsType(FLOATS), RowsType(WORDS)

register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))
register_model(RowsType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, kind.row.vector.as_pointer())
)


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, wanted: LanesType) -> Any:
    if given == wanted:
        return value
    scalar = context.cast(builder, value, given, types.float32 if wanted == FLOATS else types.uint32)
    first = builder.insert_element(wanted.vector(ir.Undefined), scalar, _WORD(0))
    return builder.shuffle_vector(first, first, WORDS.vector(None))


def _define(function: Any, operands: tuple[LanesType, ...], result: Any, emit: Callable[..., Any]) -> None:
    """Let compiled code call `function` on `operands`, any but one of which may be a plain number."""

    def accepts(*given: Any) -> Any:
        fits = all(g == w or isinstance(g, types.Number) for g, w in zip(given, operands, strict=True))
        return result if fits and any(isinstance(kind, LanesType) for kind in given) else None

    typers = (lambda a: accepts(a), lambda a, b: accepts(a, b), lambda a, b, c: accepts(a, b, c))
    type_callable(function)(lambda context: typers[len(operands) - 1])

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        triples = zip(values, signature.args, operands, strict=True)
        return emit(builder, *(_as_lanes(context, builder, *triple) for triple in triples))

    for pattern in product(*((kind, types.Number) for kind in operands)):
        if any(isinstance(kind, LanesType) for kind in pattern):
            lower_builtin(function, *pattern)(lower)


def _intrinsic(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        signature = ir.FunctionType(FLOATS.vector, [FLOATS.vector] * len(values))
        function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{LANES}f32")
        return builder.call(function, values)

    return emit


def _any(builder: Any, flags: Any) -> Any:
    bits = ir.IntType(LANES)
    return builder.icmp_unsigned("!=", builder.bitcast(flags, bits), bits(0))


_define(lanes.where, (FLAGS, FLOATS, FLOATS), FLOATS, ir.IRBuilder.select)
_define(lanes.maximum, (FLOATS, FLOATS), FLOATS, lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
_define(lanes.minimum, (FLOATS, FLOATS), FLOATS, lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))
_define(lanes.sqrt, (FLOATS,), FLOATS, _intrinsic("sqrt"))
_define(lanes.fma, (FLOATS, FLOATS, FLOATS), FLOATS, _intrinsic("fmuladd"))
_define(lanes.anywhere, (FLAGS,), types.boolean, _any)
_define(lanes.to_float, (WORDS,), FLOATS, lambda b, x: b.sitofp(x, FLOATS.vector))
_define(lanes.to_word, (FLOATS,), WORDS, lambda b, x: b.fptosi(x, WORDS.vector))
_define(lanes.bits_of, (FLOATS,), WORDS, lambda b, x: b.bitcast(x, WORDS.vector))
_define(lanes.from_bits, (WORDS,), FLOATS, lambda b, x: b.bitcast(x, FLOATS.vector))

_INSTRUCTIONS = {
    FLOATS: {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"},
    WORDS: {"add": "add", "sub": "sub", "xor": "xor", "or": "or_", "and": "and_"}
    | {"lshift": "shl", "rshift": "lshr"},
    FLAGS: {"or": "or_", "and": "and_"},
}
for _kind, _instructions in _INSTRUCTIONS.items():
    for _name, _instruction in _instructions.items():
        for _function in getattr(operator, f"__{_name}__"), getattr(operator, f"__i{_name}__"):
            _define(_function, (_kind, _kind), _kind, getattr(ir.IRBuilder, _instruction))
for _name, _symbol in {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}.items():
    _define(
        getattr(operator, _name), (FLOATS, FLOATS), FLAGS, lambda b, x, y, s=_symbol: b.fcmp_ordered(s, x, y)
    )

type_callable(lanes.full)(lambda context: lambda value: FLOATS)
type_callable(lanes.gather)(lambda context: lambda numbers, positions: FLOATS)
type_callable(call)(lambda context: lambda address, game: types.none)


@lower_builtin(lanes.full, types.Number)
def _full(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _as_lanes(context, builder, args[0], signature.args[0], FLOATS)


@lower_builtin(lanes.gather, types.CPointer, WORDS)
def _gather(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    found = cgutils.alloca_once_value(builder, FLOATS.vector(None))
    with cgutils.for_range(builder, _WORD(LANES)) as lane:
        number = builder.load(builder.gep(args[0], [builder.extract_element(args[1], lane.index)]))
        builder.store(builder.insert_element(builder.load(found), number, lane.index), found)
    return builder.load(found)


@type_callable(operator.getitem)
def _type_row(context: Any) -> Any:
    return lambda rows, index: rows.row if isinstance(rows, RowsType) else None


@type_callable(operator.setitem)
def _type_row_store(context: Any) -> Any:
    return lambda rows, index, value: types.none if isinstance(rows, RowsType) else None


@lower_builtin(operator.getitem, RowsType, types.Integer)
def _load_row(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(builder.gep(args[0], [args[1]]), align=4)


@lower_builtin(operator.setitem, RowsType, types.Integer, types.Any)
def _store_row(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    row = signature.args[0].row
    value = _as_lanes(context, builder, args[2], signature.args[2], row)
    builder.store(value, builder.gep(args[0], [args[1]]), align=4)
    return context.get_dummy_value()


class GameType(types.Type):
    pass


GAME = GameType("bandit_game")
register_model(GameType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, ir.IntType(8).as_pointer())
)
_OF_KIND = {
    Kind.COUNT: types.int64,
    Kind.NUMBER: types.float64,
    Kind.ROWS: FLOAT_ROWS,
    Kind.WORD_ROWS: WORD_ROWS,
    Kind.FLOATS: types.CPointer(types.float32),
    Kind.NUMBERS: types.CPointer(types.float64),
    Kind.STAGES: types.CPointer(types.int64),
}
_TYPES = {name: _OF_KIND[kind] for name, kind in FIELDS.items()}


@infer_getattr
class _Attributes(AttributeTemplate):
    key = GameType

    def generic_resolve(self, game: Any, name: str) -> Any:
        return _TYPES.get(name)


def _address(context: Any, builder: Any, game: Any, name: str) -> Any:
    offset = ir.IntType(64)(getattr(GameStruct, name).offset)
    return builder.bitcast(builder.gep(game, [offset]), context.get_value_type(_TYPES[name]).as_pointer())


@lower_getattr_generic(GameType)
def _read(context: Any, builder: Any, kind: Any, game: Any, name: str) -> Any:
    value = builder.load(_address(context, builder, game, name))
    if name not in PROGRESS:  # Or LLVM would read it again after every store to a row.
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@lower_setattr_generic(GameType)
def _write(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    value = context.cast(builder, args[1], signature.args[1], _TYPES[name])
    builder.store(value, _address(context, builder, args[0], name))


@lower_builtin(call, types.Integer, GameType)
def _call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    function = ir.FunctionType(ir.VoidType(), [args[1].type])
    builder.call(builder.inttoptr(args[0], function.as_pointer()), [args[1]])
    return context.get_dummy_value()
