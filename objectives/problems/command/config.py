"""A program's config file, and each trial's copy of it."""

import copy
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
_NO_WRAPPING = 10**6


class Config:
    """A config file. Its text is read once, so that an edit during a run changes no trial."""

    def __init__(self, file: Path) -> None:
        if file.suffix.lower() not in documents.FORMATS:
            raise InputError(f"The config file's name must end in .yaml, .toml or .json, unlike {file.name}.")
        self.name = file.name
        self.format: documents.Format = documents.FORMATS[file.suffix.lower()]
        with documents.opened(file, self.format, "config file") as text:
            self._text = text
            if self.format == "YAML":
                self.content = yaml.load(text, _AnyTagLoader)
            else:
                self.content = documents.parsed(text, self.format)

    def keys_of(self, name: str) -> Keys | None:
        """The way to a dotted name, such as layers.0.size, if the file has it."""
        return _keys_of(self.content, name)

    def values_of(self, names: Sequence[str]) -> dict[str, Any]:
        """The file's values for those of the dotted names that it has."""
        values = {}
        for name in names:
            keys = self.keys_of(name)
            if keys:
                values[name] = _at(self.content, keys)
        return values

    def write(self, values: Mapping[str, Any], folder: Path, own: Mapping[str, Any]) -> Path:
        """Write a copy with a trial's `values` into its `folder`.

        `own` has the trial's folder and seed, for the places in the file's own text that ask for them.
        """
        changes = list(_filled_texts(self.content, own, []))
        for name, value in values.items():
            keys = self.keys_of(name)
            if keys:
                changes.append((keys, value))
        file = folder / self.name
        file.write_text(self._changed_text(changes), encoding="utf-8")
        return file

    def _changed_text(self, changes: Sequence[tuple[Keys, Any]]) -> str:
        if self.format == "YAML":
            return _changed_yaml(self._text, changes)
        content = copy.deepcopy(self.content)
        for keys, value in changes:
            parent = _at(content, keys[:-1])
            parent[keys[-1]] = value
        if self.format == "TOML":
            return tomli_w.dumps(content)
        return json.dumps(content, indent=2)


class _AnyTagLoader(documents.YamlLoader):
    """Looks through the program's own tags, such as !include. None of them runs."""


def _untagged(loader: Any, tag: str, node: yaml.Node) -> Any:
    if isinstance(node, yaml.MappingNode):
        return loader.construct_mapping(node, deep=True)
    if isinstance(node, yaml.SequenceNode):
        return loader.construct_sequence(node, deep=True)
    return node.value


_AnyTagLoader.add_multi_constructor("", _untagged)


def _children(content: Any) -> Iterable[tuple[Any, Any]]:
    """The keys and values of a dict, or the indices and items of a list."""
    if isinstance(content, dict):
        return content.items()
    if isinstance(content, list):
        return enumerate(content)
    return ()


def _keys_of(content: Any, name: str) -> Keys | None:
    """The way through `content` to a dotted name. A key may hold dots itself."""
    for key, child in _children(content):
        if name == str(key):
            return [key]
        if name.startswith(f"{key}."):
            rest = _keys_of(child, name.removeprefix(f"{key}."))
            if rest:
                return [key, *rest]
    return None


def _filled_texts(content: Any, own: Mapping[str, Any], keys: Keys) -> Iterator[tuple[Keys, Any]]:
    """Each text that asks for the trial's folder or seed: the way to it, and its new value."""
    for key, child in _children(content):
        yield from _filled_texts(child, own, [*keys, key])
    if isinstance(content, str) and names_in([content]) & own.keys():
        if content == f"{{{SEED}}}":
            yield keys, own[SEED]  # As a number, not as text.
        else:
            yield keys, filled_word(content, own)


def _at(content: Any, keys: Keys) -> Any:
    for key in keys:
        content = content[key]
    return content


def _changed_yaml(text: str, changes: Sequence[tuple[Keys, Any]]) -> str:
    """The nodes are changed, not the values, so that all else keeps its spelling and its tags."""
    root = yaml.compose(text, documents.YamlLoader)
    for keys, value in changes:
        root = _replaced(root, keys, _node_of(value))
    heading = re.findall(r"\A(?:[ \t]*(?:#.*)?\n)*", text)[0]  # Hydra reads "# @package" there.
    return heading + yaml.serialize(root, Dumper=_Dumper, allow_unicode=True, width=_NO_WRAPPING)


class _Dumper(yaml.SafeDumper):
    yaml_implicit_resolvers = documents.YamlLoader.yaml_implicit_resolvers


def _node_of(value: Any) -> yaml.Node:
    return SafeRepresenter(sort_keys=False).represent_data(value)


def _replaced(node: Any, keys: Keys, new: yaml.Node) -> yaml.Node:
    """A copy of `node` with `new` at `keys`. An alias elsewhere may share the original."""
    if not keys:
        is_filled = isinstance(node, yaml.ScalarNode) and names_in([node.value]) & {SEED, TRIAL_DIR}
        if is_filled and node.tag.startswith("!"):
            return yaml.ScalarNode(node.tag, new.value)
        return new
    node = copy.copy(node)
    node.value = list(node.value)
    if isinstance(node, yaml.SequenceNode):
        place = int(keys[0])
        node.value[place] = _replaced(node.value[place], keys[1:], new)
        return node
    if any(key.tag == _MERGE for key, _ in node.value):
        SafeConstructor().flatten_mapping(node)
        last_of_each_key = {key.value: (key, value) for key, value in node.value}
        node.value = list(last_of_each_key.values())
    for place, (key, value) in enumerate(node.value):
        if _AnyTagLoader("").construct_object(key) == keys[0]:
            node.value[place] = key, _replaced(value, keys[1:], new)
    return node
