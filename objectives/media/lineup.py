"""The contenders that a study of images or clips asks for, before the budget has its say."""

import importlib.util
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from ..errors import InputError, require_extra
from ..families.cnn import CNN
from ..pretrained.embedder import Embedder
from ..supervised.family import Family
from ..supervised.settings import NO_BACKBONE
from .families import PREFIX, is_pretrained, on_vectors
from .settings import MediaSettings

_MIN_ROWS_FOR_MLP = 3000


def has_torch() -> bool:
    """Whether PyTorch is installed. It is not imported, which takes a second or two."""
    with suppress(ImportError):
        return importlib.util.find_spec("torch") is not None
    return False


@dataclass(frozen=True)
class Lineup:
    named: Sequence[Any]
    """The contenders that the user named, or else the usual ones that need no encoder."""
    is_default: bool
    adds_encoder: bool
    """Whether the usual contenders on a pretrained encoder's vectors go before `named`."""
    insists_on_encoder: bool
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, settings: MediaSettings, usual: Sequence[str], embedder: type[Embedder]) -> Self:
        """The lineup that the settings ask for. Refuses what cannot run here, before the slow decoding."""
        is_default = settings.models is None
        models = usual if settings.models is None else settings.models
        named = [models] if isinstance(models, str) else list(models)
        if {CNN.name, "all"} & set(named) and not has_torch():
            require_extra("torch", "images")
        is_open = is_default or "all" in named
        pretrained = [contender for contender in named if is_pretrained(contender)]
        if settings.backbone == NO_BACKBONE:
            if pretrained:
                raise InputError(f"{pretrained[0]} needs an encoder, so leave out --backbone none.")
            return cls(named, is_default, adds_encoder=False, insists_on_encoder=False)
        if pretrained or settings.backbone:
            embedder.require_libraries()
            if not (pretrained or is_open):  # The families that are named are meant to learn from it.
                named = [_on_vectors_if_it_can(contender) for contender in named]
                if not any(map(is_pretrained, named)):
                    raise InputError(
                        "None of these --models learns from a --backbone. Add ridge, or finetune."
                    )
            return cls(named, is_default, adds_encoder=is_open, insists_on_encoder=True)
        if is_open and not embedder.is_installed():
            note = f'Pretrained encoders are left out. To add them, run: pip install ".[{embedder.extra}]"'
            return cls(named, is_default, adds_encoder=False, insists_on_encoder=False, notes=[note])
        return cls(named, is_default, adds_encoder=is_open, insists_on_encoder=False)

    def contenders(self, plain: Mapping[str, Family], rows: int) -> list[Any]:
        """`plain` are the families that need no encoder, which `all` stands for."""
        installed = [name for name, family in plain.items() if family.is_installed]
        contenders: list[Any] = []
        if self.adds_encoder:
            contenders += [PREFIX + "ridge", PREFIX + "svm"]
            if rows > _MIN_ROWS_FOR_MLP:
                contenders.append(PREFIX + "mlp")
        for contender in self.named:
            if contender == "all":
                contenders += installed
            else:
                contenders.append(contender)
        return contenders


def _on_vectors_if_it_can(contender: Any) -> Any:
    """The name of the contender's twin on pretrained vectors, if it has one."""
    if f"{PREFIX}{contender}" in on_vectors():
        return PREFIX + contender
    return contender
