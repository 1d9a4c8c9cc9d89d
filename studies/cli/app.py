"""The command with its verbs, and what all of them share."""

import logging
import sys
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from ...objectives import registry
from ...objectives.output import checked_output
from ...objectives.suggesting import did_you_mean
from . import ab, columns, explain, external, log, manage, report, script, shipping, tune, use
from .helping import HelpfulCommand, HelpfulGroup

_HELP = """Race rival algorithms with Optuna, and say which one really won.

Begin with tune, which starts a study: a named search whose trials, verdict and model are kept in a database.
Most other commands take a study's name. For a command's options, give it --help.

Example:
    bakeoff demo
    bakeoff tune table loans.csv --target outcome --time 5m
"""
_TUNE_HELP = """Search for the best model, policy or settings.

Choose the kind of problem below. The rival algorithms, called contenders, share one budget of time or trials,
and the run ends with a verdict: who won, and what score to expect. The same command again continues the
study.

Example:
    bakeoff tune table loans.csv --target outcome --time 5m
    bakeoff tune function train.py:objective --trials 50
"""
_VERBS = {
    "demo": tune.demo,
    "resume": tune.resume,
    "columns": columns.columns,
    "list": manage.list_studies,
    "show": manage.show,
    "trials": manage.trials,
    "logs": manage.logs,
    "report": report.report,
    "dashboard": report.dashboard,
    "predict": use.predict,
    "score": use.score,
    "export": shipping.export,
    "track": shipping.track,
    "explain": explain.explain,
    "evaluate": log.evaluate,
    "ab": ab.ab,
    "plan": ab.plan,
    "run": script.run,
    "ask": external.ask,
    "tell": external.tell,
    "copy": manage.copy,
    "delete": manage.delete,
}
_LOG_FORMAT = logging.Formatter("%(asctime)s.%(msecs)03d %(module)s[%(process)d]: %(message)s", "%H:%M:%S")


def command_for(words: Sequence[str]) -> Any:
    """The command, with only the verb that `words` ask for, if any: Typer is slow to build all options."""
    app = typer.Typer(
        cls=HelpfulGroup,
        help=_HELP,
        callback=_common_options,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    names = _asked_for(["tune", *_VERBS], words)
    for name in names:
        if name == "tune":
            app.add_typer(_tune_group(words[1:]), name=name)
        else:
            settings = {
                "ignore_unknown_options": name == "tell",  # A negative value looks like an option.
                "allow_interspersed_args": name != "run",  # What follows a script is its own.
            }
            app.command(name, cls=_Command, context_settings=settings)(_VERBS[name])

    command: Any = typer.main.get_command(app)
    command.commands = {name: command.commands[name] for name in names}  # Typer would list tune last.
    verbose = command.params.pop()
    _add_everywhere(command, verbose)
    return command


def _tune_group(words: Sequence[str]) -> typer.Typer:
    """`bakeoff tune`, with a verb for each kind of problem. `words` are those that follow tune."""
    group = typer.Typer(cls=HelpfulGroup, help=_TUNE_HELP, rich_markup_mode=None)
    for kind in _asked_for(registry.SETTINGS, words):
        group.command(kind, cls=_Command)(tune.verb_of(kind))
    return group


def _add_everywhere(command: Any, option: Any) -> None:
    """Give `option` to a command and to all of its verbs, so that the option may stand anywhere."""
    command.params.append(option)
    for verb in getattr(command, "commands", {}).values():
        _add_everywhere(verb, option)


def _asked_for(names: Collection[str], words: Sequence[str]) -> Collection[str]:
    """The first word alone if it is among `names`, and otherwise all of `names`."""
    if words and words[0] in names:
        return words[:1]
    return names


class _Command(HelpfulCommand):
    """Refuses an option that is unknown or given twice, and an output that would destroy something."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            _, _, given = self.make_parser(ctx).parse_args(args=list(args))
        except Exception as error:
            if hasattr(error, "possibilities"):  # Typer's releases share no class for an unknown option.
                self._refuse_unknown(ctx, vars(error)["option_name"])
            raise
        for option, count in Counter(given).items():
            if count > 1 and not option.multiple:
                spellings = "/".join(option.opts + option.secondary_opts)
                ctx.fail(f"{spellings} is given {count} times. Give it once.")
        return super().parse_args(ctx, args)

    def _refuse_unknown(self, ctx: Any, flag: str) -> None:
        flags = []
        for parameter in self.get_params(ctx):
            if parameter.param_type_name == "option":
                flags += parameter.opts + parameter.secondary_opts
        if flag.startswith("--no-"):  # Its opposite would be nearest.
            flags = [other for other in flags if other.startswith("--no-")]
        hint = did_you_mean(flag, flags)
        ctx.fail(f"There is no option {flag!r}.{hint}")

    def invoke(self, ctx: Any) -> Any:
        if output := ctx.params.get("output"):
            inputs = _possible_inputs(ctx.params)
            if "storage" in ctx.params and Path(output).expanduser().exists():
                from ..records.stored import files_of_studies

                inputs += files_of_studies(ctx.params["storage"])
            ctx.params["output"] = checked_output(output, inputs)
        return super().invoke(ctx)


def _possible_inputs(params: dict[str, Any]) -> list[Any]:
    """Every value but the output: any may name an input, such as an exported model in a study's place."""
    inputs = []
    for name, value in params.items():
        if name == "output":
            continue
        if isinstance(value, list | tuple):
            inputs.extend(value)
        else:
            inputs.append(value)
    return inputs


class _LogPrinter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from ..terminal import safe

        # sys.stderr is looked up each time, as the live table redirects it to print above itself.
        print(safe(_LOG_FORMAT.format(record)), file=sys.stderr)


def _show_log(context: typer.Context, asked: bool) -> None:
    """Print bakeoff's log until the command ends."""
    logger = logging.getLogger("bakeoff")
    if not asked or any(isinstance(handler, _LogPrinter) for handler in logger.handlers):
        return
    printer = _LogPrinter()
    earlier_level = logger.level
    logger.addHandler(printer)
    logger.setLevel(logging.DEBUG)

    def restore() -> None:
        logger.removeHandler(printer)
        logger.setLevel(earlier_level)

    context.call_on_close(restore)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"bakeoff {version('bakeoff')}")
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_print_version, help="Print the version of bakeoff, and exit.")
_VERBOSE = typer.Option(
    "--verbose",
    callback=_show_log,
    expose_value=False,
    help="Also print, to standard error, a log of what the scheduler and the workers decide.",
)


def _common_options(version: Annotated[bool, _VERSION] = False, _: Annotated[bool, _VERBOSE] = False) -> None:
    pass
