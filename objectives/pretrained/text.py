"""Texts as vectors, by ONNX Runtime. It starts far sooner than PyTorch, and is a tenth of its size."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..preparation import Preparation
from .backbone import CONFIG, WEIGHTS, Backbone
from .embedder import Embedder, Run

ENGLISH = "intfloat/e5-small-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MAX_TOKENS = 256
_TOKENIZER, _GRAPH = "tokenizer.json", "model.onnx"
_WORK_A_TEXT, _WORK_A_TOKEN = 0.0006, 0.0001
_LETTERS_A_TOKEN = 4.0
_MOST_LETTERS_A_TOKEN = 16
_MIN_ENGLISH_SHARE = 0.7


@dataclass(frozen=True, eq=False)
class TextEmbedder(Embedder):
    """An item is a string, and its vector is the mean over its tokens."""

    kind = "text"
    libraries = ("onnxruntime", "tokenizers")
    extra = "text"
    batch_size = 32

    def work(self, item: Any) -> float:
        return _WORK_A_TEXT + _WORK_A_TOKEN * min(len(item) / _LETTERS_A_TOKEN, self.size)

    def _fetch(self, preparation: Preparation) -> None:
        backbone = self.backbone
        for name in (CONFIG, _TOKENIZER):
            backbone.keep(name, backbone.required_file(name, preparation).read_bytes())
        from .bert import as_onnx, is_plain_bert

        config = backbone.settings(CONFIG)
        if is_plain_bert(config) and (weights := backbone.file(WEIGHTS, preparation)):
            backbone.keep(_GRAPH, as_onnx(config, weights))
        elif graph := backbone.file(f"onnx/{_GRAPH}", preparation) or backbone.file(_GRAPH, preparation):
            backbone.keep(_GRAPH, graph.read_bytes())
        else:
            raise InputError(
                f"The backbone {backbone.name} cannot encode text. That takes a BERT with {WEIGHTS}, "
                f"or any encoder with onnx/{_GRAPH}."
            )

    def _start(self, device: str) -> Run:
        import onnxruntime
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_buffer(self.backbone.files[_TOKENIZER].tobytes())
        tokenizer.no_padding()
        positions = self.backbone.settings(CONFIG).get("max_position_embeddings", self.size)
        tokenizer.enable_truncation(min(self.size, positions))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        graph = self.backbone.files[_GRAPH].tobytes()
        session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        wanted = [each.name for each in session.get_inputs()]

        def vector(text: str) -> np.ndarray:
            """One text at a time, so that the rounding to 8 bits does not depend on its neighbours."""
            ids = np.array([tokenizer.encode(text[: self.size * _MOST_LETTERS_A_TOKEN]).ids], np.int64)
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
                "position_ids": np.arange(ids.size, dtype=np.int64)[None],
            }
            states: Any = session.run(None, {name: inputs[name] for name in wanted})[0]
            return states.reshape(-1, states.shape[-1]).mean(axis=0)

        vector("a test")  # A backbone that cannot do it fails here.
        return lambda items: {"last_mean": np.array([vector(each) for each in items])}


def backbone_for(sample: Sequence[str], preparation: Preparation) -> Backbone:
    """The English one, which is better and smaller, if its vocabulary has most of the words whole."""
    from tokenizers import Tokenizer

    english = Backbone.pinned(ENGLISH)
    vocabulary = Tokenizer.from_file(str(english.required_file(_TOKENIZER, preparation))).get_vocab()
    return (
        english if english_share(sample, vocabulary) >= _MIN_ENGLISH_SHARE else Backbone.pinned(MULTILINGUAL)
    )


def english_share(sample: Sequence[str], vocabulary: dict[str, int]) -> float:
    """Short words are left out, since most languages share them."""
    words = [word for text in sample for word in re.findall(r"[^\W\d_]+", text[:2000].lower())]
    telling = [word for word in words if len(word) > 3 or not word.isascii()]
    return sum(word in vocabulary and word.isascii() for word in telling) / max(len(telling), 1)
