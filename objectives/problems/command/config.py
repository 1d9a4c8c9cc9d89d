"""A program's config file, and each trial's copy of it."""

import copy
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli_w
import yaml
from yaml.constructor import SafeConstructor
from yaml.representer import SafeRepresenter

from ... import documents
from ...errors import InputError
from .template import SEED, TRIAL_DIR, filled_word, names_in

Keys = Sequence[str | int]
_MERGE = "tag:yaml.org,2002:merge"


class Config:
    """Its text is read once, so that an edit during a run changes no trial."""

    def __init__(self, file: Path) -> None:
        if file.suffix.lower() not in documents.FORMATS:
            raise InputError(f"The config file's name must end in .yaml, .toml or .json, unlike {file.name}.")
        self.name = file.name
        self.format: documents.Format = documents.FORMATS[file.suffix.lower()]
        with documents.opened(file, self.format, "config file") as text:
            self._text = text
            is_yaml = self.format == "YAML"
            self.content = yaml.load(text, _AnyTagLoader) if is_yaml else documents.parsed(text, self.format)

    def keys_of(self, name: str) -> Keys | None:
        """The way to a dotted name, such as layers.0.size, if the file has it."""
        return _keys_of(self.content, name)

    def values_of(self, names: Sequence[str]) -> dict[str, Any]:
        """Those that the file has."""
        return {name: _at(self.content, keys) for name in names if (keys := self.keys_of(name))}

    def write(self, values: Mapping[str, Any], folder: Path, own: Mapping[str, Any]) -> Path:
        """`own` has the trial's folder and seed, for the places in the file's own text that ask for them."""
        changes = [*_filled_texts(self.content, own, [])]
        changes += [(keys, value) for name, value in values.items() if (keys := self.keys_of(name))]
        if self.format == "YAML":
            text = _changed_yaml(self._text, changes)
        else:
            content = copy.deepcopy(self.content)
            for keys, value in changes:
                _at(content, keys[:-1])[keys[-1]] = value
            text = tomli_w.dumps(content) if self.format == "TOML" else json.dumps(content, indent=2)
        (folder / self.name).write_text(text, encoding="utf-8")
        return folder / self.name


class _AnyTagLoader(documents.YamlLoader):
    """Looks through the program's own tags, such as !include. None of them runs."""


def _untagged(loader: Any, tag: str, node: yaml.Node) -> Any:
    if isinstance(node, yaml.MappingNode):
        return loader.construct_mapping(node, deep=True)
    return loader.construct_sequence(node, deep=True) if isinstance(node, yaml.SequenceNode) else node.value


_AnyTagLoader.add_multi_constructor("", _untagged)


def _keys_of(content: Any, name: str) -> Keys | None:
    """A key may hold dots itself."""
    keys = content if isinstance(content, dict) else range(len(content)) if isinstance(content, list) else ()
    for key in keys:
        if name == str(key):
            return [key]
        if name.startswith(f"{key}.") and (rest := _keys_of(content[key], name.removeprefix(f"{key}."))):
            return [key, *rest]
    return None


def _filled_texts(content: Any, own: Mapping[str, Any], keys: Keys) -> Iterator[tuple[Keys, Any]]:
    if isinstance(content, dict | list):
        for key, each in content.items() if isinstance(content, dict) else enumerate(content):
            yield from _filled_texts(each, own, [*keys, key])
    elif isinstance(content, str) and names_in([content]) & own.keys():
        yield keys, own[SEED] if content == f"{{{SEED}}}" else filled_word(content, own)


def _at(content: Any, keys: Keys) -> Any:
    for key in keys:
        content = content[key]
    return content


def _changed_yaml(text: str, changes: Sequence[tuple[Keys, Any]]) -> str:
    """Its nodes are changed, not its values, so that all else keeps its spelling and its tags."""
    root = yaml.compose(text, documents.YamlLoader)
    for keys, value in changes:
        root = _replaced(root, keys, _node_of(value))
    heading = re.findall(r"\A(?:[ \t]*(?:#.*)?\n)*", text)[0]  # Hydra reads "# @package" there.
    return heading + yaml.serialize(root, Dumper=_Dumper, allow_unicode=True, width=10**6)


class _Dumper(yaml.SafeDumper):
    yaml_implicit_resolvers = documents.YamlLoader.yaml_implicit_resolvers


def _node_of(value: Any) -> yaml.Node:
    return SafeRepresenter(sort_keys=False).represent_data(value)


def _replaced(node: Any, keys: Keys, new: yaml.Node) -> yaml.Node:
    """A copy, since an alias elsewhere may share the node."""
    if not keys:
        is_filled = isinstance(node, yaml.ScalarNode) and names_in([node.value]) & {SEED, TRIAL_DIR}
        return yaml.ScalarNode(node.tag, new.value) if is_filled and node.tag.startswith("!") else new
    node = copy.copy(node)
    node.value = list(node.value)
    if isinstance(node, yaml.SequenceNode):
        place = int(keys[0])
        node.value[place] = _replaced(node.value[place], keys[1:], new)
        return node
    if any(key.tag == _MERGE for key, _ in node.value):
        SafeConstructor().flatten_mapping(node)
        node.value = list({key.value: (key, value) for key, value in node.value}.values())
    for place, (key, value) in enumerate(node.value):
        if _AnyTagLoader("").construct_object(key) == keys[0]:
            node.value[place] = key, _replaced(value, keys[1:], new)
    return node
