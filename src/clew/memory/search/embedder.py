"""A sentence-embedding model, run with ONNX Runtime. Its libraries are imported only once the model is at hand."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from clew.base.errors import ClewError
from clew.base.files import write_atomic
from clew.base.text import one_line
from clew.repo import store

_MODEL = "Xenova/all-MiniLM-L6-v2"
_FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
_LONGEST = 256
_RETRY_AFTER = 3_600


def source() -> str:
    """A model's name on Hugging Face, or a folder with the same two files."""
    return os.environ.get("CLEW_EMBEDDING_MODEL") or _MODEL


def load(*, retry: bool) -> "Embedder":
    """Load the model, downloading it if needed. After a failure it is not tried again for an hour, unless `retry`."""
    name = source()
    failure = store.embedding_failure()
    if not retry and not Path(name).is_dir():
        with suppress(OSError):
            if time.time() - failure.stat().st_mtime < _RETRY_AFTER:
                raise ClewError(f"{name} could not be loaded earlier; --semantic tries again.")
    try:
        model = _load(name)
    except Exception as error:  # The hub, its HTTP client, the tokenizer and the runtime share no base class.
        with suppress(ClewError):
            write_atomic(failure, b"")
        fix = "Check the network, or set CLEW_EMBEDDING_MODEL to a folder that holds the model."
        raise ClewError(f"{name} could not be loaded: {one_line(str(error), 160)}", fix) from None
    with suppress(OSError):
        failure.unlink()
    return model


@cache
def _load(name: str) -> "Embedder":
    return Embedder(name, *(str(Path(name, file)) if Path(name).is_dir() else _fetch(name, file) for file in _FILES))


def _fetch(name: str, file: str) -> str:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(name, file), str):
        return cached
    get_hf_file_metadata(hf_hub_url(name, file), timeout=5)  # Offline this fails at once, where a download retries.
    return str(hf_hub_download(name, file))


class Embedder:
    def __init__(self, name: str, tokenizer: str, weights: str) -> None:
        import onnxruntime  # type: ignore[import-untyped]
        from tokenizers import Tokenizer

        self.name = name
        settings = json.loads(Path(tokenizer).read_bytes())
        # The model's own file cuts a text at 128 tokens, and pads a shorter one.
        cut = {"direction": "Right", "max_length": _LONGEST, "strategy": "LongestFirst", "stride": 0}
        loaded: Any = Tokenizer.from_str(json.dumps(settings | {"truncation": cut, "padding": None}))
        self._tokenizer = loaded.compile() if hasattr(loaded, "compile") else loaded  # Needed from version 1.0.
        self._session = onnxruntime.InferenceSession(weights, providers=["CPUExecutionProvider"])

    def pack(self, lines: Sequence[str]) -> bytes:
        """The embeddings of these lines, joined together, with one byte for each dimension."""
        return b"".join((self._vector(line) * 127).round().astype("int8").tobytes() for line in lines)

    def closest(self, query: str, packs: Sequence[bytes]) -> list[tuple[float, int]]:
        """For each pack, the best cosine similarity to the query, and which line has it."""
        import numpy

        vector = self._vector(query) / 127
        scores = (numpy.frombuffer(pack, "int8").reshape(-1, len(vector)) @ vector for pack in packs)
        return [(float(row.max()), int(row.argmax())) for row in scores]

    def _vector(self, text: str) -> Any:
        """One text's embedding.

        Texts are not batched, since a quantized model's result depends on the rest of the batch.
        """
        import numpy

        ids = numpy.array([self._tokenizer.encode(text.lstrip("#-* \t")).ids], "int64")
        given = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
        states = self._session.run(None, {needed.name: given[needed.name] for needed in self._session.get_inputs()})[0]
        mean = states[0].mean(axis=0)
        return mean / numpy.linalg.norm(mean)
