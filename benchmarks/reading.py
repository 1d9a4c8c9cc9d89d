"""Time and peak memory of reading and typing CSV files, beside PyArrow's and pandas' own readers.

Run: python benchmarks/reading.py [numbers mixed identifiers scaling limits] [--megabytes 1000]
"""

import argparse
import gzip
import io
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute
from pyarrow import csv

READERS = {
    "bakeoff": "from bakeoff.objectives.reading import read_table as read",
    "pyarrow": "from pyarrow.csv import read_csv as read",
    "pandas": "from pandas import read_csv as read",
}
# A process of its own for each reading, so that the peak is that reading's. Imports are not timed.
PROBE = """
import sys, time
from pathlib import Path
{reader}
start = time.perf_counter()
try:
    outcome = read(sys.argv[1]).shape
except ValueError as error:
    outcome = error
seconds = time.perf_counter() - start
peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
print(f"{{seconds:6.2f}} s {{peak / 1024:6.0f}} MB  {{outcome}}")
"""


def numbers(generator, rows, columns=50):
    return {f"x{at}": generator.normal(size=rows).round(6) for at in range(columns)}


def mixed(generator, rows):
    """Eight measurements, one of them with gaps, four counts, seven labels and a date."""
    words = np.array([f"label {at}" for at in range(30)])
    table = numbers(generator, rows, 8) | {f"n{at}": generator.integers(0, 5000, rows) for at in range(4)}
    table["x0"] = pa.array(table["x0"], mask=generator.random(rows) < 0.1)
    table |= {f"c{at}": generator.choice(words, rows) for at in range(7)}
    return table | {"date": np.datetime64("2020-01-01") + generator.integers(0, 2000, rows)}


def identifiers(generator, rows):
    """With a key and a time that differ in every row."""
    times = np.datetime64("2020-01-01T00:00:00") + generator.integers(0, 10**8, rows)
    keys = pa.array(generator.integers(10**12, 10**13, rows)).cast(pa.string())
    return mixed(generator, rows) | {"key": pa.compute.utf8_replace_slice(keys, 0, 1, "k"), "time": times}


def write(path, make, *, megabytes=np.inf, pieces=10**9, rows=50_000):
    generator = np.random.default_rng(0)
    with path.open("wb") as file:
        for piece in range(pieces):
            if piece < 2 or make is identifiers:
                text = io.BytesIO()
                csv.write_csv(
                    pa.table(make(generator, rows)), text, csv.WriteOptions(include_header=not piece)
                )
            file.write(text.getvalue())
            if file.tell() >= megabytes * 1e6:
                return


def measure(title, path, readers=READERS):
    for reader in readers:
        probe = [sys.executable, "-c", PROBE.format(reader=READERS[reader]), path]
        result = subprocess.run(probe, capture_output=True, text=True, check=True)
        print(f"{title:26}{reader:8}{result.stdout}", end="", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["numbers", "mixed", "identifiers", "scaling", "limits"])
    parser.add_argument("--megabytes", type=float, default=1000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for make in (numbers, mixed, identifiers):
            if make.__name__ in given.cases:
                write(path, make, megabytes=given.megabytes)
                measure(f"{make.__name__}, {path.stat().st_size / 1e6:,.0f} MB", path)
        for rows, columns in [(5000, 500), (50_000, 500), (5000, 5000)] * ("scaling" in given.cases):
            write(path, lambda *asked, n=columns: numbers(*asked, n), pieces=rows // 500, rows=500)
            measure(f"{rows:,} x {columns:,}", path, ["bakeoff", "pyarrow"])
        for title, piece in [("8 GB of rows", b"1,2\n"), ("8 GB in one line", b"aaaa")] * (
            "limits" in given.cases
        ):
            path.write_bytes(gzip.compress(b"a,b\n") + gzip.compress(piece * 2**22) * 512)
            measure(f"{title}, gzipped", path, ["bakeoff"])


if __name__ == "__main__":
    main()
