"""A Sphinx extension that fills the command reference from each command's own help."""

import html
import re
from pathlib import Path

from bakeoff.studies.cli.app import command_for
from bakeoff.studies.cli.helping import description_and_examples

MARKER = "<!-- Each command is inserted here. -->"
EVERYWHERE = ("--verbose", "--help")
TYPE_NAMES = {int: "whole number", float: "number", Path: "path"}


def setup(app):
    app.connect("source-read", insert_commands)


def insert_commands(_app, _name, source):
    if MARKER in source[0]:
        sections = [section(words, verb) for words, verb in verbs(command_for([]), "bakeoff")]
        source[0] = source[0].replace(MARKER, "\n\n".join(sections))


def verbs(group, words):
    """Each command that can be run, with the words that name it."""
    for name, verb in group.commands.items():
        if hasattr(verb, "commands"):
            yield from verbs(verb, f"{words} {name}")
        else:
            yield f"{words} {name}", verb


def section(words, verb):
    description, examples = description_and_examples(verb.help)
    lines = [f"## {words}", "", as_markdown(description), ""]
    lines += ["```sh", *examples, "```", ""]
    lines += ["| Option | Type | Default | Meaning |", "|---|---|---|---|"]
    lines += [row(parameter) for parameter in verb.params if parameter.opts[0] not in EVERYWHERE]
    return "\n".join(lines)


def row(parameter):
    is_flag = getattr(parameter, "is_flag", False)
    if parameter.param_type_name == "argument":
        usage = parameter.metavar or parameter.name.upper()
    else:
        usage = " / ".join(parameter.opts + parameter.secondary_opts)
        if parameter.metavar:
            usage += f" {parameter.metavar}"

    kind = "switch" if is_flag else TYPE_NAMES.get(parameter.type_descriptor.annotation, "text")
    if parameter.multiple or parameter.nargs != 1:
        kind += ", one or more"

    if parameter.required:
        default = "required"
    elif parameter.default is None:
        default = ""
    elif is_flag:
        default = "on" if parameter.default else "off"
    else:
        default = f"`{parameter.default}`"

    meaning = as_markdown(" ".join((parameter.help or "").split()))
    cells = [f"`{usage}`", kind, default, meaning]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def as_markdown(text):
    """Help is plain text. Its flags are set as code, and nothing else in it may count as markup."""
    escaped = re.sub(r"([\\*_\[\]`])", r"\\\1", html.escape(text, quote=False))
    return re.sub(r"(?<![\w-])--[a-z][a-z-]*", r"`\g<0>`", escaped)
