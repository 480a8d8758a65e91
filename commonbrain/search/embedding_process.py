"""Embeds passages with the local model in processes of their own, which end soon after their last work.

An idle worker then holds no model, and embedding takes the cores that nothing else wants.
"""

import asyncio
import json
import logging
import os
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from commonbrain.search.embedders import Local, Unavailable

log = logging.getLogger(__name__)

_IDLE_SECONDS = 10
_NICENESS = 10
_LONGEST_ANSWER_BYTES = 1 << 24

Answer = list[Sequence[float]] | str
"""The vectors, or why there are none."""


class EmbeddingProcesses:
    """Starts up to `most` processes as they are needed. Each answers a line of JSON with another."""

    def __init__(self, most: int) -> None:
        self._places = asyncio.Semaphore(most)
        # Each with the timer that ends it.
        self._idle: dict[Process, asyncio.TimerHandle] = {}
        self._logged = ""

    async def passages(self, model: Local, texts: list[str]) -> list[Sequence[float]]:
        """Gives a unit vector for each text, or raises `Unavailable`."""
        async with self._places:
            process = await self._take(model)
            try:
                answer = await _ask(process, texts)
            except BaseException:
                with suppress(ProcessLookupError):
                    process.kill()
                raise
            self._idle[process] = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._end, process)
        if isinstance(answer, list):
            return answer
        if answer != self._logged:
            self._logged = answer
            log.warning("Search is by keyword only: %s (%s)", answer, model.name)
        raise Unavailable(answer)

    async def _take(self, model: Local) -> Process:
        while self._idle:
            process, timer = self._idle.popitem()
            timer.cancel()
            if process.returncode is None:
                return process
        command = [sys.executable, "-P", "-m", __name__, model.name, str(model.downloads)]
        return await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, limit=_LONGEST_ANSWER_BYTES, start_new_session=True
        )

    def _end(self, process: Process) -> None:
        assert process.stdin
        del self._idle[process]
        process.stdin.close()


async def _ask(process: Process, texts: list[str]) -> Answer:
    assert process.stdin and process.stdout
    process.stdin.write(json.dumps(texts).encode() + b"\n")
    line = await process.stdout.readline()
    if not line.endswith(b"\n"):
        return "the model's process ended"
    answer: Answer = json.loads(line)
    return answer


def _give_way() -> None:
    """Lowers this process's priority, so that requests go first. At the lowest, a busy machine would starve it."""
    os.nice(_NICENESS)
    # Linux may share the processor out by session first.
    with suppress(OSError):
        Path("/proc/self/autogroup").write_text(str(_NICENESS))


def _serve(model: Local) -> None:
    """Answers until its input ends, as it also does when the worker dies."""
    _give_way()
    # The worker logs what goes wrong.
    logging.disable()
    for line in sys.stdin:
        answer: Answer
        try:
            answer = model.passages(json.loads(line))
        except Unavailable as error:
            answer = str(error)
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    with suppress(BrokenPipeError):
        _serve(Local(sys.argv[1], Path(sys.argv[2])))
