"""What the embedders of images and of sound share."""

from contextlib import AbstractContextManager

from ..preparation import Preparation
from .embedder import Embedder


class TorchEmbedder(Embedder):
    libraries = ("torch", "transformers")
    extra = "images"

    def _fetch(self, preparation: Preparation) -> None:
        from . import networks

        networks.fetch(self.backbone, preparation)

    def _on_one_thread_each(self) -> AbstractContextManager[None]:
        from . import networks

        return networks.torch_threads(1)
