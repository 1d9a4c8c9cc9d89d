"""The state of 64 episodes in play, as one C structure that Python fills in and compiled stages share."""

import ctypes
from enum import Enum
from typing import Any, TypeAlias

from .lanes import operation

Game: TypeAlias = Any
Kind = Enum("Kind", "COUNT NUMBER ROWS WORD_ROWS FLOATS NUMBERS STAGES")
"""All but the first two are addresses."""

FIELDS = {
    # The rules.
    "arms": Kind.COUNT,
    "features": Kind.COUNT,
    "steps": Kind.COUNT,
    "delay": Kind.COUNT,
    "batch": Kind.COUNT,
    "drift": Kind.NUMBER,
    "turnover": Kind.NUMBER,
    "binary": Kind.COUNT,  # 1 where rewards are 0 or 1
    "min_probability": Kind.NUMBER,
    "given": Kind.FLOATS,  # fixed means, or the distribution of each arm
    "table": Kind.FLOATS,
    "table_rows": Kind.COUNT,
    "settings": Kind.NUMBERS,  # the policy's fields, in order
    "forgetting": Kind.NUMBER,
    # The addresses of the stages; each list ends with 0.
    "opening": Kind.STAGES,
    "turn": Kind.STAGES,
    "learning": Kind.STAGES,
    # Where play stands.
    "quota": Kind.COUNT,  # steps to play before handing back to Python
    "group": Kind.COUNT,
    "step": Kind.COUNT,  # -1 before a group opens
    "seen": Kind.COUNT,  # how many rewards have reached the policy
    # The world. Its random numbers are apart from the policy's, so that all policies meet the same luck.
    "world_random": Kind.WORD_ROWS,
    "means": Kind.ROWS,
    "best": Kind.ROWS,
    "slopes": Kind.ROWS,
    "context": Kind.ROWS,
    "queue": Kind.ROWS,  # a ring of what each step brought, until the policy may see it
    "queue_mask": Kind.COUNT,
    # The policy.
    "policy_random": Kind.WORD_ROWS,
    "memory": Kind.ROWS,  # all the policy's rows, which each episode fills from `start`
    "memory_rows": Kind.COUNT,
    "start": Kind.FLOATS,
    "seen_before": Kind.COUNT,
    "choice": Kind.ROWS,
    "scores": Kind.ROWS,
    "pulls": Kind.ROWS,
    "totals": Kind.ROWS,
    "lost": Kind.ROWS,  # what rounding took from each total
    "weights": Kind.ROWS,
    "weight_sum": Kind.ROWS,
    "anchor": Kind.ROWS,
    "coefficients": Kind.ROWS,
    "roots": Kind.ROWS,
    "scratch": Kind.ROWS,
    # One stretch of rows for each group.
    "seeds": Kind.WORD_ROWS,
    "regrets": Kind.ROWS,
    "traces": Kind.ROWS,
    "periods": Kind.COUNT,
}
PROGRESS = ("quota", "group", "step", "seen")


class GameStruct(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_double if kind == Kind.NUMBER else ctypes.c_int64) for name, kind in FIELDS.items()
    )


call = operation()
"""`call(address, game)` runs another stage."""
