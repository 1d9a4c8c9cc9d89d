"""What lanes and the game mean to Numba and LLVM. Only compiling imports this, so serving needs neither."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typeconv.castgraph import Conversion
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import (
    lower_builtin,
    lower_cast,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)

from . import lanes
from .game import FIELDS, PROGRESS, Doubles, Floats, Game, Stages
from .lanes import LANES

_WORD = ir.IntType(32)
_ELEMENTS = {"floats": ir.FloatType(), "words": _WORD, "flags": ir.IntType(1)}


class LanesType(types.Type):
    @property
    def vector(self) -> ir.VectorType:
        return ir.VectorType(_ELEMENTS[self.name], LANES)

    def can_convert_from(self, typingctx: Any, other: Any) -> Any:
        """A plain number stands for the same value in every lane."""
        return Conversion.unsafe if isinstance(other, types.Number) else None


class GameType(types.Type):
    pass


FLOATS = LanesType("floats")
WORDS = LanesType("words")
FLAGS = LanesType("flags")
GAME = GameType("bandit_game")
FLOAT_ROWS = types.CPointer(FLOATS)
WORD_ROWS = types.CPointer(WORDS)

register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))
register_model(GameType)(models.OpaqueModel)


@lower_cast(types.Number, LanesType)
def _broadcast(context: Any, builder: Any, given: Any, wanted: LanesType, value: Any) -> Any:
    element = types.float32 if wanted == FLOATS else types.uint32
    scalar = context.cast(builder, value, given, element)
    first = builder.insert_element(wanted.vector(ir.Undefined), scalar, _WORD(0))
    return builder.shuffle_vector(first, first, WORDS.vector(None))


def _define(function: Any, signature: Any, emit: Callable[..., Any]) -> None:
    """Let compiled code call `function`. `emit` takes LLVM's builder and the operands."""

    class Template(AbstractTemplate):
        key = function

        def generic(self, args: Any, kws: Any) -> Any:
            if function.__module__ == "_operator" and not any(isinstance(arg, LanesType) for arg in args):
                return None  # Plain arithmetic keeps its meaning.
            if all(map(self.context.can_convert, args, signature.args)):
                return signature
            return None

    infer_global(function, types.Function(Template))
    lower_builtin(function, *signature.args)(lambda context, builder, _, values: emit(builder, *values))


def _intrinsic(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        signature = ir.FunctionType(FLOATS.vector, [FLOATS.vector] * len(values))
        function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{LANES}f32")
        return builder.call(function, values)

    return emit


def _any(builder: Any, flags: Any) -> Any:
    bits = ir.IntType(LANES)
    return builder.icmp_unsigned("!=", builder.bitcast(flags, bits), bits(0))


def _gather(builder: Any, numbers: Any, positions: Any) -> Any:
    found = cgutils.alloca_once_value(builder, FLOATS.vector(None))
    with cgutils.for_range(builder, _WORD(LANES)) as lane:
        number = builder.load(builder.gep(numbers, [builder.extract_element(positions, lane.index)]))
        builder.store(builder.insert_element(builder.load(found), number, lane.index), found)
    return builder.load(found)


def _call(builder: Any, address: Any, game: Any) -> None:
    function = ir.FunctionType(ir.VoidType(), [game.type])
    builder.call(builder.inttoptr(address, function.as_pointer()), [game])


_define(lanes.full, FLOATS(FLOATS), lambda b, x: x)
_define(lanes.where, FLOATS(FLAGS, FLOATS, FLOATS), ir.IRBuilder.select)
_define(lanes.maximum, FLOATS(FLOATS, FLOATS), lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
_define(lanes.minimum, FLOATS(FLOATS, FLOATS), lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))
_define(lanes.sqrt, FLOATS(FLOATS), _intrinsic("sqrt"))
_define(lanes.fma, FLOATS(FLOATS, FLOATS, FLOATS), _intrinsic("fmuladd"))
_define(lanes.anywhere, types.boolean(FLAGS), _any)
_define(lanes.to_float, FLOATS(WORDS), lambda b, x: b.sitofp(x, FLOATS.vector))
_define(lanes.to_word, WORDS(FLOATS), lambda b, x: b.fptosi(x, WORDS.vector))
_define(lanes.bits_of, WORDS(FLOATS), lambda b, x: b.bitcast(x, WORDS.vector))
_define(lanes.from_bits, FLOATS(WORDS), lambda b, x: b.bitcast(x, FLOATS.vector))
_define(lanes.gather, FLOATS(types.CPointer(types.float32), WORDS), _gather)
_define(lanes.call, types.none(types.int64, GAME), _call)

_INSTRUCTIONS = {
    FLOATS: {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"},
    WORDS: {
        "add": "add",
        "sub": "sub",
        "xor": "xor",
        "or": "or_",
        "and": "and_",
        "lshift": "shl",
        "rshift": "lshr",
    },
    FLAGS: {"or": "or_", "and": "and_"},
}
_COMPARISONS = {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, left, right: builder.fcmp_ordered(symbol, left, right)


def _define_operators() -> None:
    """Give Python's arithmetic, also in place, and its comparisons their meaning for lanes."""
    for kind, instructions in _INSTRUCTIONS.items():
        for name, instruction in instructions.items():
            emit = getattr(ir.IRBuilder, instruction)
            _define(getattr(operator, f"__{name}__"), kind(kind, kind), emit)
            _define(getattr(operator, f"__i{name}__"), kind(kind, kind), emit)
    for name, symbol in _COMPARISONS.items():
        _define(getattr(operator, name), FLAGS(FLOATS, FLOATS), _comparison(symbol))


_define_operators()

_TYPES = {
    int: types.int64,
    float: types.float64,
    lanes.Rows: FLOAT_ROWS,
    lanes.WordRows: WORD_ROWS,
    Floats: types.CPointer(types.float32),
    Doubles: types.CPointer(types.float64),
    Stages: types.CPointer(types.int64),
}


@infer_getattr
class _Attributes(AttributeTemplate):
    key = GameType

    def generic_resolve(self, game: Any, name: str) -> Any:
        return _TYPES[FIELDS[name]]


def _address(context: Any, builder: Any, game: Any, name: str) -> Any:
    pointer = context.get_value_type(_TYPES[FIELDS[name]]).as_pointer()
    return builder.bitcast(builder.gep(game, [_WORD(getattr(Game, name).offset)]), pointer)


@lower_getattr_generic(GameType)
def _read(context: Any, builder: Any, kind: Any, game: Any, name: str) -> Any:
    value = builder.load(_address(context, builder, game, name))
    if name not in PROGRESS:  # Or LLVM would read it again after every store to a row.
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@lower_setattr_generic(GameType)
def _write(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    builder.store(args[1], _address(context, builder, args[0], name))
