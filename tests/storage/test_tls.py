"""TLS options in a URL, against the servers of .ci/servers. Their certificate is for 127.0.0.1 alone."""

import os
import ssl
from contextlib import closing

import pytest
import sqlalchemy as sa

from bakeoff.storage import mysql_tls
from bakeoff.storage.address import locate
from bakeoff.storage.engines import create_engine
from bakeoff.storage.errors import StorageError
from bakeoff.storage.schema import create_database

CIPHER = {
    "postgres": "SELECT pid, cipher FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
    "mysql": "SHOW SESSION STATUS LIKE 'Ssl_cipher'",
}


@pytest.fixture
def is_encrypted(new_database):
    if "BAKEOFF_TEST_SERVERS" not in os.environ:
        pytest.skip("only the certificate of .ci/servers is known")

    def connect(kind, options, host="127.0.0.1"):
        options = options.format(ca=f"{os.environ['BAKEOFF_TEST_SERVERS']}/server.pem")
        url = f"{new_database(kind).replace('127.0.0.1', host)}?{options}"
        with closing(create_database(locate(url))) as database:
            return bool(database.read(lambda tx: tx.execute(sa.text(CIPHER[kind])).one()[1]))

    return connect


@pytest.mark.parametrize(
    ("kind", "options", "expected"),
    [
        ("postgres", "sslmode=verify-full&sslrootcert={ca}", True),
        ("postgres", "sslmode=disable", False),
        ("mysql", "ssl_ca={ca}&ssl_verify_cert=true&ssl_verify_identity=true", True),
        ("mysql", "ssl-mode=REQUIRED", True),
        ("mysql", "ssl=true&ssl_disabled=false", True),
        ("mysql", "ssl_disabled=true", False),
    ],
)
def test_options_reach_the_server(is_encrypted, kind, options, expected):
    assert is_encrypted(kind, options) == expected


@pytest.mark.parametrize(
    ("kind", "options", "host"),
    [
        ("postgres", "sslmode=verify-full&sslrootcert={ca}", "localhost"),
        ("mysql", "ssl_ca={ca}", "localhost"),
        ("mysql", "ssl_verify_cert=true", "127.0.0.1"),
    ],
)
def test_a_certificate_that_does_not_verify_is_refused(is_encrypted, kind, options, host):
    with pytest.raises(StorageError, match="certificate"):
        is_encrypted(kind, options, host)


@pytest.mark.parametrize(
    ("options", "verifies", "checks_name"),
    [
        ({"sslmode": "required"}, False, False),
        ({"ssl_capath": "."}, True, True),
        ({"ssl_capath": ".", "ssl_check_hostname": "false"}, True, False),
        ({"ssl_capath": ".", "ssl_verify_identity": "0"}, True, False),
        ({"ssl_capath": ".", "ssl_verify_cert": "false"}, False, False),
        ({"ssl_verify_identity": "true"}, True, True),
    ],
)
def test_each_spelling_asks_for_its_checks(options, verifies, checks_name):
    context = mysql_tls.connect_arguments(options)["ssl"]
    assert (context.verify_mode == ssl.CERT_REQUIRED, context.check_hostname) == (verifies, checks_name)


@pytest.mark.parametrize("option", ["ssl=maybe", "ssl_mode=on", "ssl_ca=none.pem", "sslaccept=1", "useSSL=1"])
def test_a_bad_option_is_one_error(option):
    pytest.importorskip("pymysql")
    with pytest.raises(StorageError, match="Cannot use the options"):
        create_engine(locate(f"mysql://me@db/x?{option}"))
