"""What a script gets in place of its own Optuna database, which is then only read."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from optuna.storages import BaseStorage, InMemoryStorage, RDBStorage
from optuna.study import StudyDirection


class StandIn(InMemoryStorage):
    """A storage in memory that copies a study from `real`, a URL or a storage, when it is first asked for.

    Unless `finds_duplicates`, creating a study does not ask, and so gives an empty one.
    """

    def __init__(self, real: str | BaseStorage, *, finds_duplicates: bool) -> None:
        super().__init__()
        self._real = real
        self._finds_duplicates = finds_duplicates
        self.copied: dict[str, int] = {}
        """For each name that is settled, how many trials came from the database."""

    def create_new_study(self, directions: Sequence[StudyDirection], study_name: str | None = None) -> int:
        if study_name and self._finds_duplicates:
            self._copy(study_name)
        if study_name:
            self.copied.setdefault(study_name, 0)
        return super().create_new_study(directions, study_name)

    def get_study_id_from_name(self, study_name: str) -> int:
        self._copy(study_name)
        return super().get_study_id_from_name(study_name)

    def get_all_studies(self) -> list[Any]:
        for study in self._opened().get_all_studies():
            self._copy(study.study_name)
        return super().get_all_studies()

    def delete_study(self, study_id: int) -> None:
        self.copied[self.get_study_name_from_id(study_id)] = 0
        super().delete_study(study_id)

    def __reduce__(self) -> tuple[Any, ...]:
        """A study that the script saves opens without bakeoff."""
        plain = InMemoryStorage()
        vars(plain).update({name: vars(self)[name] for name in vars(plain)})
        return copy.copy, (plain,)

    def _copy(self, name: str) -> None:
        if name in self.copied:
            return
        real = self._opened()
        with suppress(KeyError):
            theirs = real.get_study_id_from_name(name)
            ours = super().create_new_study(real.get_study_directions(theirs), name)
            for key, value in real.get_study_user_attrs(theirs).items():
                self.set_study_user_attr(ours, key, value)
            for key, value in real.get_study_system_attrs(theirs).items():
                self.set_study_system_attr(ours, key, value)
            for trial in real.get_all_trials(theirs, deepcopy=False):
                self.create_new_trial(ours, trial)
            self.copied[name] = self.get_n_trials(ours)

    def _opened(self) -> BaseStorage:
        if not isinstance(self._real, str):
            return self._real
        file = self._real.partition("sqlite:///")[2].partition("?")[0]
        if self._real.startswith("sqlite") and not Path(file).is_file():
            return InMemoryStorage()  # Opening the database would create its file.
        return RDBStorage(self._real)
