"""How a command's help is laid out. The command's docstring ends with a section "Example:"."""

import inspect
from typing import Any

from typer.core import TyperCommand, TyperGroup

_HEADING = "Example:"


def description_and_examples(docstring: str | None) -> tuple[str, list[str]]:
    """The text before "Example:", and the lines after it. A command goes on after a backslash."""
    description, _, examples = inspect.cleandoc(docstring or "").partition(f"\n{_HEADING}\n")
    return description.strip(), inspect.cleandoc(f"\n{examples}").splitlines()


class _WithExamples:
    """Prints the examples last and as they are written, where Typer would wrap them like a paragraph."""

    help: str | None

    def format_help_text(self, ctx: Any, formatter: Any) -> None:
        description, _ = description_and_examples(self.help)
        formatter.write_paragraph()
        with formatter.indentation():
            formatter.write_text(description)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        _, examples = description_and_examples(self.help)
        if not examples:
            return
        formatter.write(f"\n{_HEADING}\n")
        for line in examples:
            formatter.write(f"  {line}\n")


class HelpfulGroup(_WithExamples, TyperGroup):
    """A command with verbs."""


class HelpfulCommand(_WithExamples, TyperCommand):
    """Names each argument by its metavar alone, where Typer would add braces and a type such as <str>."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        pieces = ["[OPTIONS]"]
        for parameter in self.get_params(ctx):
            if parameter.param_type_name == "argument":
                name = str(parameter.metavar)
                pieces.append(name if parameter.required else f"[{name}]")
        return pieces

    def format_options(self, ctx: Any, formatter: Any) -> None:
        arguments = []
        options = []
        for parameter in self.get_params(ctx):
            record = parameter.get_help_record(ctx)
            if record is None:
                continue
            name, text = record
            if parameter.param_type_name == "argument":
                arguments.append((parameter.metavar or name, text))
            else:
                options.append((name, text))
        for heading, rows in (("Arguments", arguments), ("Options", options)):
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)
