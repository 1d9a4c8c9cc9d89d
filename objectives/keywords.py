"""Messages are written with the command's flags. In Python they name the keywords instead."""

import re

speaks_of_flags = False
"""The command line sets this."""

_SWITCHES = (
    "shuffle|same-objective|until-converged|drop-column|per-row|per-person|sequential|estimate-propensity|"
    "held-out|fewest"
)
_OF_READING = ("query", "sheet", "encoding", "separator", "decimal", "files")
_WITH_A_VALUE = (
    "ab|action|arms?|at-end|backbone|blank|by|categories|class|cluster|config|contender|context|costs|data|"
    "device|direction|drop|episodes|episode-seed|estimators|explain|exposure|failed|features|format|from|"
    "from-storage|gpus|group|interval|keep|keep-best|log|max-latency|metric|min-precision|models|monotone|name|"
    "noise|order-by|out-of|outcome|policy|position|positive|prior|propensity|quantile|random-arms|repeats|"
    "result|rewards?|rows?|sample-rate|sampler|size|space|split|split-seed|steps?|storage|success|table|target|"
    "task|test|text|threshold|time|top|trial-dirs|trials|trust|types|weight|where|workers|"
    "available|baseline|cap|date|difference|guardrail|lift|outcomes|per-day|planned|power|sd|tolerance|unit"
)
_RENAMED = {"from": "start_from", "class": "label"}
_WHOLE = {
    "--no-calibrate": "calibrate=False",
    "--no-ensemble": "ensemble=False",
    "--day-first": "ReadOptions(day_first=True)",
    "--month-first": "ReadOptions(day_first=False)",
}
_CHOICES = (
    "binary|multiclass|regression|minimize|maximize|cpu|cuda|none|finish|stop|ridge|"
    "balanced_accuracy|f1|cost|recall|pinball|poisson|native|mlflow"
)
_VALUE = rf"""'[^']*'|\w+=[^\s]*\w|\d(?:[\w.,%]*[\w%])?|[A-Z]+\b|/\S*\w|(?:{_CHOICES})\b"""
_PART = re.compile(
    # A command to type keeps its flags, and so does what a user wrote.
    r"""(?P<kept>\bbakeoff [a-z]+ .*?(?=[.;](?:\s|$)|$)|(?<!\w)'[^']*'|"[^"]*")"""
    rf"|(?P<whole>{'|'.join(_WHOLE)})\b"
    rf"|(?<![\w-])--(?P<switch>{_SWITCHES})(?![\w=-])"
    rf"|(?<![\w-])--(?P<name>{_WITH_A_VALUE}|{'|'.join(_OF_READING)})(?![\w=-])(?: (?P<value>{_VALUE}))?",
    re.MULTILINE,
)


def for_the_reader(message: str) -> str:
    """The message with flags on the command line, and with keywords in Python."""
    return message if speaks_of_flags else in_python_terms(message)


def in_python_terms(message: str) -> str:
    """The message with each flag of ours as its keyword.

    Example:
        >>> in_python_terms("Use --task multiclass, a longer --time, or --shuffle.")
        'Use task="multiclass", a longer time=, or shuffle=True.'
    """
    return _PART.sub(_keyword, message)


def _keyword(match: re.Match[str]) -> str:
    """What replaces a match of `_PART`."""
    if match["kept"]:
        return match["kept"]
    if match["whole"]:
        return _WHOLE[match["whole"]]
    if match["switch"]:
        return f"{match['switch'].replace('-', '_')}=True"
    name = match["name"]
    value = match["value"] or ""
    if not re.fullmatch(r"'.*'|[\d.]*|[A-Z]+", value):
        value = f'"{value}"'
    keyword = f"{_RENAMED.get(name, name.replace('-', '_'))}={value}"
    return f"ReadOptions({keyword})" if name in _OF_READING else keyword
