"""The log as lists: pages of it, a day's digest, and the text of the generated sections."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from itertools import groupby, islice
from typing import Any, LiteralString

from brain.rules import starters
from brain.rules.notes import Section
from brain.rules.refusal import Result
from brain.views import entries
from brain.views.entries import Entry
from brain.views.reader import Reader

_RECENT = 20_000
"""How far back a generated section looks for its entries."""

_DIGEST_ENTRIES = 200
_ARCHIVE_ENTRIES = 2000
_LABELS = {"db_schema": "schema", "human_commit": "commit", "human_pull": "pull"}


def page(reader: Reader, since: int | None, before: int | None, limit: int, actor: str | None) -> Result:
    """Oldest first: the entries that follow `since`, or else the last ones before `before`. No watch list applies."""
    through = reader.head if before is None else min(before - 1, reader.head)
    where: LiteralString = "author_id = %(actor)s" if actor else "true"
    found = list(
        islice(entries.scan(reader, since or 0, through, where, newest_first=since is None, actor=actor), limit + 1)
    )
    shown = sorted(found[:limit], key=lambda entry: entry.id)
    return {
        "entries": [{**entry.shown(diff=True), "change_id": entry.event.change_id} for entry in shown],
        "latest_id": shown[-1].id if since is not None and len(found) > limit else through,
        "has_more": len(found) > limit,
    }


def label(entry: Entry) -> str:
    kind, _, rest = entry.event.type.partition("_")
    if kind in ("activity", "document"):
        return str(rest if kind == "activity" else kind)
    return _LABELS.get(entry.event.type, "agent" if entry.event.department else "update")


def _between(
    reader: Reader, start: date, end: date, where: LiteralString, *, newest_first: bool = False
) -> Iterator[Entry]:
    after, through = (reader.last_before(datetime.combine(day, time(), UTC)) for day in (start, end))
    return entries.scan(reader, after, through, where, newest_first=newest_first)


_NOTABLE: LiteralString = "importance <> 'low' OR department IS NOT NULL"


def digest(reader: Reader, day: date, since: int) -> Result:
    counts: Counter[str] = Counter()
    departments, shown = set(), list[Result]()
    for entry in _between(reader, day, day + timedelta(days=1), _NOTABLE):
        counts[label(entry)] += 1
        departments.add(entry.event.facts["role"])
        if entry.id > since and len(shown) <= _DIGEST_ENTRIES:
            shown.append({**entry.shown(), "kind": label(entry)})
    result = {"date": day.isoformat(), "counts": counts, "departments": sorted(departments)}
    return {**result, "entries": shown[:_DIGEST_ENTRIES], "has_more": len(shown) > _DIGEST_ENTRIES}


def _affects(entry: Entry, mark: str = "·") -> str:
    return f" {mark} affects: {', '.join(entry.affects)}" if entry.affects else ""


def _log_line(entry: Entry) -> str:
    etags = f" ({entry.etag('previous_etag') or '-'}→{entry.etag()})" if entry.etag() else ""
    return f"- #{entry.id} {entry.event.ts:%Y-%m-%dT%H:%MZ} {entry.actor} → {entry.name} — {entry.summary}{etags}"


def _finding_line(entry: Entry) -> str:
    summary = entry.summary.removeprefix("[finding] ")
    return f"- {entry.event.ts:%Y-%m-%d %H:%M} UTC · {entry.actor} · {summary}{_affects(entry)}"


def _changelog_line(entry: Entry) -> str:
    summary = entry.summary if entry.event.type.startswith("activity_") else f"[agent] {entry.summary}"
    line = f"- {entry.event.ts:%Y-%m-%d %H:%M} UTC · {entry.actor.partition('/')[2]} · {summary}{_affects(entry)}"
    return line + (f"\n  - {details}" if (details := entry.words.get("details")) else "")


def _lines(line: Callable[[Entry], str], found: Iterable[Entry]) -> str:
    return "\n".join(map(line, found)) or starters.EMPTY


def _days(found: list[Entry]) -> str:
    def line(entry: Entry) -> str:
        summary = entry.summary.removeprefix(f"[{label(entry)}] ")
        return f"- {entry.event.ts:%H:%M} {entry.actor} [{label(entry)}] {summary}{_affects(entry, '→')}"

    parts = []
    for day, group in groupby(found[:_DIGEST_ENTRIES], lambda entry: entry.event.ts.date()):
        listed = list(group)[::-1]
        totals = ", ".join(f"{n} {name}" for name, n in Counter(map(label, listed)).items())
        if len(found) > _DIGEST_ENTRIES and found[-1].event.ts.date() == day:
            totals = f"The last {len(listed)} entries. get_daily_digest has the whole day."
        parts.append(f"### {day}\n\n{totals}\n\n{_lines(line, listed)}")
    return "\n\n".join(parts) or starters.EMPTY


def section_text(reader: Reader, section: Section, through: int) -> str:
    """What fills a section that is a view of the log."""

    def newest(count: int, where: LiteralString, after: int = 0, **given: Any) -> list[Entry]:
        return list(islice(entries.scan(reader, after, through, where, newest_first=True, **given), count))

    if section.view == "log":
        return _lines(_log_line, newest(50, "importance <> 'low'", reader.step(through, -_RECENT)))
    if section.view == "findings":
        return _lines(_finding_line, newest(30, "type = 'activity_finding'"))
    if section.view == "department":
        return _lines(_changelog_line, newest(100, "department = %(role)s", role=section.title))
    week = datetime.combine(datetime.now(UTC).date() - timedelta(days=6), time(), UTC)
    return _days(newest(_DIGEST_ENTRIES + 1, _NOTABLE, max(reader.last_before(week), reader.step(through, -_RECENT))))


def archive_text(reader: Reader, kind: str, month: str) -> str:
    start = date.fromisoformat(f"{month}-01")
    end = (start + timedelta(days=31)).replace(day=1)
    where: LiteralString = "true" if kind == "archive" else "department IS NOT NULL"
    found = list(islice(_between(reader, start, end, where), _ARCHIVE_ENTRIES + 1))
    shown, rest = found[:_ARCHIVE_ENTRIES], found[_ARCHIVE_ENTRIES:]
    if kind == "archive":
        text = f"# Log, {month}\n\n{_lines(_log_line, shown)}\n"
    else:
        groups = groupby(sorted(shown, key=lambda entry: entry.event.department), lambda entry: entry.event.department)
        text = f"# Changelog, {month}\n" + "".join(
            f"\n## {role}\n\n{_lines(_changelog_line, each)}\n" for role, each in groups
        )
    return text + (f"\nThe month goes on: read the log from since_entry_id={shown[-1].id}.\n" if rest else "")
