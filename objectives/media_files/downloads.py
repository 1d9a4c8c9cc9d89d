"""Which subfolders are classes. A download's, such as `train/CLASS` beside `test/CLASS`, are splits."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from ..formatting import listed

_ROLES = {
    "train": re.compile(r"train(ing|val)?"),
    "test": re.compile(r"test(ing)?|eval(uation)?|holdout"),
    "validation": re.compile(r"val(id(ation)?)?|dev"),
    "unlabelled": re.compile(r"pred(ict(ion)?)?|inference|unlabell?ed|submission"),
}
_MIN_RIVALS = 3

Labels = dict[str, str]
"""Each file's class, by the file's name from the folder that the user gave."""


def classes_of(names: Sequence[str], root: Path, notes: list[str]) -> tuple[Labels, int]:
    """With the number of files, the last ones, in a test split. A class may well be named `train`."""
    roles = {folder: _role(folder) for folder in dict.fromkeys(n.split("/")[0] for n in names if "/" in n)}
    splits = [folder for folder, role in roles.items() if role]
    inside = {folder: _classes_in(folder, names) for folder in splits}
    trains = [folder for folder in splits if roles[folder] == "train" and len({*inside[folder].values()}) > 1]
    if 2 * len(splits) <= len(roles):
        is_nested = all(name.count("/") > 1 for name in names if "/" in name)
        if trains and not (is_nested and len(roles) - len(splits) >= _MIN_RIVALS):
            raise InputError(
                f"{str(root / trains[0])!r} could be a class, or the training split of a download. If it is "
                "a split, name that folder itself; if it is a class, rename it."
            )
        return _labels_under("", names), 0
    if not trains:
        if not any(inside.values()) and not {"train", "test"} <= set(roles.values()):
            return _labels_under("", names), 0  # Such as valid and invalid tickets.
        raise InputError(
            f"The subfolders of {str(root)!r} are splits ({listed(splits)}), and no training split has a "
            "subfolder for each class. Sort the files into such folders, and name the folder that holds them."
        )
    classes = {label for folder in trains for label in inside[folder].values()}
    known = {
        folder: labels
        for folder in splits
        if (labels := {name: label for name, label in inside[folder].items() if label in classes})
    }
    tests = [folder for folder in known if roles[folder] == "test"]
    rest = [folder for folder in known if folder not in tests]
    sealed = f"{listed(tests)} is sealed, and the model never learns from it" if tests else "a part is sealed"
    notes.append(f"The folder holds splits. The classes are the subfolders of {listed(rest)}; {sealed}.")
    labels = {name: label for folder in [*rest, *tests] for name, label in known[folder].items()}
    return labels, sum(len(known[folder]) for folder in tests)


def _labels_under(folder: str, names: Sequence[str]) -> Labels:
    """For the files in subfolders of `folder`, which is empty or ends in a slash."""
    parts = {name: name.removeprefix(folder).split("/") for name in names if name.startswith(folder)}
    return {name: unicodedata.normalize("NFC", each[0]) for name, each in parts.items() if each[1:]}


def _role(folder: str) -> str | None:
    """By a word of its name, as in `seg_train`, `TestSet` or `val2017`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", folder).casefold()
    words = [re.sub(r"(set|data|s)$", "", word) for word in re.findall("[a-z]+", spaced)]
    return next((role for role, pattern in _ROLES.items() if any(map(pattern.fullmatch, words))), None)


def _classes_in(split: str, names: Sequence[str]) -> Labels:
    """Archives often unpack as `train/train/CLASS`, so a lone subfolder is looked into."""
    labels = _labels_under(folder := f"{split}/", names)
    while len({*labels.values()}) == 1:
        folder += next(iter(labels)).removeprefix(folder).split("/")[0] + "/"
        if len(deeper := _labels_under(folder, names)) < len(labels):
            break
        labels = deeper
    return labels
