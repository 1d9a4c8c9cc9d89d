"""Options that several verbs share, each group declared once."""

import functools
import inspect
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import MISSING
from pathlib import Path
from typing import Annotated, Any, get_origin

import typer
from typer import Argument, Option
from typer.core import TyperCommand

from ...objectives import registry
from ...objectives.output import checked_output
from ...objectives.read_options import ReadOptions
from ...objectives.settings import Field, fields_of

Verb = Callable[..., Any]

StudyName = Annotated[str, Argument(metavar="NAME", help="The study.")]
Storage = Annotated[
    str | None,
    Option(metavar="URL|PATH", help="The database. By default BAKEOFF_STORAGE, or else bakeoff.db here."),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON value.")]
Output = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="The file to write.")]
Data = Annotated[Path | None, Option(metavar="PATH", help="Where the study's data is now, if it has moved.")]
Seed = Annotated[int | None, Option(help="The sampler's seed; 0 at first.")]
Sampler = Annotated[
    str | None,
    Option(metavar="NAME", help="tpe, random, grid, cmaes, gp, nsga2 or qmc; a script's own, or tpe."),
]
Trust = Annotated[
    list[str] | None, Option(metavar="CLASS", help="A class of your own that the model may load; repeatable.")
]


def comma_list(given: str | list[str] | None) -> list[str] | None:
    """The words of an option that holds a list, and that may have been given more than once."""
    text = ",".join(given) if isinstance(given, list) else given
    return None if text is None else [word.strip() for word in text.split(",") if word.strip()]


class Command(TyperCommand):
    """What every verb refuses: an option given twice, and an output that would destroy something."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for option, count in Counter(given).items():
            if count > 1 and not option.multiple:
                ctx.fail(
                    f"{'/'.join(option.opts + option.secondary_opts)} is given {count} times. Give it once."
                )
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        if output := ctx.params.get("output"):
            # Any word may name an input, such as an exported model in the place of a study.
            given = [value for name, value in ctx.params.items() if name != "output"]
            inputs = [
                each for value in given for each in (value if isinstance(value, list | tuple) else [value])
            ]
            if "storage" in ctx.params and Path(output).expanduser().exists():
                from ..stored import files_of_studies

                inputs += files_of_studies(ctx.params["storage"])
            ctx.params["output"] = checked_output(output, inputs)
        return super().invoke(ctx)


def options_of(settings: Any, *, only: Collection[str] | None = None) -> Callable[..., dict[str, Any]]:
    """A group with an option for each field of a settings class. It returns them as keywords."""
    fields = [
        each for each in fields_of(settings) if each.option.in_command and each.name in (only or [each.name])
    ]

    def group(**given: Any) -> dict[str, Any]:
        keywords = {}
        for each in fields:
            if each.group:
                value = each.group(**options_of(each.group)(**given))
            elif isinstance(value := given[_parameter_name(each)], list) and not each.is_positional:
                value = comma_list(value)
            if value is not None:
                keywords[each.name] = value
        return keywords

    flat = [leaf for each in fields for leaf in (fields_of(each.group) if each.group else [each])]
    vars(group)["__signature__"] = inspect.Signature([_parameter(each) for each in flat])
    return group


def _parameter_name(field: Field) -> str:
    return f"{field.name}_"  # Apart from a verb's own parameters, such as Typer's `context`.


def _parameter(field: Field) -> inspect.Parameter:
    kinds = [list[str] if get_origin(each) is Sequence else each for each in field.types]
    kind: Any = next((each for each in (list[str], str, bool, float, int) if each in kinds), str)
    about: dict[str, Any] = {"help": field.option.help, "metavar": field.option.metavar}
    flag = field.flag + (f"/--no-{field.flag[2:]}" if field.default is True else "")
    marker = (
        Argument(**about)
        if field.is_positional and field.option.role == "input"
        else Option(*flag.split(), **about)
    )
    default = field.default if isinstance(field.default, str | int | float) else None
    return inspect.Parameter(
        _parameter_name(field),
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if field.default is MISSING else default,
        annotation=Annotated[kind | None, marker],
    )


def with_group(name: str, group: Callable[..., Any], *, make: Verb | None = None) -> Callable[[Verb], Verb]:
    """Give a verb the options of `group`; its parameter `name` receives what `group` makes of them."""
    added = [each.replace(kind=each.KEYWORD_ONLY) for each in inspect.signature(group).parameters.values()]

    def decorate(verb: Verb) -> Verb:
        @functools.wraps(verb)
        def with_options(**given: Any) -> Any:
            grouped = group(**{each.name: given.pop(each.name) for each in added})
            return verb(**given, **{name: make(**grouped) if make else grouped})

        own = [each.replace(kind=each.KEYWORD_ONLY) for each in inspect.signature(verb).parameters.values()]
        parameters = [each for each in own if each.name != name] + added
        vars(with_options)["__signature__"] = inspect.Signature(parameters)
        with_options.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_options

    return decorate


def _run_options(
    context: typer.Context,
    trials: Annotated[int | None, Option(help="The study's total of trials, over all contenders.")] = None,
    time: Annotated[
        str | None, Option(metavar="90s|5m|2h", help="This run's wall time, verdict included.")
    ] = None,
    workers: Annotated[int | None, Option(help="Worker processes; 0 runs trials in this process.")] = None,
    seed: Seed = None,
    sampler: Sampler = None,
    pruner: Annotated[
        str | None, Option(metavar="NAME", help="median, hyperband, halving or none; each contender's own.")
    ] = None,
    space: Annotated[Path | None, Option(metavar="FILE.toml", help="Changes to the search ranges.")] = None,
    trial_timeout: Annotated[
        str | None, Option(metavar="TIME", help="Fail a trial that takes longer.")
    ] = None,
    grace: Annotated[
        str | None, Option(metavar="TIME", help="The silence after which others take this run for dead; 60s.")
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the trials on this Dask scheduler.")
    ] = None,
    start_from: Annotated[
        str | None,
        Option(
            "--from",
            metavar="STUDY",
            help="Begin with this study's best settings; a function, with its trials.",
        ),
    ] = None,
    from_storage: Annotated[
        str | None, Option(metavar="URL|PATH", help="The database of --from, if it is not the storage.")
    ] = None,
    same_objective: Annotated[
        bool, Option("--same-objective", help="Go on although a function's code was edited.")
    ] = False,
) -> dict[str, Any]:
    given = dict(locals())
    del given["context"]
    return given | {"started": context.obj}


reads_files = with_group("options", options_of(ReadOptions), make=ReadOptions)
"""The verb's parameter `options` receives a `ReadOptions`."""
runs_a_study = with_group("run", _run_options)


def verb_of(kind: str, settings: Any) -> Verb:
    """`bakeoff tune KIND`, from that kind's settings."""

    @with_group("keywords", options_of(settings))
    def make_problem(keywords: dict[str, Any]) -> Any:
        return registry.load(registry.PROBLEMS[kind])(**keywords)

    make_problem.__name__, make_problem.__doc__ = kind, settings.__doc__
    return tune_verb(make_problem)


def tune_verb(make_problem: Verb) -> Verb:
    """Make `bakeoff tune KIND` from a function whose parameters are that kind's options."""

    @with_group("problem", make_problem)
    @runs_a_study
    def verb(
        problem: Any,
        run: dict[str, Any],
        name: Annotated[str | None, Option(help="The study's name; by default taken from the input.")] = None,
        storage: Storage = None,
        as_json: AsJson = False,
    ) -> None:
        from ..tuning import tune
        from .output import print_study

        print_study(tune(problem, name=name, storage=storage, **run), as_json=as_json)

    # The kind's own options come first in --help.
    own = inspect.signature(make_problem).parameters
    parameters = sorted(inspect.signature(verb).parameters.values(), key=lambda each: each.name not in own)
    vars(verb)["__signature__"] = inspect.Signature(parameters)
    verb.__name__, verb.__doc__ = make_problem.__name__, make_problem.__doc__
    return verb
