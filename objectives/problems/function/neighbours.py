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
    sources: Sources = {}
    pending = [(statement, folder) for statement in statements]
    while pending:
        tree, package = pending.pop()
        for file in _imported_files(tree, package, folder):
            name = file.relative_to(folder).as_posix()
            if name not in sources:
                sources[name] = file.read_bytes()
                with suppress(SyntaxError):  # Importing it will say so, if it is ever imported.
                    pending.append((ast.parse(sources[name]), file.parent))
    return sources


def _imported_files(tree: ast.AST, package: Path, folder: Path) -> Iterator[Path]:
    for node in ast.walk(tree):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        start = folder
        module_parts = []
        if isinstance(node, ast.ImportFrom):
            # Each leading dot goes up one folder, as far as there are any.
            starts = [folder, package, *package.parents]
            start = starts[min(node.level, len(starts) - 1)]
            if node.module:
                module_parts = node.module.split(".")
        if not start.is_relative_to(folder):
            continue
        for alias in node.names:
            path = start
            for part in [*module_parts, *alias.name.split(".")]:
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
    """Let the sources be imported from `folder`; or, on another machine or after an edit, from a new one."""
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
            module = name.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            sys.modules.pop(module, None)
    _importable.update(sources)
