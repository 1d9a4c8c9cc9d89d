"""The families that race on a set of labelled rows, and the checks that they can."""

from collections.abc import Mapping, Sequence
from typing import Self

from ...errors import InputError, given_in_python, missing_library, require_known
from ...formatting import listed
from ..family import Family
from .contender import CrossValidated
from .cross_validation import CrossValidation
from .own_family import require_storable
from .source import BASELINE

_NAMES_OF_BLENDS = ("ensemble", "stack")


class Roster:
    """The chosen families that suit the data, each as a contender. The baseline comes last.

    Args:
        validation: What scores their trials.
        available: The built-in families, by name.
        chosen: Names from `available`, "all", or the user's own families.
    """

    def __init__(
        self, validation: CrossValidation, available: Mapping[str, Family], chosen: Sequence[str | Family]
    ) -> None:
        self._validation = validation
        self.available = available
        wanted = self._families_of(chosen)
        self._left_out = [name for name, family in wanted.items() if not self.suits(family)]
        self.families = {name: family for name, family in wanted.items() if name not in self._left_out}
        self._require_a_rival()
        self._require_scorable()
        self.contenders = {name: CrossValidated(family, validation) for name, family in self.families.items()}

    @property
    def own_families(self) -> dict[str, Family]:
        """The families given in Python. The model may load their classes, and needs them to train again."""
        return {name: family for name, family in self.families.items() if name not in self.available}

    @property
    def notes(self) -> list[str]:
        """Which of the chosen families are left out, and why."""
        if not self._left_out:
            return []
        demand = "obey --monotone" if self._validation.shape.monotone else "take a sparse matrix"
        return [f"Left out, as they cannot {demand}: {listed(self._left_out)}."]

    def suits(self, family: Family) -> bool:
        """Whether the family can learn from this data under these settings."""
        shape = self._validation.shape
        if shape.monotone and not family.obeys_monotone:
            return False
        return family.takes_sparse or not shape.is_sparse

    def with_only(self, names: Sequence[str]) -> Self:
        """A roster of the families with these names, each either built in or on this roster."""
        chosen: list[str | Family] = []
        for name in names:
            if name in self.available:
                chosen.append(name)
            elif name in self.families:
                chosen.append(self.families[name])
            else:
                raise given_in_python(name)
        return type(self)(self._validation, self.available, chosen)

    def validate(self, *, has_encoders: bool = False) -> None:
        """Refuse a family that lacks its library or its GPU, or whose model could not be opened again."""
        for family in self.families.values():
            _ = family.own_classes  # Raises if a model file could not name them.
            if not family.is_installed:
                error = ModuleNotFoundError(f"No module named {family.library!r}", name=family.library)
                raise missing_library(error) or error
        for name, family in self.own_families.items():
            if not hasattr(family, "estimator"):
                require_storable(self.contenders[name], self._validation)
        self.require_gpu(has_encoders=has_encoders)

    def require_gpu(self, *, has_encoders: bool) -> None:
        """Refuse a GPU that was asked for, but that neither a family nor a pretrained encoder can use."""
        device = self._validation.shape.device
        if not device.startswith("cuda"):
            return
        finds_gpu = {name: family.finds_gpu(device) for name, family in self.families.items()}
        if has_encoders:
            from ...pretrained.networks import has_gpu

            finds_gpu["the pretrained encoders"] = has_gpu(device)
        without = [name for name, finds in finds_gpu.items() if finds is False]
        if without:
            raise InputError(
                f"No GPU is usable by {listed(without)} for --device {device}. Check the driver and that "
                "the library is built for CUDA, or tune with --device cpu."
            )
        if not any(finds_gpu.values()):
            raise InputError(f"None of these contenders can use a GPU, so leave out --device {device}.")

    def _families_of(self, chosen: Sequence[str | Family]) -> dict[str, Family]:
        if not chosen:
            raise InputError(f"No model is named. Choose from: {', '.join(self.available)}, or all.")
        families: dict[str, Family] = {}
        for choice in [*chosen, BASELINE]:
            if not isinstance(choice, str):
                if choice.name in (*self.available, *families, *_NAMES_OF_BLENDS):
                    raise InputError(f"The name {choice.name!r} is taken. Give your contender another.")
                families[choice.name] = choice
            elif choice == "all":
                families |= {name: family for name, family in self.available.items() if family.is_installed}
            else:
                require_known("model", choice, [*self.available, "all"])
                families[choice] = self.available[choice]
        families[BASELINE] = families.pop(BASELINE)
        return families

    def _require_a_rival(self) -> None:
        """Refuse a race in which all but the baseline were left out."""
        if self._left_out and len(self.families) == 1:
            suited = [name for name, family in self.available.items() if self.suits(family)]
            rivals = [name for name in suited if name != BASELINE]
            raise InputError(f"{self.notes[0]} Choose from: {', '.join(rivals)}.")

    def _require_scorable(self) -> None:
        validation = self._validation
        others = [name for name, family in self.families.items() if not hasattr(family, "estimator")]
        if validation.scorer_context.reads_estimator and others != [BASELINE]:
            raise InputError(
                f"The metric {validation.scorer.name} looks into the estimator, so it cannot score "
                f"{others[0]}. Race only your own estimators, or score the predictions alone."
            )
