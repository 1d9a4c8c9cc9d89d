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
"""Beside this many other folders, all with subfolders of their own, a `train` folder is a class."""

Labels = dict[str, str]
"""Each file's class, by the file's name from the folder that the user gave."""


def classes_of(names: Sequence[str], root: Path, notes: list[str]) -> tuple[Labels, int]:
    """Each file's class, and how many files, the last ones, are in a test split.

    A class may well be named `train`, so folders are taken for splits only if most have a split's name.
    """
    in_folders = [name for name in names if "/" in name]
    folders = dict.fromkeys(name.split("/")[0] for name in in_folders)
    roles = {folder: _role(folder) for folder in folders}
    splits = [folder for folder, role in roles.items() if role]
    inside = {folder: _classes_in(folder, names) for folder in splits}
    trains = [folder for folder in splits if roles[folder] == "train" and _class_count(inside[folder]) > 1]

    if 2 * len(splits) <= len(roles):
        is_nested = all(name.count("/") > 1 for name in in_folders)
        has_rivals = len(roles) - len(splits) >= _MIN_RIVALS
        if trains and not (is_nested and has_rivals):
            raise InputError(
                f"{str(root / trains[0])!r} could be a class, or the training split of a download. If it is "
                "a split, name that folder itself; if it is a class, rename it."
            )
        return _labels_under("", names), 0
    if not trains:
        has_subfolders = any(inside.values())
        has_train_and_test = {"train", "test"} <= set(roles.values())
        if not has_subfolders and not has_train_and_test:
            return _labels_under("", names), 0  # Such as valid and invalid tickets.
        raise InputError(
            f"The subfolders of {str(root)!r} are splits ({listed(splits)}), and no training split has a "
            "subfolder for each class. Sort the files into such folders, and name the folder that holds them."
        )

    known = _of_trained_classes(inside, trains)
    tests = [folder for folder in known if roles[folder] == "test"]
    rest = [folder for folder in known if folder not in tests]
    notes.append(_note_on_splits(rest, tests))
    labels: Labels = {}
    for folder in [*rest, *tests]:
        labels.update(known[folder])
    return labels, sum(len(known[folder]) for folder in tests)


def _class_count(labels: Labels) -> int:
    return len(set(labels.values()))


def _of_trained_classes(inside: dict[str, Labels], trains: Sequence[str]) -> dict[str, Labels]:
    """For each split, the files of classes that a training split has. A split without any is left out."""
    classes = {label for folder in trains for label in inside[folder].values()}
    known = {}
    for folder, labels in inside.items():
        kept = {name: label for name, label in labels.items() if label in classes}
        if kept:
            known[folder] = kept
    return known


def _note_on_splits(rest: Sequence[str], tests: Sequence[str]) -> str:
    sealed = "a part is sealed"
    if tests:
        sealed = f"{listed(tests)} is sealed, and the model never learns from it"
    return f"The folder holds splits. The classes are the subfolders of {listed(rest)}; {sealed}."


def _labels_under(folder: str, names: Sequence[str]) -> Labels:
    """The classes of the files in subfolders of `folder`, which is empty or ends in a slash."""
    labels = {}
    for name in names:
        if name.startswith(folder):
            parts = name.removeprefix(folder).split("/")
            if len(parts) > 1:
                labels[name] = unicodedata.normalize("NFC", parts[0])
    return labels


def _role(folder: str) -> str | None:
    """The split that a word of the folder's name suggests, as in `seg_train`, `TestSet` or `val2017`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", folder).casefold()
    words = [re.sub(r"(set|data|s)$", "", word) for word in re.findall("[a-z]+", spaced)]
    for role, pattern in _ROLES.items():
        if any(pattern.fullmatch(word) for word in words):
            return role
    return None


def _classes_in(split: str, names: Sequence[str]) -> Labels:
    """Archives often unpack as `train/train/CLASS`, so a lone subfolder is looked into."""
    folder = f"{split}/"
    labels = _labels_under(folder, names)
    while _class_count(labels) == 1:
        first_name = next(iter(labels))
        subfolder = first_name.removeprefix(folder).split("/")[0]
        folder += f"{subfolder}/"
        deeper = _labels_under(folder, names)
        if len(deeper) < len(labels):
            break
        labels = deeper
    return labels
