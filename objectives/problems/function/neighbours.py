"""The files beside a script that it imports. They travel with it to workers on other machines."""

import ast
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ...errors import InputError

Sources = dict[str, bytes]
"""Files by their path from the script's folder."""

_importable: Sources = {}


def neighbours(folder: Path, statements: Iterable[ast.AST]) -> Sources:
    """The files in `folder` that the statements import, directly or through each other."""
    found: Sources = {}
    pending = [(statement, folder) for statement in statements]
    while pending:
        for file in _imported_files(*pending.pop(), folder):
            name = file.relative_to(folder).as_posix()
            if name not in found:
                found[name] = file.read_bytes()
                with suppress(SyntaxError):  # Importing it will say so, if it is ever imported.
                    pending.append((ast.parse(found[name]), file.parent))
    return found


def _imported_files(tree: ast.AST, package: Path, folder: Path) -> Iterator[Path]:
    for node in ast.walk(tree):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        start, above = folder, []
        if isinstance(node, ast.ImportFrom):
            start = [folder, package, *package.parents][: node.level + 1][-1]
            above = node.module.split(".") if node.module else []
        for alias in node.names if start.is_relative_to(folder) else ():
            path = start
            for part in [*above, *alias.name.split(".")]:
                path /= part
                yield from filter(Path.is_file, (path / "__init__.py", path.with_name(f"{part}.py")))


def require_no_clash(of_each_script: Iterable[Sources]) -> None:
    """One process can hold only one module of a name."""
    seen: Sources = {}
    for sources in of_each_script:
        for name, content in sources.items():
            if seen.setdefault(name, content) != content:
                raise InputError(f"Two of the scripts import different files named {name}. Rename one.")


def make_importable(folder: Path, sources: Sources) -> None:
    """From `folder`; or, on another machine or after an edit, from a new one."""
    here = {folder / name: content for name, content in sources.items()}
    if not all(path.is_file() and path.read_bytes() == content for path, content in here.items()):
        folder = Path(tempfile.mkdtemp(prefix="bakeoff-objective-"))
        for name, content in sources.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]

    # A notebook may have loaded an earlier version of them.
    if any(_importable.get(name, content) != content for name, content in sources.items()):
        for name in sources:
            sys.modules.pop(name.removesuffix(".py").removesuffix("/__init__").replace("/", "."), None)
    _importable.update(sources)
