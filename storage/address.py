"""Where a database is. The password is split off at once, so that no URL that is passed on holds it."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from .errors import StorageError

if TYPE_CHECKING:
    import sqlalchemy as sa

DEFAULT_FILE = "bakeoff.db"
_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mysql+pymysql",
}
_PASSWORD_OPTIONS = ("password", "passwd")
_QUERY = re.compile(r"\?[\w-]+=")
_MISTYPED_URL = re.compile(rf"^({'|'.join(_DRIVERS)})(\+\w+)?(:|//)|:[^/\\]+@|password=", re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class Address:
    url: str
    file: Path | None = None
    password: str | None = None

    def __str__(self) -> str:
        return str(self.file or without_password(self.url))

    def __repr__(self) -> str:
        return f"<Address {self}>"

    def redact(self, text: str) -> str:
        if not self.password:
            return text
        return text.replace(self.password, "***")


def parse_url(text: str) -> "sa.URL":
    """SQLAlchemy's reading of a URL, in which only the last "@" before the database's name ends the login.

    Left alone, it takes an "@" in the password or in the query for that one, and connects to another host.
    """
    import sqlalchemy as sa

    scheme, _, rest = text.partition("://")
    before_query = _QUERY.split(rest)[0]
    before_name, _, _ = before_query.rpartition("/")
    login, separator, _ = before_name.rpartition("@")
    after_login = rest[len(login + separator) :]
    escaped = login.replace("@", "%40") + separator + after_login.replace("@", "%40")
    try:
        return sa.make_url(f"{scheme}://{escaped}")
    except (ValueError, sa.exc.ArgumentError):  # pyright: ignore[reportAttributeAccessIssue]
        raise _malformed() from None


def without_password(text: str) -> str:
    """A URL as it may be shown: without the driver, the password, or that of a client's key."""
    try:
        url = parse_url(text)
    except StorageError:
        return f"{text.partition(':')[0]}://..."
    secrets = [option for option in url.query if option.endswith(_PASSWORD_OPTIONS)]
    return str(_without(url, secrets).set(drivername=url.get_backend_name()))


def locate(storage: "str | Path | Address | None" = None) -> Address:
    """Read a URL or a path; by default `BAKEOFF_STORAGE`, or else bakeoff.db in the current folder."""
    if isinstance(storage, Address):
        return storage
    given = str(storage or os.environ.get("BAKEOFF_STORAGE") or DEFAULT_FILE)
    scheme, is_url, rest = given.partition("://")
    backend = scheme.partition("+")[0].lower()
    if is_url and backend in _DRIVERS:
        return _server_address(parse_url(f"{_DRIVERS[backend]}://{rest}"))
    if is_url and backend != "sqlite":
        raise StorageError(
            f"The storage scheme {scheme.partition(':')[0]!r} is unknown. Give a path, or a URL that "
            "starts with sqlite:///, postgresql:// or mysql://."
        )
    if not is_url and _MISTYPED_URL.search(given):
        # As a file's name, it would keep the study from the team and show the password to everyone.
        raise StorageError(
            "The storage looks like a mistyped URL. Write postgresql://USER:PASSWORD@HOST/NAME."
        )
    path = _sqlite_path(given) if is_url else given
    if path in ("", ":memory:"):
        raise StorageError("A database in memory would lose the study. Give a file name as the storage.")
    file = Path(path).expanduser().absolute()
    return Address(f"sqlite:///{file}", file)


def _server_address(url: "sa.URL") -> Address:
    if not url.database:
        raise _malformed()
    in_query = [url.normalized_query[option][-1] for option in _PASSWORD_OPTIONS if option in url.query]
    password = url.password or next(iter(in_query), None)
    return Address(str(_without(url, _PASSWORD_OPTIONS)), password=password)


def _sqlite_path(text: str) -> str:
    import sqlalchemy as sa

    if ":///" in text:
        url = sa.make_url(text)
        if "uri" not in url.query:
            return url.database or ""
    raise StorageError("Give an SQLite database by its path, or as sqlite:///PATH with three slashes.")


def _without(url: "sa.URL", options: Sequence[str]) -> "sa.URL":
    return url._replace(password=None).difference_update_query(options)


def _malformed() -> StorageError:
    return StorageError(
        "The storage URL should read like postgresql://USER:PASSWORD@HOST:PORT/NAME. "
        "In a password, write ? as %3F."
    )
