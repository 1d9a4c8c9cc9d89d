"""Which of the known names someone meant by a name that does not exist."""

import difflib
import re
from collections.abc import Iterable

_WORD = re.compile(r"[^\W_]+")
_BETWEEN_HUMPS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
"""Where one word of "XGBClassifier" or "RandomForest" ends and the next begins."""
_A_SLIP = 0.8
_ALIKE = 0.6
"""These two are ratios of `difflib`, for which 1 means equal."""
_MIN_ABBREVIATION = 3
_SURE = 6
"""The strength of a slip, and the least that will do for an unlikely name."""
_IN_OTHER_TOOLS = {
    "ntrials": "trials",
    "njobs": "workers",
    "studyname": "name",
    "randomstate": "seed",
    "timeout": "time",
    "prauc": "average_precision",
    "aucpr": "average_precision",
    "auprc": "average_precision",
}
"""Our names for what Optuna, scikit-learn and XGBoost call otherwise."""


def did_you_mean(name: str, known: Iterable[str], unlikely: Iterable[str] = ()) -> str:
    """A question to append to a message, with a space before it. It is empty if no known name is near."""
    meant = nearest(name, known, unlikely)
    if meant is None:
        return ""
    return f" Did you mean {meant!r}?"


def nearest(name: str, known: Iterable[str], unlikely: Iterable[str] = ()) -> str | None:
    """The known name that is likeliest to be meant, whatever the case and the punctuation.

    A name in `unlikely` is chosen only if it is spelt almost the same.

    Example:
        >>> [nearest(name, ["roc_auc", "f1", "mae"]) for name in ("AUC-ROC", "f1-score", "speed")]
        ['roc_auc', 'f1', None]
    """
    letters = "".join(words_of(name))
    given = words_of(_IN_OTHER_TOOLS.get(letters, name))
    close_enough = [other for other in unlikely if _likeness(given, words_of(other))[0] >= _SURE]
    best = None
    best_likeness = (0, 0.0)
    for candidate in [*known, *close_enough]:
        likeness = _likeness(given, words_of(candidate))
        if likeness > best_likeness:
            best = candidate
            best_likeness = likeness
    return best


def _likeness(given: list[str], known: list[str]) -> tuple[int, float]:
    """The strongest sign that two names mean the same, and then how alike they are spelt. Higher is surer."""
    if not given or not known:
        return 0, 0.0
    given_letters = "".join(given)
    known_letters = "".join(known)
    ratio = difflib.SequenceMatcher(None, known_letters, given_letters).ratio()
    signs = [
        given_letters == known_letters,  # LogLoss for log_loss
        sorted(given) == sorted(known),  # auc_roc for roc_auc
        _are_initials(known_letters, given),  # mean_absolute_error for mae
        _are_initials(given_letters, known),  # rf for random_forest
        ratio >= _A_SLIP,  # trails for trials
        set(known) <= set(given),  # f1_score for f1
        set(given) <= set(known),  # auc for roc_auc
        _begins(given_letters, known_letters),  # acc for accuracy
        ratio >= _ALIKE,  # svc for svm
        _abbreviates(given[0], known_letters),  # LGBMClassifier for lightgbm
    ]
    if not any(signs):
        return 0, 0.0
    return len(signs) - signs.index(True), ratio


def words_of(name: str) -> list[str]:
    """The name's words in lower case, whether punctuation or capitals divide them."""
    spaced = _BETWEEN_HUMPS.sub(" ", str(name))
    return _WORD.findall(spaced.casefold())


def _are_initials(letters: str, words: list[str]) -> bool:
    return len(words) > 1 and letters == "".join(word[0] for word in words)


def _begins(short: str, full: str) -> bool:
    return len(short) >= _MIN_ABBREVIATION and full.startswith(short)


def _abbreviates(short: str, full: str) -> bool:
    """Whether `short` is `full` with some letters left out, though not the first."""
    if len(short) < _MIN_ABBREVIATION or short[0] != full[0]:
        return False
    remaining = iter(full)
    return all(letter in remaining for letter in short)
