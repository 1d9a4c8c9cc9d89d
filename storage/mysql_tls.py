"""The TLS options of a MySQL URL, for PyMySQL.

Passed on as they are, "false" would count as true, and `ssl_verify_cert` would discard `ssl_ca`.
"""

import ssl
from collections.abc import Mapping
from typing import Any

from sqlalchemy.util import asbool

_MODES = ("DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY")
_FILES = ("ca", "capath", "cert", "key", "key_password")
# PyMySQL's and SQLAlchemy's switches: the mode that each asks for when on, and when off.
_SWITCHES = {
    "": ("REQUIRED", "DISABLED"),
    "check_hostname": ("VERIFY_IDENTITY", "VERIFY_CA"),
    "verify_cert": ("VERIFY_CA", "REQUIRED"),
    "verify_identity": ("VERIFY_IDENTITY", None),
    "disabled": ("DISABLED", None),
}


def connect_arguments(query: Mapping[str, str]) -> dict[str, Any]:
    """`query` holds the options that start with "ssl". Raises ValueError or OSError for a bad one."""
    options = {key[3:].replace("-", "_").lstrip("_"): value for key, value in query.items()}
    unknown = options.keys() - {"mode", "cipher", *_FILES, *_SWITCHES}
    if unknown:
        raise ValueError(f"there is no TLS option 'ssl_{min(unknown)}'")
    mode = _mode(options)
    if mode in ("DISABLED", "PREFERRED"):
        return {"ssl_disabled": mode == "DISABLED"}
    context = ssl.create_default_context(cafile=options.get("ca"), capath=options.get("capath"))
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # The certificates that MySQL makes itself fail it.
    context.check_hostname = mode == "VERIFY_IDENTITY"
    context.verify_mode = ssl.CERT_NONE if mode == "REQUIRED" else ssl.CERT_REQUIRED
    if "cert" in options:
        context.load_cert_chain(options["cert"], options.get("key"), options.get("key_password", ""))
    if "cipher" in options:
        context.set_ciphers(options["cipher"])
    return {"ssl": context}


def _mode(options: Mapping[str, str]) -> str:
    """As MySQL's own `--ssl-mode`. Of several options the strictest holds, unless one turns TLS off."""
    asked = []
    for switch, (when_on, when_off) in _SWITCHES.items():
        if switch in options:
            mode = when_on if asbool(options[switch]) else when_off
            asked.append(mode)
    if "mode" in options:
        mode = options["mode"].upper()
        if mode not in _MODES:
            raise ValueError(f"ssl_mode is one of {', '.join(_MODES)}")
        asked.append(mode)
    if "DISABLED" in asked:
        return "DISABLED"

    has_authority = options.keys() & {"ca", "capath"}
    says_what_to_verify = options.keys() & {"mode", "check_hostname", "verify_cert"}
    if has_authority and not says_what_to_verify:
        if "verify_identity" in options:
            asked.append("VERIFY_CA")
        else:
            asked.append("VERIFY_IDENTITY")
    if options.keys() & {*_FILES, "cipher"}:
        asked.append("REQUIRED")
    else:
        asked.append("PREFERRED")
    return max(filter(None, asked), key=_MODES.index)
