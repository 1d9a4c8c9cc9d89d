"""A simulated bandit as a problem: which policy, with which settings, regrets least?"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from ... import timing
from ...contender import OutOfTime, Run
from ...decisions.columns import ExperimentOptions, numbers_in
from ...errors import InputError, require_known
from ...problem import ContenderTrials, Costs, Judgement, Problem, rebuilt
from ...sealed import Sealed
from ...settings import path_of, takes
from ...sources import fingerprint
from . import judging
from .contenders import SEALED, BuiltInPolicy, PolicyContender, UserPolicy
from .model import BanditPolicy
from .rules import BASELINE, CONTEXTUAL, PLAIN, RULES
from .settings import BanditSettings
from .simulation import Simulation

if TYPE_CHECKING:
    from ...reading import Source

_ABOUT_DATA = ("target", "drop", "action", "reward", "propensity", "context", "arm", "outcome", "experiment")


class Bandit(Problem):
    """The problem of finding the best bandit policy by simulation. Give it to `studies.tune`.

    A bandit policy learns which of several options, called arms, pays best while it plays them. Policies race
    for the least regret: the reward that is lost by not always playing the best arm. To take the arms from
    data, use `from_log`, `from_ab` or `from_table`.

    Example:
        >>> Bandit({"old": 0.10, "new": 0.12}, steps=5000, episodes=512).notes
        ['2 Bernoulli arms with means from 0.1 to 0.12; 5,000 steps. A trial plays 512 episodes.']
    """

    _in_help = ()
    kind = name = "bandit"
    metric = metric_label = "regret"
    direction = "minimize"
    baseline = BASELINE
    unseen = "new episodes"

    @takes(BanditSettings)
    def __init__(self, settings: BanditSettings) -> None:
        simulation = _simulation(_normalised(settings))
        settings = simulation.settings
        self.simulation = simulation
        self.settings = settings
        self.sealed = Sealed([settings.seed, SEALED])

        entered = [self._contender(policy) for policy in _policies_to_race(simulation)]
        self.policies = {contender.name: contender for contender in entered}
        self.contenders = self.policies
        if len(self.policies) < len(entered):
            raise InputError("Two of your policies have the same name. Set `name` on one of the classes.")
        self._classes = {policy.name: policy.player for policy in entered if isinstance(policy, UserPolicy)}
        self._code = {f"policy {name}'s code": fingerprint(player) for name, player in self._classes.items()}

        self.notes = [*simulation.notes, simulation.describe()]
        path = path_of(settings.ab or settings.source)
        if path:
            self.name = f"{path.name.partition('.')[0]}-bandit"

    @classmethod
    def from_log(
        cls, source: "Source", *, action: str, reward: str, propensity: str, **settings: Any
    ) -> Self:
        """Arms as uncertain as a log leaves them, and policies that start from its experience.

        Args:
            source: A file or a DataFrame, with a row for each decision.
            action: The column of the arm that was played.
            reward: The column of what it earned.
            propensity: The column of the probability with which it was played.
            settings: As for `Bandit`. `context` names the columns that contextual policies may look at.

        Example:
            >>> import pandas as pd
            >>> log = pd.DataFrame({"arm": ["a", "b"] * 100, "click": [0, 1, 0, 0] * 50, "p": 0.5})
            >>> Bandit.from_log(log, action="arm", reward="click", propensity="p").policy("ucb").choose()
            'b'
        """
        return cls(source=source, action=action, reward=reward, propensity=propensity, **settings)

    @classmethod
    def from_table(cls, source: "Source", *, target: str, **settings: Any) -> Self:
        """Each step shows a random row; each class is an arm, and the row's own class pays 1.

        Args:
            source: A file or a DataFrame.
            target: The column of classes.
            settings: As for `Bandit`. `drop` names columns to leave out.
        """
        return cls(source=source, target=target, **settings)

    @classmethod
    def from_ab(cls, source: "Source", *, arm: str, outcome: str, **settings: Any) -> Self:
        """The arms as an A/B test measured them, by default for as many steps as it had participants.

        Args:
            source: A file or a DataFrame.
            arm: The column that says which variant a row saw.
            outcome: The column of rewards.
            settings: As for `Bandit`; and `success`, `out_of`, `per_row` and `blank`, as for `ab_test`.
        """
        reading = {key: settings.pop(key) for key in vars(ExperimentOptions()) if key in settings}
        settings["experiment"] = ExperimentOptions(**reading)
        return cls(source=source, arm=arm, outcome=outcome, **settings)

    def _contender(self, policy: Any) -> PolicyContender:
        if not isinstance(policy, str):
            return UserPolicy(policy, self.simulation)
        require_known("policy", policy, RULES)
        if policy in CONTEXTUAL and not self.simulation.features:
            raise InputError(f"{policy} needs contexts. Use --features N, --table, or --log with --context.")
        return BuiltInPolicy(policy, self.simulation)

    def fingerprints(self) -> dict[str, Any]:
        fingerprints: dict[str, Any] = {}
        if isinstance(self.settings.arms, dict):  # As a list, so that the arms' order counts.
            fingerprints["arms"] = list(self.settings.arms.items())
        if self.simulation.fingerprint:
            fingerprints["data"] = self.simulation.fingerprint
        return fingerprints | self._code

    def code_fingerprints(self) -> dict[str, Any]:
        return self._code

    @classmethod
    def from_spec(cls, spec: dict[str, Any], *, contenders: Sequence[str], data: Any = None) -> Self:
        _refuse_own(contenders, known=RULES)
        return super().from_spec(spec, contenders=contenders, data=data)

    def including(self, contenders: Sequence[str]) -> Self:
        _refuse_own(contenders, known={*RULES, *self.policies})
        return rebuilt(self, policies=[self._classes.get(name, name) for name in contenders])

    def policy(self, name: str, **params: Any) -> BanditPolicy:
        """A live policy for these arms. It starts from the log's experience, or else with none.

        Args:
            name: A built-in policy, such as "thompson".
            params: The policy's settings; by default the textbook's.
        """
        simulation = self.simulation
        policy = BanditPolicy(
            name,
            simulation.names,
            params=params,
            min_probability=self.settings.min_probability,
            binary=simulation.binary,
            origin=simulation.origin,
            scale=simulation.noise,
            features=simulation.features,
            contexts=simulation.contexts,
        )
        if simulation.log:
            policy.start_from(simulation.log, simulation.vectors)
        return policy

    def judge(self, searches: Sequence[ContenderTrials], run: Run) -> Judgement:
        judgement = judging.judge(self.simulation, self.policies, searches, self.sealed.open(), run)
        if judgement.is_hurried and run.to_beat is not None:
            raise OutOfTime  # The earlier verdict stays.
        winner = judgement.winner
        model = None
        if winner in RULES:
            model = self.policy(winner, **judgement.results[winner].params)
        return replace(judgement, model=model)

    @property
    def costs(self) -> Costs:
        return Costs(
            default_budget=timing.BANDIT_TRIALS,
            max_workers=1,
            runs_inline=True,
            seconds_to_judge=partial(judging.seconds_to_judge, self.simulation),
            judges_without_trials=True,
        )


def _policies_to_race(simulation: Simulation) -> list[Any]:
    """The names and classes that the user listed, or the usual policies; and the baseline."""
    listed = simulation.settings.policies
    if listed is None:
        listed = [*CONTEXTUAL, "thompson"] if simulation.features else list(PLAIN)
    if not listed:
        raise InputError(f"Name at least one policy: {', '.join(RULES)}.")
    return list(dict.fromkeys([*listed, BASELINE]))


def _normalised(given: BanditSettings) -> BanditSettings:
    """Text becomes numbers, and a lone name a list. A study stores a number of random arms as `arms`."""
    if sum(way is not None for way in (given.arms, given.random_arms, given.source)) != 1:
        raise InputError("Give one of --arms 0.1,0.2,0.5, --random-arms N, --log, --table and --ab FILE.")
    lists: dict[str, Any] = {}
    for name in ("policies", "drop", "context"):
        value = getattr(given, name)
        if isinstance(value, str | type):
            lists[name] = [value]
    arms = given.random_arms
    if arms is None:
        arms = numbers_in(given.arms, "--arms")
    experiment = None if given.experiment == ExperimentOptions() else given.experiment
    return replace(
        given,
        **lists,
        arms=arms,
        random_arms=None,
        prior=numbers_in(given.prior, "--prior"),
        experiment=experiment,
    )


def _simulation(settings: BanditSettings) -> Simulation:
    named = {name for name in _ABOUT_DATA if getattr(settings, name)}
    if settings.source is not None:
        from . import data  # It loads pandas.

        if named - {"drop"} == {"target"}:
            return data.read_labelled(settings)
        if named - {"context"} == {"action", "reward", "propensity"}:
            return data.read_logged(settings)
        if named - {"experiment"} == {"arm", "outcome"}:
            return data.read_measured(settings)
    elif not named:
        return Simulation.of(settings)
    raise InputError(
        "These go together: --table FILE --target COL [--drop A,B]; --log FILE --action COL --reward COL "
        "--propensity COL [--context A,B]; --ab FILE --arm COL --outcome COL [--out-of COL and the like]."
    )


def _refuse_own(contenders: Sequence[str], *, known: Collection[str]) -> None:
    own = [name for name in contenders if name not in known]
    if own:
        raise InputError(
            f"This study races a policy of your own ({', '.join(own)}), whose code is not stored. To resume, "
            "call studies.tune() in Python again, with the class among the Bandit's policies."
        )
