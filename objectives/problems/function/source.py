"""What can be learnt from a user's Python files without running them."""

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ...sources import MUTATORS, code_digest, former_code_digest, root_name

Sources = dict[str, bytes]
"""Files by their path from the script's folder."""
CONSTRAINTS = "constraints_func"

_FORKS = ("Pool", "Process", "Thread", "Parallel", "ProcessPoolExecutor", "ThreadPoolExecutor", "Client")
_HARMLESS = {"print", "pprint", "debug", "info", "warning"}
_HARMLESS |= {"optimize", "enqueue_trial", "add_trial", "add_trials", "set_user_attr", "set_metric_names"}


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


def fingerprint(file: Path, source: bytes, name: str, *, is_wrapped: bool) -> str:
    """Of `name`, its constraints, and the statements and neighbouring files that they reach.

    Where the script wraps `name` for `optimize`, the statement that does so counts too.
    """
    module = ast.parse(source)
    body = [each for each in module.body if not _is_main(each)]
    statements = _until_the_search([*body, *(main_block(module, name))])
    functions = {each.name: each for each in statements if isinstance(each, ast.FunctionDef)}
    roots: list[ast.AST] = [
        node.value for node in ast.walk(module) if isinstance(node, ast.keyword) and node.arg == CONSTRAINTS
    ]
    roots += [each for each in statements if is_wrapped and _calls(each, "optimize")]
    wanted = {name}.union(*map(_uses, roots))
    reached = _reached(statements, wanted, lambda each: _defines(each) | _alters(each, functions))
    return code_digest(_with_neighbours(file, [*roots, *reached]))


def former_fingerprint(file: Path, source: bytes, name: str) -> str:
    """What version 0.1 stored, for checking its studies."""
    return former_code_digest(_with_neighbours(file, definitions(ast.parse(source), name)))


def definitions(module: ast.Module, name: str) -> list[ast.stmt]:
    """The statements outside the main block that define `name` and what it uses."""
    return _reached([each for each in module.body if not _is_main(each)], {name}, _defines)


def study_arguments(module: ast.Module, name: str) -> list[dict[str | None, ast.expr]]:
    """The keyword arguments of each `create_study` call, but for those that the objective itself makes."""
    calls = [call for each in _others(module, name) for call in _calls(each, "create_study")]
    return [{keyword.arg: keyword.value for keyword in call.keywords} for call in calls]


def main_block(module: ast.Module, name: str) -> list[ast.stmt]:
    """What stands under `if __name__ == "__main__":`, if running it leads to a study that can be stopped."""
    if not study_arguments(module, name) or any(_calls(each, *_FORKS) for each in _others(module, name)):
        return []
    return [
        each for block in module.body if isinstance(block, ast.If) and _is_main(block) for each in block.body
    ]


def _others(module: ast.Module, name: str) -> list[ast.stmt]:
    own = definitions(module, name)
    return [each for each in module.body if each not in own]


def _calls(tree: ast.AST, *names: str) -> list[ast.Call]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.Call) and _callee(node) in names]


def _callee(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _until_the_search(statements: list[ast.stmt]) -> list[ast.stmt]:
    for place, each in enumerate(statements):
        if not isinstance(each, ast.FunctionDef | ast.ClassDef) and _calls(each, "optimize"):
            return statements[: place + 1]
    return statements


def _with_neighbours(file: Path, reached: Sequence[ast.AST]) -> list[ast.AST]:
    code = [*reached]
    for path, content in sorted(neighbours(file.parent, reached).items()):
        with suppress(SyntaxError):
            code += [each for each in ast.parse(content).body if path != file.name and not _is_main(each)]
    return code


def _reached(body: list[ast.stmt], wanted: set[str], sets: Callable[[ast.stmt], set[str]]) -> list[ast.stmt]:
    statements = {part: sets(part) for each in body for part in _split(each)}
    wanted, reached = wanted | {"*"}, set()
    while more := {each for each, names in statements.items() if names & wanted} - reached:
        reached |= more
        wanted |= {used for each in more for used in _uses(each)}
    return [each for each in statements if each in reached]


def _is_main(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "__name__ == '__main__'"


def _alters(node: ast.AST, functions: dict[str, ast.FunctionDef]) -> set[str]:
    """The names whose objects it may change without assigning to them, as `settings.update(...)` does."""
    if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Lambda):
        return set()
    names = {name for child in ast.iter_child_nodes(node) for name in _alters(child, functions)}
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Name):
        names.add(node.value.id)  # It may be changed under its new name.
    if isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
        if _callee(call) not in _HARMLESS and root_name(call.func) != "optuna":
            names |= {root_name(each) for each in [*call.args, getattr(call.func, "value", call)]}
    elif isinstance(node, ast.Call) and _callee(node) in MUTATORS:
        names.add(root_name(node.func))
    if isinstance(node, ast.Call) and (called := functions.get(getattr(node.func, "id", ""))):
        others = {name: each for name, each in functions.items() if each is not called}
        changed = {name for each in called.body for name in _defines(each) | _alters(each, others)}
        names |= changed & _uses(called)
    return names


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
        variables = (each for each in inside if isinstance(each, ast.Name))
        names -= {each.id for each in variables if isinstance(each.ctx, ast.Store)}
        names |= {name for each in inside if isinstance(each, ast.Global) for name in each.names}
        names |= _uses(node.args)
    return names
