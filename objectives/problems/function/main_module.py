"""A user's file as the main module, with the arguments and the working folder that it would have alone."""

import ast
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from ...errors import InputError


class _Surroundings(NamedTuple):
    module: ModuleType
    arguments: list[str]
    folder: Path

    @classmethod
    def present(cls) -> "_Surroundings":
        return cls(sys.modules["__main__"], sys.argv, Path.cwd())

    def restore(self) -> None:
        sys.modules["__main__"] = self.module
        sys.argv = self.arguments
        if self.folder.is_dir():
            os.chdir(self.folder)


def read_script(file: str | Path) -> tuple[Path, bytes]:
    """A script's absolute path, and its source."""
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"There is no file {file}.")
    source = path.read_bytes()
    try:
        ast.parse(source, path.name)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{file} is not valid Python: {error}") from None
    return path, source


class MainModule:
    """A file that is to run as `__main__`. `arguments` become `sys.argv`."""

    def __init__(self, file: Path, source: bytes, arguments: Sequence[str]) -> None:
        self._code = compile(source, file, "exec", dont_inherit=True)
        module = ModuleType("__main__")
        module.__file__ = str(file)
        self.names: dict[str, Any] = vars(module)
        self._surroundings = _Surroundings(module, list(arguments), Path.cwd())

    def execute(self) -> None:
        exec(self._code, self.names)

    @contextmanager
    def entered(self) -> Iterator[None]:
        """The file's code must run in this context. What it changes of its surroundings stays its own."""
        ours = _Surroundings.present()
        self._surroundings.restore()
        try:
            yield
        finally:
            self._surroundings = _Surroundings.present()
            ours.restore()
