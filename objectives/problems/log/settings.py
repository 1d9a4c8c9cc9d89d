"""What a user can say about a log."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from ...decisions.columns import LogColumns
from ...errors import InputError
from ...read_options import HowToRead
from ...settings import Option, Settings, SplitSeed

UNIFORM = "uniform"
_LOG = Option(
    "The log: a table with a row for each decision, which holds the action taken, its probability "
    "and its reward.",
    "FILE",
    role="input",
    type_name="DataFrame, path or list of dicts",
)


@dataclass(frozen=True, kw_only=True)
class _Reading(LogColumns):
    items: Annotated[
        Any,
        Option(
            "A table that describes the actions, with the log's action column and a row for each action. "
            "Rarely taken actions then borrow evidence from similar ones. By default actions are known "
            "only by name.",
            "FILE",
            role="input",
            type_name="DataFrame or path",
        ),
    ] = None
    options: HowToRead = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.propensity is None and not self.estimate_propensity:
            raise InputError(
                "Name the column that holds each logged action's probability with --propensity. If the log "
                "has none, --estimate-propensity estimates it from the context, which is less sure."
            )
        if self.propensity is not None and self.estimate_propensity:
            raise InputError("Logged propensities beat estimated ones. Leave out --estimate-propensity.")


@dataclass(frozen=True, kw_only=True)
class EvaluationSettings(_Reading):
    log: Annotated[Any, _LOG] = field(kw_only=False)
    policy: Annotated[
        Any,
        Option(
            "The policy to evaluate: the name or exported file of a study from tune log or tune bandit, or "
            "a table of action probabilities such as predict writes. With uniform, every action is equally "
            "likely.",
            "uniform|FILE|STUDY",
            python_help="The policy to evaluate: a `Log` or `Bandit` study, its name, model or exported "
            "file; or any object with `choose` and `update`. It may also be action "
            'probabilities, as a dict, an array, a DataFrame or a file. With "uniform", every '
            "action is equally likely.",
            type_name="str, Study, policy, dict, array or DataFrame",
        ),
    ] = UNIFORM
    estimators: Annotated[
        Sequence[str] | None,
        Option(
            "The estimators to compute, of dr, snips, ips, dros, clipped_dr, clipped_ips and dm. By "
            "default all. On a very large log, ips,snips is quick because it needs no model of the reward.",
            "A,B",
            python_help='The estimators to compute, of "dr", "snips", "ips", "dros", "clipped_dr", '
            '"clipped_ips" and "dm". By default all. On a very large log, `["ips", "snips"]` is '
            "quick because it needs no model of the reward.",
        ),
    ] = None
    storage: Annotated[
        Any,
        Option(
            "The database in which to look for a study that `policy` names. By default the one in the "
            "environment variable BAKEOFF_STORAGE, or else bakeoff.db in the current folder.",
            in_command=False,
            type_name="str or Path",
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class LogSettings(Settings, _Reading):
    r"""Find a better policy from a log of past decisions.

    A policy chooses an action, such as a banner to show, from what is known at the time. New policies are
    trained on part of the log, and compared on the sealed rest with the policy that wrote it. Without
    --time or --trials it runs for a minute.

    Example:
        bakeoff tune log clicks.csv --action banner --reward click \
            --propensity propensity --time 2m
    """

    source: Annotated[Any, _LOG] = field(kw_only=False)
    policies: Annotated[
        Sequence[str] | None,
        Option(
            "The policies to race against the one that wrote the log: epsilon_greedy_linear, "
            "epsilon_greedy_boosted, softmax_linear, softmax_boosted or weighted_classifier. Each of "
            "epsilon_greedy, softmax, linear and boosted stands for both of its kind. By default all.",
            "A,B",
            role="contenders",
            python_help='The policies to race against the one that wrote the log: "epsilon_greedy_linear", '
            '"epsilon_greedy_boosted", "softmax_linear", "softmax_boosted" or '
            '"weighted_classifier". Each of "epsilon_greedy", "softmax", "linear" and "boosted" '
            "stands for both of its kind. By default all.",
        ),
    ] = None
    split_seed: SplitSeed = 0
