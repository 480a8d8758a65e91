"""Printing. Notes are written by agents, so nothing in them may steer the terminal."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from brain.rules.invisible import INVISIBLE, code_points

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOURS = {"+": "32", "-": "31", "@": "36"}


def safe(text: str) -> str:
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def say(*lines: str) -> None:
    print(safe("\n".join(lines)), flush=True)


def warn(line: str) -> None:
    print(safe(" ".join(line.split())), file=sys.stderr, flush=True)


def as_json(value: Any) -> None:
    text = json.dumps(value, ensure_ascii=False)
    print(_CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text), flush=True)


def diff(text: str, indent: str = "  ") -> None:
    shown = INVISIBLE.sub(lambda found: f"<{code_points(found)}>", safe(text))
    for line in shown.split("\n") if text else ():
        colour = sys.stdout.isatty() and _COLOURS.get(line[:1])
        print(f"{indent}\x1b[{colour}m{line}\x1b[0m" if colour else indent + line)


def diffs(parts: Iterable[dict[str, str]]) -> None:
    for part in parts:
        say("", " > ".join(filter(None, [part["file"], part["heading"]])))
        diff(part["diff"])


def cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    text = ", ".join(value) if isinstance(value, list) else "" if value is None else str(value)
    return " ".join(text.split()) or "-"


def table(rows: Sequence[dict[str, Any]], empty: str, **columns: str) -> None:
    """`columns` maps each heading to the field that fills it."""
    if not rows:
        return say(empty)
    lines = [[name.replace("_", " ").upper() for name in columns]]
    lines += [[safe(cell(row.get(field))) for field in columns.values()] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return say(*("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))


def fields(**values: Any) -> None:
    shown = {name.replace("_", " ").capitalize(): cell(value) for name, value in values.items() if value}
    say(*(f"{name.ljust(max(map(len, shown)))}  {value}" for name, value in shown.items()))


def time(stamp: str | None) -> str | None:
    return stamp and f"{stamp[:10]} {stamp[11:16]}"
