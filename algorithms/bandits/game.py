"""The state of 64 episodes in play, as one C structure that Python fills in and compiled stages share."""

import ctypes
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, lower_getattr_generic, lower_setattr_generic, models, register_model

from .lanes import FLOAT_ROWS, WORD_ROWS

Game: TypeAlias = Any

_COUNT, _NUMBER = types.int64, types.float64
_FIELDS = {
    # The rules.
    "arms": _COUNT,
    "features": _COUNT,
    "steps": _COUNT,
    "delay": _COUNT,
    "batch": _COUNT,
    "drift": _NUMBER,
    "turnover": _NUMBER,
    "binary": _COUNT,  # 1 where rewards are 0 or 1
    "min_probability": _NUMBER,
    "given": types.CPointer(types.float32),  # fixed means, or the distribution of each arm
    "table": types.CPointer(types.float32),
    "table_rows": _COUNT,
    "settings": types.CPointer(_NUMBER),  # the policy's fields, in order
    "forgetting": _NUMBER,
    # The addresses of the stages; each list ends with 0.
    "opening": types.CPointer(_COUNT),
    "turn": types.CPointer(_COUNT),
    "learning": types.CPointer(_COUNT),
    # Where play stands.
    "quota": _COUNT,  # steps to play before handing back to Python
    "group": _COUNT,
    "step": _COUNT,  # -1 before a group opens
    "seen": _COUNT,  # how many rewards have reached the policy
    # The world. Its random numbers are apart from the policy's, so that all policies meet the same luck.
    "world_random": WORD_ROWS,
    "means": FLOAT_ROWS,
    "best": FLOAT_ROWS,
    "slopes": FLOAT_ROWS,
    "context": FLOAT_ROWS,
    "queue": FLOAT_ROWS,  # a ring of what each step brought, until the policy may see it
    "queue_mask": _COUNT,
    # The policy.
    "policy_random": WORD_ROWS,
    "memory": FLOAT_ROWS,  # all the policy's rows, which each episode fills from `start`
    "memory_rows": _COUNT,
    "start": types.CPointer(types.float32),
    "seen_before": _COUNT,
    "choice": FLOAT_ROWS,
    "scores": FLOAT_ROWS,
    "pulls": FLOAT_ROWS,
    "totals": FLOAT_ROWS,
    "lost": FLOAT_ROWS,  # what rounding took from each total
    "weights": FLOAT_ROWS,
    "weight_sum": FLOAT_ROWS,
    "anchor": FLOAT_ROWS,
    "coefficients": FLOAT_ROWS,
    "roots": FLOAT_ROWS,
    "scratch": FLOAT_ROWS,
    # One stretch of rows for each group.
    "seeds": WORD_ROWS,
    "regrets": FLOAT_ROWS,
    "traces": FLOAT_ROWS,
    "periods": _COUNT,
}
_PROGRESS = ("quota", "group", "step", "seen")


class GameStruct(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_double if kind == _NUMBER else ctypes.c_int64) for name, kind in _FIELDS.items()
    )


class GameType(types.Type):
    pass


GAME = GameType("bandit_game")
register_model(GameType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, ir.IntType(8).as_pointer())
)


@infer_getattr
class _Attributes(AttributeTemplate):
    key = GameType

    def generic_resolve(self, game: Any, name: str) -> Any:
        return _FIELDS.get(name)


def _address(context: Any, builder: Any, game: Any, name: str) -> Any:
    offset = ir.IntType(64)(getattr(GameStruct, name).offset)
    return builder.bitcast(builder.gep(game, [offset]), context.get_value_type(_FIELDS[name]).as_pointer())


@lower_getattr_generic(GameType)
def _read(context: Any, builder: Any, kind: Any, game: Any, name: str) -> Any:
    value = builder.load(_address(context, builder, game, name))
    if name not in _PROGRESS:  # Or LLVM would read it again after every store to a row.
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@lower_setattr_generic(GameType)
def _write(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    value = context.cast(builder, args[1], signature.args[1], _FIELDS[name])
    builder.store(value, _address(context, builder, args[0], name))


@intrinsic
def _call(typing: Any, address: Any, game: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function = ir.FunctionType(ir.VoidType(), [args[1].type])
        builder.call(builder.inttoptr(args[0], function.as_pointer()), [args[1]])
        return context.get_dummy_value()

    return types.none(address, game), lower


call: Any = _call
"""`call(address, game)` runs another stage."""
