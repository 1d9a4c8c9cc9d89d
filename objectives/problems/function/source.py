"""What can be learnt from a user's Python files without running them."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ...sources import former_code_digest

Sources = dict[str, bytes]
"""Files by their path from the script's folder."""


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


def fingerprint(file: Path, source: bytes, name: str) -> str:
    """Of `name`, and the definitions and neighbouring files that it reaches. Comments do not count."""
    reached = _reached(ast.parse(source), name)
    code: list[ast.AST] = [*reached]
    for path, content in sorted(neighbours(file.parent, reached).items()):
        with suppress(SyntaxError):
            code += [each for each in ast.parse(content).body if path != file.name and not _is_main(each)]
    return former_code_digest(code)


def _reached(module: ast.Module, name: str) -> list[ast.stmt]:
    statements = [part for each in module.body if not _is_main(each) for part in _split(each)]
    wanted, reached = {name, "*"}, []
    while more := [each for each in statements if each not in reached and _defines(each) & wanted]:
        reached += more
        wanted |= {used for each in more for used in _uses(each)}
    return [each for each in statements if each in reached]


def study_arguments(source: bytes, name: str) -> list[dict[str | None, ast.expr]]:
    """The keyword arguments of each `create_study` call, but for those that the objective itself makes."""
    module = ast.parse(source)
    reached = _reached(module, name)
    others = [statement for statement in module.body if statement not in reached]
    calls = (node for statement in others for node in ast.walk(statement) if isinstance(node, ast.Call))
    return [
        {keyword.arg: keyword.value for keyword in call.keywords}
        for call in calls
        if ast.unparse(call.func).rpartition(".")[2] == "create_study"
    ]


def _is_main(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "__name__ == '__main__'"


def _split(statement: ast.stmt) -> list[ast.stmt]:
    """One import for each name, so that importing one more changes nothing."""
    if isinstance(statement, ast.Import):
        return [ast.Import([alias]) for alias in statement.names]
    if isinstance(statement, ast.ImportFrom):
        return [ast.ImportFrom(statement.module, [alias], statement.level) for alias in statement.names]
    return [statement]


def _defines(node: ast.AST) -> set[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return {node.name}
    if isinstance(node, ast.alias):
        return {(node.asname or node.name).partition(".")[0]}
    if isinstance(node, ast.Name | ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store):
        return {next((each.id for each in ast.walk(node) if isinstance(each, ast.Name)), "")}
    if isinstance(node, ast.comprehension):
        return set()
    return {name for child in ast.iter_child_nodes(node) for name in _defines(child)}


def _uses(node: ast.AST) -> set[str]:
    """The names that it takes from the top level."""
    if isinstance(node, ast.Name):
        return {node.id}
    names = {name for child in ast.iter_child_nodes(node) for name in _uses(child)}
    if isinstance(node, ast.FunctionDef):
        inside = list(ast.walk(node))
        names -= {each.arg for each in inside if isinstance(each, ast.arg)}
        names -= {
            each.id for each in inside if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
        }
        names |= _uses(node.args) | {
            name for each in inside if isinstance(each, ast.Global) for name in each.names
        }
    return names
