"""A simulated bandit as a problem: which policy, with which settings, regrets least?"""

import copy
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ....algorithms.bandits.lanes import LANES
from ...contender import Run
from ...errors import InputError, require_known
from ...problem import ContenderTrials, Costs, Judgement, Problem
from . import judging
from .contenders import BuiltIn, Course, Own, PolicyContender
from .model import BanditPolicy
from .rules import BASELINE, CONTEXTUAL, PLAIN, RULES
from .setting import MAX_STEPS, Arms, Setting, whole

if TYPE_CHECKING:
    from ...reading import ReadOptions, Source
    from .contexts import LabelledTable

MAX_EPISODES = 1_000_000
MAX_WORK = 10**12
"""Steps × episodes × arms in one trial: most of an hour of Thompson sampling."""
_USUAL_WORK = 10**8
_MIN_EPISODES, _MAX_USUAL_EPISODES = 2 * LANES, 4096


class Bandit(Problem):
    """`arms` lists the arms' means, names them, or is how many to draw from `prior` for each episode.

    `setting` takes rewards, noise, prior, features, steps, delay, batch, drift and turnover. `policies`
    holds names of built-in policies and your own classes. See docs/bandits.md.
    """

    kind = name = "bandit"
    metric = metric_label = "regret"
    direction = "minimize"
    baseline = BASELINE
    unseen = "new episodes"

    def __init__(
        self,
        arms: Arms,
        *,
        policies: Sequence[Any] | None = None,
        episodes: int | None = None,
        seed: int = 0,
        _table: "LabelledTable | None" = None,
        **setting: Any,
    ) -> None:
        self.setting = Setting.checked(arms, setting, from_table=_table is not None)
        self._table = _table
        usual = [*CONTEXTUAL, "thompson"] if self.setting.features else PLAIN
        listed = [policies] if isinstance(policies, str | type) else usual if policies is None else policies
        if not listed:
            raise InputError(f"Name at least one policy: {', '.join(RULES)}.")
        interpreted = not all(isinstance(policy, str) for policy in listed)
        episodes = _checked_episodes(self.setting, episodes, interpreted=interpreted)
        environment = self.setting.environment(_table.rows if _table else None)
        self.course = Course(self.setting, environment, episodes, whole("seed", seed, 0, 2**63 - 1))
        entered = [self._contender(policy) for policy in dict.fromkeys([*listed, BASELINE])]
        self.contenders = self.policies = {contender.name: contender for contender in entered}
        if len(self.policies) < len(entered):
            raise InputError("Two of your policies have the same name. Set `name` on one of the classes.")
        source = (
            f"from {len(_table.rows):,} labelled rows with {self.setting.features} features"
            if _table
            else None
        )
        self.notes = [
            *(_table.notes if _table else ()),
            f"{self.setting.describe(source)}. A trial plays {episodes:,} episodes.",
        ]

    @classmethod
    def from_ab(
        cls,
        source: "Source",
        *,
        arm: str,
        outcome: str,
        success: str | None = None,
        out_of: str | None = None,
        options: "ReadOptions | None" = None,
        **rest: Any,
    ) -> Self:
        """The arms as an A/B test measured them, by default for as many steps as it had participants."""
        from ..ab.groups import read_groups

        groups = read_groups(
            source, arm=arm, outcome=outcome, success=success, out_of=out_of, options=options
        )
        measured: dict[str, Any] = {"steps": min(int(groups.sizes.sum()), MAX_STEPS // 100)}
        if groups.values:
            variance = np.average([values.var(ddof=1) for values in groups.values], weights=groups.sizes - 1)
            measured |= {"rewards": "gaussian", "noise": _rounded(np.sqrt(variance))}
        arms = dict(zip(groups.names, map(_rounded, groups.means), strict=True))
        problem = cls(arms, **measured | {key: value for key, value in rest.items() if value is not None})
        problem.notes = [*groups.notes, *problem.notes]
        return problem._named_after(source)

    @classmethod
    def from_table(
        cls,
        source: "Source",
        *,
        target: str,
        drop: Sequence[str] = (),
        options: "ReadOptions | None" = None,
        **rest: Any,
    ) -> Self:
        """Each step shows a random row; each class of `target` is an arm, and the row's own class pays 1."""
        from .contexts import LabelledTable

        if rest.pop("features", None) or rest.pop("rewards", None) == "gaussian":
            raise InputError("A labelled table sets the features and rewards itself. Leave those out.")
        table = LabelledTable.read(source, target=target, drop=drop, options=options)
        rates = np.bincount(table.rows[:, 0].astype(int), minlength=len(table.classes)) / len(table.rows)
        arms = dict(zip(table.classes, rates.tolist(), strict=True))
        problem = cls(arms, features=table.rows.shape[1] - 1, _table=table, **rest)
        return problem._named_after(source)

    def _named_after(self, source: Any) -> Self:
        if isinstance(source, str | Path):
            self.name = f"{Path(source).name.partition('.')[0]}-bandit"
        return self

    def _contender(self, policy: Any) -> PolicyContender:
        if not isinstance(policy, str):
            return Own(policy, self.course)
        require_known("policy", policy, RULES)
        if policy in CONTEXTUAL and not self.setting.features:
            raise InputError(
                f"{policy} needs contexts. Use --random-arms N --features N, or a labelled --table."
            )
        return BuiltIn(policy, self.course)

    def fingerprints(self) -> dict[str, Any]:
        facts = asdict(self.setting) | {"episodes": self.course.episodes, "episodes' seed": self.course.seed}
        # A list, since the order of named arms matters.
        facts["arms"] = list(facts["arms"].items()) if isinstance(facts["arms"], dict) else facts["arms"]
        if self._table:
            facts |= {"arms": len(self.setting.names), "data": self._table.fingerprint}
            facts["target"] = self._table.spec["target"]
        return facts | {
            f"{name}'s code": each.code for name, each in self.policies.items() if isinstance(each, Own)
        }

    def spec(self) -> dict[str, Any]:
        options = asdict(self.setting) | {"episodes": self.course.episodes, "seed": self.course.seed}
        if self.setting.binary:
            del options["noise"]
        if self.setting.means is not None:
            del options["prior"]
        return {"options": options, "table": self._table.spec if self._table else None}

    @classmethod
    def from_spec(cls, spec: dict[str, Any], *, contenders: Sequence[str], data: Any = None) -> Self:
        _refuse_own(contenders, known=RULES)
        options = spec["options"] | {"policies": contenders}
        if not (table := spec["table"]):
            return cls(**options)
        from ...reading import ReadOptions

        if data is None and not (table["path"] and Path(table["path"]).is_file()):
            cause = f"{table['path']} is gone" if table["path"] else "The table was a DataFrame"
            raise InputError(f"{cause}. Name the table with --data, or in Python with resume(data=...).")
        del options["arms"], options["features"]
        source, reading = table["path"] if data is None else data, ReadOptions(**table["options"])
        return cls.from_table(source, target=table["target"], drop=table["drop"], options=reading, **options)

    def including(self, contenders: Sequence[str]) -> Self:
        _refuse_own(contenders, known={*RULES, *self.policies})
        wider = copy.copy(self)
        wider.contenders = wider.policies = {
            name: self.policies.get(name) or self._contender(name) for name in contenders
        }
        return wider

    def policy(self, name: str, **params: Any) -> BanditPolicy:
        """A live policy for these arms, with no experience yet."""
        setting = self.setting
        return BanditPolicy(
            name,
            setting.names,
            params=params,
            binary=setting.binary,
            origin=setting.origin,
            scale=setting.noise,
            features=setting.features,
            contexts=self._table.contexts if self._table else None,
        )

    def judge(self, entrants: Sequence[ContenderTrials], run: Run) -> Judgement:
        return judging.judge(self, entrants, run)

    @property
    def costs(self) -> Costs:
        judging_time = partial(judging.seconds_to_judge, self.course)
        return Costs(default_budget=150, threads_scale=True, runs_inline=True, seconds_to_judge=judging_time)


def _refuse_own(contenders: Sequence[str], *, known: Any) -> None:
    if own := [name for name in contenders if name not in known]:
        raise InputError(
            f"This study races a policy of your own ({', '.join(own)}), whose code is not stored. To resume, "
            "call studies.tune() in Python again, with the class among the Bandit's policies."
        )


def _rounded(value: float) -> float:
    """So that the order of a table's rows cannot change the problem's identity."""
    return float(f"{value:.10g}")


def _checked_episodes(setting: Setting, episodes: int | None, *, interpreted: bool) -> int:
    work = setting.steps * len(setting.names) * (1 + setting.features**2 // 16)
    if episodes is None:
        affordable = 0 if interpreted else _USUAL_WORK // work // _MIN_EPISODES * _MIN_EPISODES
        episodes = min(max(affordable, _MIN_EPISODES), _MAX_USUAL_EPISODES)
    episodes = whole("episodes", episodes, 1, MAX_EPISODES)
    if work * max(episodes, LANES) > MAX_WORK:
        raise InputError(
            f"One trial of {episodes:,} episodes, {setting.steps:,} steps and {len(setting.names):,} arms "
            "could take an hour or more. Lower --episodes or --steps."
        )
    return episodes
