"""The top of the ladder: how far each member of the shipped model climbs in the time that is left."""

from collections.abc import Sequence
from dataclasses import dataclass

_SERIAL_SHARE = 0.15
"""Of work that is spread over cores: the part that waits, as for Python's interpreter lock."""


@dataclass(frozen=True)
class FinalRung:
    """One way to train a member for shipping."""

    fits: int
    """0 ships the trial's own fits."""
    seconds: float
    """Of each fit."""
    gain: float
    """The share of a full trial's loss that it is expected to take off; below 0 on few rows."""
    parts: int = 1
    """Into how many the sealed rows are dealt."""
    effort: float = 1.0
    rows: int | None = None
    """The size of its sample; None for all rows."""

    def __str__(self) -> str:
        if not self.fits:
            return "its trial's own fits"
        rows = f"{self.rows:,}" if self.rows else "all"
        return f"after {self.fits} × {self.seconds:.2f} s on {rows} rows, with effort {self.effort:g}"


@dataclass(frozen=True)
class MemberLadder:
    contender: str
    weight: float
    rungs: Sequence[FinalRung]
    on_all_rows: FinalRung
    """One fit on all the rows that it can learn from, with the effort of a full trial."""
    runs_alone: bool = False
    """Whether each of its fits takes the whole machine, rather than one core."""

    @property
    def bottom(self) -> FinalRung:
        return min(self.rungs, key=_work)

    @property
    def top(self) -> FinalRung:
        return max(self.rungs, key=lambda rung: rung.gain)

    def reaching(self, gain: float) -> FinalRung:
        """The cheapest rung on all rows that gains at least `gain`, or else as much as any of them."""
        refits = [rung for rung in self.rungs if rung.fits and rung.rows is None]
        gain = min(gain, max(rung.gain for rung in refits))
        return min((rung for rung in refits if rung.gain >= gain), key=lambda rung: rung.fits * rung.effort)


def speed_up(cores: int) -> float:
    """How many times faster work is on `cores` than on one, by Amdahl's law."""
    return 1 / (_SERIAL_SHARE + (1 - _SERIAL_SHARE) / cores)


def seconds_for(
    members: Sequence[MemberLadder], rungs: Sequence[FinalRung], cores: int, machines: int = 1
) -> float:
    """Fits that run alone follow each other. The rest share the cores, and take at least their longest."""
    chosen = list(zip(members, rungs, strict=True))
    alone = sum(_work(rung) for member, rung in chosen if member.runs_alone)
    shared = [rung for member, rung in chosen if rung.fits and not member.runs_alone]
    longest = max((rung.seconds for rung in shared), default=0.0)
    on_one_machine = alone + max(sum(map(_work, shared)) / speed_up(cores), longest)
    return max([on_one_machine / machines, *(rung.seconds for rung in rungs)])


def climb(members: Sequence[MemberLadder], seconds: float, cores: int, machines: int = 1) -> list[FinalRung]:
    """Each member's rung. From the bottom, take the step with the most gain a second until none fits."""
    chosen = [member.bottom for member in members]
    while True:
        best = None
        best_rate = 0.0
        for place, member in enumerate(members):
            for rung in member.rungs:
                rate = _gain_a_second(member, chosen[place], rung, cores)
                higher = [*chosen[:place], rung, *chosen[place + 1 :]]
                if rate > best_rate and seconds_for(members, higher, cores, machines) <= seconds:
                    best = higher
                    best_rate = rate
        if best is None:
            return chosen
        chosen = best


def _gain_a_second(member: MemberLadder, current: FinalRung, higher: FinalRung, cores: int) -> float:
    # The weight is squared, since a minor member's use to the blend fades as the leader gets better.
    gain = member.weight**2 * (higher.gain - current.gain)
    work = _work(higher) - _work(current)
    if member.runs_alone:
        work *= speed_up(cores)
    return gain / max(work, 1e-9)


def _work(rung: FinalRung) -> float:
    return rung.fits * rung.seconds
