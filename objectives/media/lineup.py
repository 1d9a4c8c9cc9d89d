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
    """Without importing it, which takes a second or two."""
    with suppress(ImportError):
        return importlib.util.find_spec("torch") is not None
    return False


@dataclass(frozen=True)
class Lineup:
    named: Sequence[Any]
    """By the user, or else the usual ones that need no encoder."""
    is_default: bool
    adds_encoder: bool
    """Whether the usual contenders on a pretrained encoder's vectors go before those."""
    insists_on_encoder: bool
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, settings: MediaSettings, usual: Sequence[str], embedder: type[Embedder]) -> Self:
        """Refuses what cannot run here, before the slow decoding."""
        is_default = settings.models is None
        models = usual if settings.models is None else settings.models
        named = [models] if isinstance(models, str) else list(models)
        if {CNN.name, "all"} & set(named) and not has_torch():
            require_extra("torch", "images")
        is_open = is_default or "all" in named
        pretrained = [each for each in named if is_pretrained(each)]
        if settings.backbone == NO_BACKBONE:
            if pretrained:
                raise InputError(f"{pretrained[0]} needs an encoder, so leave out --backbone none.")
            return cls(named, is_default, adds_encoder=False, insists_on_encoder=False)
        if pretrained or settings.backbone:
            embedder.require_libraries()
            if not (pretrained or is_open):  # The families that are named are meant to learn from it.
                named = [PREFIX + each if f"{PREFIX}{each}" in on_vectors() else each for each in named]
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
        named = [name for each in self.named for name in (installed if each == "all" else [each])]
        usual = ["ridge", "svm", "mlp"] if rows > _MIN_ROWS_FOR_MLP else ["ridge", "svm"]
        return [*(PREFIX + name for name in usual if self.adds_encoder), *named]
