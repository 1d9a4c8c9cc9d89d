"""The page of one trial's folder: its files, and the end of its output."""

import itertools
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

from ...objectives.errors import InputError
from ...objectives.trial_folder import last_lines
from ...storage.address import Address
from ..records.stored import StoredStudy
from ..report.page import render

PATH = "/trial"
_MAX_FILES = 200
_LOG_BYTES = 2**16
_MAX_DIGITS = 11


def link(study: str, contender: str, number: int) -> str:
    """A link to a trial's page, in Markdown."""
    query = urlencode({"study": study, "contender": contender, "number": number})
    return f"[This trial's folder and output]({PATH}?{query})"


def page(address: Address, study: str, contender: str, number: str) -> str:
    """The page of a trial as HTML; without a number, that of the winner."""
    if number and not (number.isascii() and number.isdigit() and len(number) <= _MAX_DIGITS):
        raise InputError("A trial's number is a whole number.")
    if number:
        trial_number = int(number)
        title = f"Trial {number} of {contender or study}"
    else:
        trial_number = None
        title = f"The winner of {study}"
    folder = StoredStudy(study, address).trial_dir(trial_number, contender or None)
    return render(
        "trial.html",
        [],
        is_live=True,
        title=title,
        study=study,
        folder=folder,
        files=_files_in(folder),
        output=address.redact("\n".join(last_lines(folder, _LOG_BYTES))),
    )


def _files_in(folder: Path) -> list[tuple[str, int]]:
    """The name of each file, with its size in bytes."""
    files = []
    for path in sorted(itertools.islice(folder.rglob("*"), _MAX_FILES)):
        with suppress(OSError):  # A running program may have just removed it.
            if path.is_file() and not path.name.startswith(".bakeoff"):
                files.append((str(path.relative_to(folder)), path.stat().st_size))
    return files
