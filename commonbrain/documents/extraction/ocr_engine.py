"""Runs Tesseract from the child process, within the time that one file has for OCR."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from commonbrain.documents.extraction import caps

NEEDED = 4
"""The exit status by which the child asks its parent to fetch Tesseract, and to start it again."""

_OUT_OF_TIME = "OCR ran out of time: split the file, or raise OCR_SECONDS."


@dataclass
class Engine:
    # The time that is left.
    seconds: float = 0
    languages: str = ""
    program: str = ""
    # Why there is no program, if fetching it failed.
    failure: str = ""
    was_wanted: bool = False


class NoOcr(Exception):
    """Its message is a sentence that says why OCR cannot run."""


_engine = Engine()


def use(engine: Engine) -> None:
    global _engine
    _engine = engine


def chosen_languages() -> str:
    return _engine.languages


def was_missed() -> bool:
    """Tells whether something was left unread for want of the program, or of time."""
    return _engine.was_wanted and bool(_engine.failure)


def check() -> None:
    """Raises NoOcr unless Tesseract can run now. If it was never fetched, this ends the process with NEEDED."""
    _engine.was_wanted = True
    if _engine.seconds <= 0 and not _engine.failure:
        _engine.failure = _OUT_OF_TIME
    if _engine.failure:
        raise NoOcr(_engine.failure)
    if not _engine.program:
        os._exit(NEEDED)


@contextmanager
def on_its_clock() -> Iterator[None]:
    """Counts the work inside against the time for OCR, and not against the cap on reading the file."""
    left, started = _engine.seconds, time.monotonic()
    try:
        with caps.clock_stopped():
            yield
    finally:
        _engine.seconds = left - (time.monotonic() - started)


@on_its_clock()
def run(picture: bytes, *options: str) -> subprocess.CompletedProcess[bytes]:
    """Runs Tesseract on a picture that Pillow wrote. It would take any other input for a list of files to open."""
    check()
    try:
        ended = subprocess.run(
            [_engine.program, "stdin", "stdout", *options],
            input=picture,
            capture_output=True,
            timeout=_engine.seconds,
        )
    except subprocess.TimeoutExpired:
        _engine.failure = _OUT_OF_TIME
        raise NoOcr(_engine.failure) from None
    if -ended.returncode in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.raise_signal(signal.SIGTERM)  # A shutdown is no fault of the file's.
    return ended
