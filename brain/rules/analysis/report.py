"""What a repository has to say under each heading of the company files."""

import re
from dataclasses import dataclass, field

from brain.rules import secrets
from brain.rules.analysis import entities, tables
from brain.rules.analysis.claims import Claim
from brain.rules.analysis.readings import EXTRACTED, INTERPRETED, SECTIONS, TABLES, Reading, code, plain
from brain.rules.text import one_line

MOST_TABLES = 500
# Agents read these sections whole, and pay for each token.
_TOPIC_CHARS = 24_000
_TABLE_CHARS = 1_200_000
_COMMIT = re.compile(r"(?<=`) at [0-9a-f]{7}(?=\)$)", re.M)

Parts = dict[str, str]
"""The text of each heading that a repository keeps beneath one section, by title."""


def cited(text: str, paths: list[str], commit: str) -> str:
    return secrets.redact(f"{one_line(text)} ({', '.join(code(path, 1000) for path in paths)} at {commit[:7]})")[0]


def uncited(text: str) -> str:
    """Without its commits. What is true at two commits is one statement, and keeps the earlier citation."""
    return _COMMIT.sub("", text)


def is_cited(line: str) -> bool:
    return bool(_COMMIT.search(line))


@dataclass
class Report:
    sections: dict[str, Parts]
    left_out: list[str] = field(default_factory=list)


def _nearest_first(path: str) -> tuple[int, str]:
    return path.count("/"), path


def _lines(topic: str, said: dict[str, list[str]], commit: str, report: Report) -> list[str]:
    """Files take turns at the room that there is, so that one long list does not crowd out the others."""
    paths = sorted(said, key=_nearest_first)
    kept: dict[str, list[str]] = {path: [] for path in paths}
    room, seen = _TOPIC_CHARS, set()
    over: list[str] = []
    for _, _, path, text in sorted((n, k, p, text) for k, p in enumerate(paths) for n, text in enumerate(said[p])):
        if text not in seen:
            seen.add(text)
            if (room := room - len(text) - len(path) - 20) >= 0:
                kept[path].append(f"- {cited(text, [path], commit)}")
            else:
                over.append(path)
    lines = [line for lines in kept.values() for line in lines]
    if over:
        report.left_out.append(f"{len(over):,} statements about {topic} did not fit.")
        lines.append(f"- {cited('More than fit here', list(dict.fromkeys(over))[:3], commit)}")
    return lines


def _tables(readings: dict[str, Reading], commit: str, report: Report) -> Parts:
    """Where a model and a migration describe one table, the model is the one that the code runs on."""
    declared = {path: each.entities for path, each in readings.items() if each.entities}
    # A Prisma schema is all that its migrations lead to.
    folders = {path.removesuffix(path.rpartition("/")[2]) for path in declared if path.endswith(".prisma")}
    covered = tuple(f"{folder}migrations/" for folder in folders)
    steps = {path: each.steps for path, each in readings.items() if each.steps and not path.startswith(covered)}
    found = [*entities.declared(declared), *tables.migrated(steps)]
    named = {one_line(secrets.redact(table.name)[0], 200): table for table in reversed(found) if table.name.strip()}
    parts: Parts = {}
    room = _TABLE_CHARS
    for name in sorted(named)[:MOST_TABLES]:
        table = named[name]
        first_and_last = list(dict.fromkeys([table.sources[0], table.sources[-1]]))
        text = f"{secrets.redact(table.text)[0]}\n\n{cited('From the code', first_and_last, commit)}"
        if (room := room - len(text.encode())) >= 0:
            # Spelt as a schema sync spells it, which is how the two know one table for the same.
            parts[plain(name).replace("\\_", "_")] = text
    if len(parts) < len(named):
        report.left_out.append(f"{len(named) - len(parts):,} tables did not fit.")
    return parts


def write(name: str, commit: str, readings: dict[str, Reading], claims: dict[str, list[Claim]]) -> Report:
    said: dict[str, dict[str, list[str]]] = {topic: {} for topic in (*EXTRACTED, *INTERPRETED)}
    for path, reading in readings.items():
        for statement in reading.statements:
            said[statement.topic].setdefault(path, []).append(statement.text)
    for path, made in claims.items():
        for claim in (each for each in made if each.topic in INTERPRETED):
            said[claim.topic].setdefault(path, []).append(plain(claim.statement))
    report = Report({})
    lines: dict[str, list[str]] = {section: [] for section in SECTIONS}
    for topic, section in [*EXTRACTED.items(), *INTERPRETED.items()]:
        lines[section] += _lines(topic, said[topic], commit, report)
    report.sections = {section: {name: "\n".join(own)} if own else {} for section, own in lines.items()}
    report.sections[TABLES] = _tables(readings, commit, report)
    return report
