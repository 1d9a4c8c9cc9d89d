"""The files of Stata, SPSS, SAS and Weka."""

import re
from typing import IO, Any

import pandas as pd

from ..errors import InputError

_STARTS = {
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00",
    "sav": rb"\$FL[23]",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
    "arff": rb"(?i)(?:\xef\xbb\xbf)?(?:\s*+%[^\n]*+)*+\s*@relation\s",
}


def statistical_format(start: bytes) -> str | None:
    """The format whose files begin with these bytes, if any."""
    for name, pattern in _STARTS.items():
        if re.match(pattern, start):
            return name
    return None


def read_statistical(file: IO[bytes], kind: str, name: str, encoding: str | None) -> pd.DataFrame:
    """A column is read as its labels if all of its values have one."""
    try:
        if kind == "arff":
            return _read_arff(file, encoding)
        import pyreadstat

        read = getattr(pyreadstat, f"read_{kind}")
        frame, metadata = read(file, encoding=encoding)
        for column, labels in metadata.variable_value_labels.items():
            if frame[column].dropna().isin(labels).all():
                frame[column] = frame[column].map(labels)
        return frame
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # Each library has errors of its own.
        raise InputError(f"{name} cannot be read as {kind.upper()} ({error}). Export it as CSV.") from error


def _read_arff(file: IO[bytes], encoding: str | None) -> pd.DataFrame:
    # SciPy's reader takes neither text nor sparse rows.
    from sklearn.externals import _arff

    text = file.read().decode(encoding or "utf-8-sig")
    # Attributes of the type date are declared as strings.
    text = re.sub(r"(?im)^(@attribute\s+(?:'.*?'|\".*?\"|\S+)\s+)date\b.*", r"\1string", text)
    content: Any = _arff.loads(text)
    kinds = dict(content["attributes"])
    nominal = {name: "category" for name, kind in kinds.items() if isinstance(kind, list)}
    return pd.DataFrame(content["data"], columns=list(kinds)).astype(nominal)
