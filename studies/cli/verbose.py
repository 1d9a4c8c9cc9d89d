"""The option --verbose, which every verb takes: it shows the log of `bakeoff` on standard error."""

import logging
import sys
from typing import Annotated, Any

import typer

_FORMAT = logging.Formatter("%(asctime)s.%(msecs)03d %(module)s[%(process)d]: %(message)s", "%H:%M:%S")


class _Printer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from ..terminal import safe

        # Looked up each time, as the live table redirects it to print above itself.
        print(safe(_FORMAT.format(record)), file=sys.stderr)


def add_verbose_option(command: Any) -> None:
    """Add it to a command and all its subcommands, so that it may stand anywhere."""
    declaration = typer.Typer(add_completion=False)
    declaration.command()(_declare)
    (option,) = typer.main.get_command(declaration).params
    commands = [command]
    for each in commands:
        each.params.append(option)
        commands += getattr(each, "commands", {}).values()


def _show_log(context: typer.Context, asked: bool) -> None:
    log = logging.getLogger("bakeoff")
    if asked and not any(isinstance(handler, _Printer) for handler in log.handlers):
        printer, level = _Printer(), log.level
        log.addHandler(printer)
        log.setLevel(logging.DEBUG)
        context.call_on_close(lambda: (log.removeHandler(printer), log.setLevel(level)))


_HELP = "Say what the scheduler and the workers decide."


def _declare(
    _: Annotated[bool, typer.Option("--verbose", callback=_show_log, expose_value=False, help=_HELP)] = False,
) -> None:
    pass
