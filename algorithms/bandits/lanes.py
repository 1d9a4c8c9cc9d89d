"""Numba types that hold one value for each of 64 episodes, and the operations on them.

Code over lanes reads like scalar code, with `where` in place of `if`; a plain number stands for the same
value in every lane. Each operation is one LLVM vector instruction, so speed does not hang on what the
auto-vectoriser can prove, and results do not depend on the processor's vector width.
"""

import operator
from collections.abc import Callable
from itertools import product
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 64

Lanes: TypeAlias = Any
Rows: TypeAlias = Any

_FLOAT, _WORD, _BIT = ir.FloatType(), ir.IntType(32), ir.IntType(1)
_ELEMENTS = {"floats": _FLOAT, "words": _WORD, "flags": _BIT}


class LanesType(types.Type):
    @property
    def vector(self) -> ir.VectorType:
        return ir.VectorType(_ELEMENTS[self.name], LANES)


class RowsType(types.Type):
    """The address of consecutive rows of lanes. Like a C pointer, it is indexed without a bounds check."""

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


def _primitive(operands: tuple[LanesType, ...], result: Any, emit: Callable[..., Any]) -> Any:
    def compiled_only(*values: Any) -> None:
        raise TypeError("Operations on lanes exist only in compiled code.")

    _define(compiled_only, operands, result, emit)
    return compiled_only


def _intrinsic(name: str, operands: int) -> Any:
    def emit(builder: Any, *values: Any) -> Any:
        signature = ir.FunctionType(FLOATS.vector, [FLOATS.vector] * operands)
        function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{LANES}f32")
        return builder.call(function, values)

    return _primitive((FLOATS,) * operands, FLOATS, emit)


def _any(builder: Any, flags: Any) -> Any:
    bits = ir.IntType(LANES)
    return builder.icmp_unsigned("!=", builder.bitcast(flags, bits), bits(0))


def _choosing(symbol: str) -> Any:
    return _primitive((FLOATS, FLOATS), FLOATS, lambda b, x, y: b.select(b.fcmp_ordered(symbol, x, y), x, y))


where = _primitive((FLAGS, FLOATS, FLOATS), FLOATS, ir.IRBuilder.select)
maximum, minimum = _choosing(">"), _choosing("<")
sqrt, fma = _intrinsic("sqrt", 1), _intrinsic("fmuladd", 3)
"""`fma(a, b, c)` is a·b + c, in one instruction wherever the processor has one."""
anywhere = _primitive((FLAGS,), types.boolean, _any)
to_float = _primitive((WORDS,), FLOATS, lambda b, x: b.sitofp(x, FLOATS.vector))
to_word = _primitive((FLOATS,), WORDS, lambda b, x: b.fptosi(x, WORDS.vector))
bits_of = _primitive((FLOATS,), WORDS, lambda b, x: b.bitcast(x, WORDS.vector))
from_bits = _primitive((WORDS,), FLOATS, lambda b, x: b.bitcast(x, FLOATS.vector))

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


@intrinsic
def _full(typing: Any, value: Any) -> Any:
    return FLOATS(value), lambda context, builder, _, args: _as_lanes(
        context, builder, args[0], value, FLOATS
    )


@intrinsic
def _gather(typing: Any, numbers: Any, positions: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        found = cgutils.alloca_once_value(builder, FLOATS.vector(None))
        with cgutils.for_range(builder, _WORD(LANES)) as lane:
            address = builder.gep(args[0], [builder.extract_element(args[1], lane.index)])
            number = builder.load(address)
            builder.store(builder.insert_element(builder.load(found), number, lane.index), found)
        return builder.load(found)

    return FLOATS(numbers, positions), lower


full: Any = _full
"""`full(number)` puts one number in every lane."""
gather: Any = _gather
"""`gather(numbers, positions)` reads a different float32 for each lane."""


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
