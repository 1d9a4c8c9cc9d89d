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
_TOKENIZER = "tokenizer.json"
_GRAPH = "model.onnx"
_WORK_A_TEXT = 0.0006
_WORK_A_TOKEN = 0.0001
_LETTERS_A_TOKEN = 4.0
_MOST_LETTERS_A_TOKEN = 16
_MIN_ENGLISH_SHARE = 0.7
_LETTERS_TO_JUDGE_LANGUAGE = 2000
_SHORT_WORD_LETTERS = 3
_WORD = re.compile(r"[^\W\d_]+")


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
        backbone.keep(_GRAPH, self._graph(preparation))

    def _graph(self, preparation: Preparation) -> bytes:
        """The ONNX graph: built from the weights of a plain BERT, or else the backbone's own."""
        from .bert import as_onnx, is_plain_bert

        backbone = self.backbone
        config = backbone.settings(CONFIG)
        if is_plain_bert(config):
            weights = backbone.file(WEIGHTS, preparation)
            if weights:
                return as_onnx(config, weights)
        graph = backbone.file(f"onnx/{_GRAPH}", preparation) or backbone.file(_GRAPH, preparation)
        if not graph:
            raise InputError(
                f"The backbone {backbone.name} cannot encode text. That takes a BERT with {WEIGHTS}, "
                f"or any encoder with onnx/{_GRAPH}."
            )
        return graph.read_bytes()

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
        wanted = [argument.name for argument in session.get_inputs()]

        def vector(text: str) -> np.ndarray:
            """One text at a time, so that the rounding to 8 bits does not depend on its neighbours."""
            start = text[: self.size * _MOST_LETTERS_A_TOKEN]
            ids = np.array([tokenizer.encode(start).ids], np.int64)
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
                "position_ids": np.arange(ids.size, dtype=np.int64)[None],
            }
            states: Any = session.run(None, {name: inputs[name] for name in wanted})[0]
            return states.reshape(-1, states.shape[-1]).mean(axis=0)

        vector("a test")  # A backbone that cannot do it fails here.
        return lambda items: {"last_mean": np.array([vector(text) for text in items])}


def backbone_for(sample: Sequence[str], preparation: Preparation) -> Backbone:
    """The English backbone, which is better and smaller, if its vocabulary has most of the words whole."""
    from tokenizers import Tokenizer

    english = Backbone.pinned(ENGLISH)
    path = english.required_file(_TOKENIZER, preparation)
    vocabulary = Tokenizer.from_file(str(path)).get_vocab()
    if english_share(sample, vocabulary) >= _MIN_ENGLISH_SHARE:
        return english
    return Backbone.pinned(MULTILINGUAL)


def english_share(sample: Sequence[str], vocabulary: dict[str, int]) -> float:
    """The share of words that are in the vocabulary. Short ones are left out: most languages share them."""
    words = [word for text in sample for word in _WORD.findall(text[:_LETTERS_TO_JUDGE_LANGUAGE].lower())]
    telling = [word for word in words if len(word) > _SHORT_WORD_LETTERS or not word.isascii()]
    english_words = sum(word in vocabulary and word.isascii() for word in telling)
    return english_words / max(len(telling), 1)
