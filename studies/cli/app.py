"""The verbs, in the order that --help lists them."""

from typing import Annotated

import typer

from ...objectives import registry
from . import ab, explain, external, log, manage, report, shipping, tune, use
from .options import Command, verb_of

app = typer.Typer(
    help="Race rival algorithms with Optuna, keep every trial, and say which one really won.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
tune_app = typer.Typer(help="Start a study, or continue the one of the same name.", rich_markup_mode=None)

app.add_typer(tune_app, name="tune")
for kind, settings in registry.SETTINGS.items():
    tune_app.command()(verb_of(kind, registry.load(settings)))

app.command()(tune.demo)
app.command()(tune.resume)
app.command()(external.ask)
# A negative value looks like an option.
app.command(context_settings={"ignore_unknown_options": True})(external.tell)
app.command("list")(manage.list_studies)
app.command()(manage.show)
app.command()(manage.trials)
app.command()(report.report)
app.command()(report.dashboard)
app.command()(use.predict)
app.command()(shipping.export)
app.command()(shipping.track)
app.command()(explain.explain)
app.command()(log.evaluate)
app.command()(ab.ab)
app.command()(manage.copy)
app.command()(manage.delete)

for verb in [*app.registered_commands, *tune_app.registered_commands]:
    verb.cls = Command


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"bakeoff {version('bakeoff')}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass
