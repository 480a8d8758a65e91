"""Embeds text, with a model on this machine or at an OpenAI-compatible endpoint.

Their libraries load on first use.
"""

import hashlib
import logging
import math
import os
import re
import threading
import time
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from commonbrain.core.rules.embedding import DEFAULT_MODEL, Choice, Embedded
from commonbrain.core.rules.ids import digest

if TYPE_CHECKING:
    import httpx2
    from fastembed import TextEmbedding

log = logging.getLogger(__name__)

_LOAD_SECONDS, _RETRY_SECONDS = 8, 30
_ENGLISH_ONLY = re.compile(r"(?i)all-minilm|-en(?:-|$)")


class Unavailable(Exception):
    """No embedding can be made now. The message is for a log or a user, and never quotes a text."""


class Embedder(Protocol):
    # Embeddings compare only if they were made under one name.
    name: str
    hosted: bool

    def passages(self, texts: list[str]) -> list[Sequence[float]]: ...

    def query(self, text: str) -> Embedded: ...


def _remove_damaged(cache: Path) -> bool:
    """Removes the downloads that no longer match their names, and tells whether there were any.

    The name is a SHA-256 for a large file, else Git's id of it. fastembed notices a file of the wrong
    size by itself, and no other damage.
    """
    removed = False
    for blob in cache.glob("models--*/blobs/*"):
        if len(blob.name) not in (40, 64) or blob.suffix:
            continue
        with suppress(OSError), blob.open("rb") as file:
            if len(blob.name) == 64:
                start = hashlib.sha256()
            else:
                start = hashlib.sha1(b"blob %d\0" % blob.stat().st_size)
            if hashlib.file_digest(file, start.copy).hexdigest() != blob.name:
                blob.unlink()
                removed = True
    return removed


class Local:
    """A model that runs in this process. It is downloaded and loaded on a thread of its own."""

    hosted = False

    def __init__(self, model: str, downloads: Path) -> None:
        self.name, self.downloads = model, downloads
        self._model: TextEmbedding | None = None
        self._loading: threading.Thread | None = None
        self._began, self._problem = 0.0, ""
        self._lock = threading.Lock()

    def _load(self) -> None:
        """Loads the model, and downloads it if need be. If that fails, keeps the reason and removes damaged files."""
        os.environ.update(
            ORT_DISABLE_TELEMETRY="1",
            HF_HUB_DISABLE_TELEMETRY="1",
            HF_HUB_DISABLE_PROGRESS_BARS="1",
            TOKENIZERS_PARALLELISM="false",
        )
        warnings.filterwarnings("ignore", "Cannot enable progress bars")
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

        known = {listed["model"].lower() for listed in TextEmbedding.list_supported_models()}
        if DEFAULT_MODEL.lower() not in known:
            source, file = ModelSource(hf=DEFAULT_MODEL), "onnx/model_quantized.onnx"
            TextEmbedding.add_custom_model(DEFAULT_MODEL, PoolingType.MEAN, True, source, 384, model_file=file)
        try:
            self._model = TextEmbedding(self.name, cache_dir=str(self.downloads), threads=1)
        except Exception as error:
            if self.name.lower() in {*known, DEFAULT_MODEL.lower()}:
                self._problem = "the model could not be downloaded"
            else:
                self._problem = "fastembed knows no such model"
            if _remove_damaged(self.downloads):
                self._problem = "the model's files were damaged, and are downloaded again"
            log.warning("Search is by keyword only: %s (%s: %s)", self._problem, self.name, type(error).__name__)

    def _ready(self, patience: float | None) -> "TextEmbedding":
        """Gives the model, or raises `Unavailable` once it has been loading for `patience` seconds.

        That time counts from the start of loading, so a slow download holds up few callers. None waits for the end.
        """
        with self._lock:
            now = time.monotonic()
            has_ended = self._loading is not None and not self._loading.is_alive()
            may_retry = has_ended and now > self._began + _RETRY_SECONDS
            if self._model is None and (self._loading is None or may_retry):
                self._loading, self._began = threading.Thread(target=self._load, daemon=True), now
                self._loading.start()
        if self._model is None and self._loading:
            self._loading.join(None if patience is None else max(0, self._began + patience - now))
        if self._model is None:
            raise Unavailable(self._problem or "the model is still being downloaded or loaded")
        return self._model

    def passages(self, texts: list[str]) -> list[Sequence[float]]:
        # One at a time: a quantized model's result depends on its neighbours in a batch,
        # and batches are no faster.
        vectors = self._ready(None).passage_embed(texts, batch_size=1)
        return [_unit(vector.tolist()) for vector in vectors]

    def query(self, text: str) -> Embedded:
        """Embeds a query, with less trust in the vector if an English model does not know its words."""
        # The model is worth a wait only if it has just to be read from the disk.
        patience = 0
        if self._model or (not self._problem and any(self.downloads.rglob("*.onnx"))):
            patience = _LOAD_SECONDS
        model = self._ready(patience)
        [vector] = model.query_embed(text)
        trust = 1.0
        if _ENGLISH_ONLY.search(self.name):
            # Most English words are one token. What the model must spell out, it does not understand.
            words = re.findall(r"\w+", text)
            tokens = max(model.token_count(" ".join(words)) - 2, 1)
            whole = sum(word.isascii() for word in words) / tokens
            trust = min(max(whole / 0.75, 0.25), 1)
        return Embedded(self.name, _unit(vector.tolist()), trust)


class Endpoint:
    """A model behind an OpenAI-compatible `/embeddings` route."""

    def __init__(self, model: str, url: str, key: str, *, hosted: bool) -> None:
        where = "hosted" if hosted else "local"
        self.name = f"{model} at {where} {digest(url.rstrip('/'))[:8]}"
        self.hosted = hosted
        self._model, self._url, self._key = model, f"{url.rstrip('/')}/embeddings", key
        self._resting_until = 0.0

    @cached_property
    def _client(self) -> "httpx2.Client":
        import httpx2

        if not self._key:
            return httpx2.Client()
        return httpx2.Client(headers={"Authorization": f"Bearer {self._key}"})

    def _ask(self, texts: list[str], seconds: float) -> list[Sequence[float]]:
        """Gives a unit vector for each text, or raises Unavailable. Asks again for less if long texts are refused."""
        import httpx2

        try:
            body = {"model": self._model, "input": texts}
            response = self._client.post(self._url, json=body, timeout=seconds)
            if response.status_code in (400, 413, 422) and max(map(len, texts)) > 200:
                return self._ask_for_less(texts, seconds)
            if not response.is_success:
                raise Unavailable(f"the embedding endpoint answered {response.status_code}")
            # Gemini leaves out an index of 0.
            by_index = {item.get("index", 0): item["embedding"] for item in response.json()["data"]}
            return [_unit(by_index[index]) for index in range(len(texts))]
        except httpx2.HTTPError:
            raise Unavailable("the embedding endpoint did not answer") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Unavailable("the embedding endpoint's answer held no embeddings") from None

    def _ask_for_less(self, texts: list[str], seconds: float) -> list[Sequence[float]]:
        """Halves a batch, or a lone text, so that one long text does not hold up all that follow."""
        if len(texts) == 1:
            [text] = texts
            return self._ask([text[: len(text) // 2]], seconds)
        middle = len(texts) // 2
        return self._ask(texts[:middle], seconds) + self._ask(texts[middle:], seconds)

    def passages(self, texts: list[str]) -> list[Sequence[float]]:
        if not texts:
            return []
        return self._ask(texts, 60)

    def query(self, text: str) -> Embedded:
        if time.monotonic() < self._resting_until:
            raise Unavailable("the embedding endpoint is failing")
        try:
            return Embedded(self.name, self._ask([text], 3)[0])
        except Unavailable:
            self._resting_until = time.monotonic() + 5
            raise


def _unit(vector: Sequence[float]) -> Sequence[float]:
    """Scales a vector to length 1."""
    length = math.hypot(*vector)
    if not vector or not math.isfinite(length):
        raise ValueError("Not an embedding.")
    return [value / (length or 1) for value in vector]


@cache
def chosen(choice: Choice) -> Embedder | None:
    """Gives this process's embedder, or None if embeddings are off."""
    if choice.model.lower() == "off":
        return None
    if choice.url:
        return Endpoint(choice.model, choice.url, choice.key, hosted=not choice.url_is_local)
    return Local(choice.model, choice.downloads)
