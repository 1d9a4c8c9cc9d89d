"""What each kind of problem is like, for code that knows only a study's `kind`. It loads nothing heavy."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Traits:
    """The defaults are those of a kind that a user defines."""

    has_labels: bool = False
    """Whether new labelled rows can test the verdict's claim."""
    has_columns: bool = False
    """Whether its model reads a table's columns, so that it can be served, explained and tuned `--from`."""
    has_own_code: bool = False
    """Whether its trials run the user's function or program, and so may have folders."""
    objective_is_data: bool = False
    """Whether its `--data` is the Python file that holds the objective."""
    imports_python_files: bool = True
    """Whether the Python files that its settings name are imported, rather than run as programs."""
    may_fork_early: bool = False
    """Whether the command may fork its workers as soon as the problem is built."""
    has_own_ranges: bool = False
    """Whether the user wrote the search ranges, rather than bakeoff."""
    widens_with: str = "--space"
    """The option with which a range is made wider; empty where that is done in the user's own tool."""
    names_no_contender: bool = False
    """Whether a space's file lists parameters, rather than a table for each contender."""
    can_resume: bool = True
    """Whether `bakeoff resume` can go on with it."""


_TRAITS = {
    "table": Traits(has_labels=True, has_columns=True, may_fork_early=True),
    "matrix": Traits(has_labels=True),
    "audio": Traits(has_labels=True),
    "images": Traits(has_labels=True),
    "function": Traits(
        has_own_code=True,
        objective_is_data=True,
        may_fork_early=True,
        has_own_ranges=True,
        widens_with="--same-objective",
    ),
    "command": Traits(
        has_own_code=True,
        imports_python_files=False,
        may_fork_early=True,
        has_own_ranges=True,
        names_no_contender=True,
    ),
    "search": Traits(has_own_ranges=True, widens_with="", can_resume=False),
    # Their trials run elsewhere: by ask and tell, and in Optuna itself.
    "external": Traits(has_own_ranges=True, can_resume=False),
    "optuna": Traits(has_own_ranges=True, widens_with="", can_resume=False),
}


def traits_of(kind: str) -> Traits:
    return _TRAITS.get(kind, Traits())
