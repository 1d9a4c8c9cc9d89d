"""The state of 64 episodes in play, as one C structure that Python fills in and compiled stages share."""

import ctypes
from typing import Annotated, Any, TypeAlias

from .lanes import Rows, WordRows

Floats: TypeAlias = Annotated[Any, "address of float32"]
Doubles: TypeAlias = Annotated[Any, "address of float64"]
Stages: TypeAlias = Annotated[Any, "address of the stages' addresses, which end with 0"]


class Game(ctypes.Structure):
    # The rules.
    arms: int
    features: int
    steps: int
    delay: int
    batch: int
    drift: float
    turnover: float
    binary: int  # 1 where rewards are 0 or 1
    min_probability: float
    given: Floats  # fixed means, or the distribution of each arm
    table: Floats
    table_rows: int
    settings: Doubles  # the policy's fields, in order
    forgetting: float
    opening: Stages
    turn: Stages
    learning: Stages
    # Where play stands.
    quota: int  # steps to play before handing back to Python
    group: int
    step: int  # -1 before a group opens
    seen: int  # how many rewards have reached the policy
    # The world. Its random numbers are apart from the policy's, so that all policies meet the same luck.
    world_random: WordRows
    means: Rows
    best: Rows
    slopes: Rows
    context: Rows
    queue: Rows  # a ring of what each step brought, until the policy may see it
    queue_mask: int
    # The policy.
    policy_random: WordRows
    memory: Rows  # all the policy's rows, which each episode fills from `start`
    memory_rows: int
    start: Floats
    seen_before: int
    choice: Rows
    scores: Rows
    pulls: Rows
    totals: Rows
    lost: Rows  # what rounding took from each total
    weights: Rows
    weight_sum: Rows
    anchor: Rows
    coefficients: Rows
    roots: Rows
    scratch: Rows
    # One stretch of rows for each group.
    seeds: WordRows
    regrets: Rows
    traces: Rows
    periods: int


FIELDS = Game.__annotations__
_C_TYPES = {float: ctypes.c_double}
"""Every other field, be it a whole number or an address, is an int64."""
Game._fields_ = [(name, _C_TYPES.get(kind, ctypes.c_int64)) for name, kind in FIELDS.items()]
PROGRESS = ("quota", "group", "step", "seen")
"""The only fields that stages assign to."""
