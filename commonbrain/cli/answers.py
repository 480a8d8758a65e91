"""What a command gets from the server, and how it fails."""

import re
from typing import Any

Answer = dict[str, Any]
"""A JSON object as the server sent it. Its types are not imported here, since they are slow to load."""

# The server's advice names MCP tools. At a terminal, these commands do the same.
_COMMAND_OF_TOOL = {
    "get_brain_index": "`brain show`",
    "list_documents": "`brain docs list`",
    "list_open_work": "`brain work`",
}


class Failure(Exception):
    """Ends a command with one line on standard error. `answer` is what `--json` prints."""

    def __init__(self, message: str, answer: Answer | None = None) -> None:
        super().__init__(message)
        self.answer = answer or {"status": "ERROR", "error": message}


def failure_from(refusal: Answer) -> Failure:
    """Turns a refusal into a failure, whose line lists any choices that the server offered."""
    line = re.sub(r"\w+", lambda word: _COMMAND_OF_TOOL.get(word[0], word[0]), refusal["error"])
    choices = refusal.get("candidates") or refusal.get("available")
    if choices:
        line += f" ({'; '.join(choices)})"
    return Failure(line, refusal)
