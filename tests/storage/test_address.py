from urllib.parse import quote

import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.storage.address import locate
from bakeoff.storage.errors import StorageError


@pytest.mark.parametrize("scheme", ["postgres", "postgresql", "postgresql+psycopg2", "mysql", "mariadb"])
def test_every_spelling_of_a_server_gets_the_installed_driver(scheme):
    assert locate(f"{scheme}://me@db/x").url in ("postgresql+psycopg://me@db/x", "mysql+pymysql://me@db/x")


@given(st.text("ab@:/{}#? 'é", min_size=1))
def test_a_password_is_split_off_however_it_is_written(password):
    escaped = quote(password, safe="")
    for url in (f"me:{password}@db:1/x", f"me:{escaped}@db:1/x", f"me@db:1/x?password={escaped}"):
        address = locate(f"postgresql://{url}")
        assert (str(address), address.password) == ("postgresql://me@db:1/x", password)
        assert "password" not in repr(address)


@pytest.mark.parametrize("login", ["", "me@", "me:pw@", "me:p@w@", "me@corp:pw@"])
@pytest.mark.parametrize("option", ["application_name=ann@laptop", "sslrootcert=/home/ann@corp/ca.pem"])
@pytest.mark.parametrize("name", ["x", "x@y"])
def test_an_at_sign_after_the_host_never_changes_it(login, name, option):
    address = locate(f"postgresql://{login}db:5432/{name}?{option}")
    url = sa.make_url(address.url)
    assert (url.host, url.port, dict(url.query)) == ("db", 5432, dict([option.split("=")]))
    assert address.password == (login.partition(":")[2][:-1] or None)


def test_a_keys_password_is_not_shown():
    address = locate("postgresql://me@db/x?sslpassword=hunter2&sslmode=require")
    assert "hunter2" in address.url and "hunter2" not in f"{address} {address!r}"


@pytest.mark.parametrize(
    "typed",
    [
        "postgresql:/me:hunter2@db/x",
        "postgres//me:hunter2@db/x",
        "me:hunter2@db/x",
        "host=db password=hunter2",
        "oracle://me:hunter2@db/x",
        "postgresql://me:hunter2@db",
        "postgresql://me:hunter2?a=b@db/x",
        "sqlite://",
        "sqlite://a.db",
        "sqlite:///file:a.db?immutable=1&uri=true",
        ":memory:",
    ],
)
def test_what_is_no_database_is_refused_without_echo(typed):
    with pytest.raises(StorageError) as refusal:
        locate(typed)
    assert "hunter2" not in str(refusal.value)


def test_a_path_comes_from_the_option_the_environment_or_the_folder(tmp_path, monkeypatch):
    assert locate().file == tmp_path / "bakeoff.db"
    monkeypatch.setenv("BAKEOFF_STORAGE", "sqlite:///team.db")
    assert locate().file == tmp_path / "team.db"
    assert locate("me@work/50% off?.db").file == tmp_path / "me@work/50% off?.db"
