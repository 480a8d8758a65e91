"""What it takes to make `DB_SCHEMA_STATE.md` say what a live database holds."""

from dataclasses import dataclass, field

from brain.changes.schema import Table
from brain.rules import starters
from brain.rules.analysis import placing
from brain.rules.analysis.readings import TABLES
from brain.rules.policy import Level
from brain.rules.refusal import Refusal
from brain.rules.text import one_line
from brain.rules.view import View
from brain.store import repositories
from brain.views.reader import Reader

MAIN = "main"


@dataclass
class Difference:
    # The log entry that last changed the file, and the reader's access to each of its sections.
    basis: list[int]
    # None if the reader has no Engines heading.
    engines: str | None
    added: list[Table] = field(default_factory=list)
    changed: list[Table] = field(default_factory=list)
    dropped: list[Table] = field(default_factory=list)
    # Tables under which someone has written by hand, and that text as it is now.
    asking: placing.Edits = field(default_factory=dict)
    by_hand: list[str] = field(default_factory=list)


def _mark(database: str, schema: str) -> str:
    """Says in the file itself whose table this is, so that a drop is noticed even if nobody was watching."""
    return f"Live in {database}, schema {one_line(schema)}."


def difference(reader: Reader, database: str, schemas: list[str], live: list[tuple[str, Table]]) -> Difference:
    [row] = reader.conn.execute(
        "SELECT seq FROM notes WHERE project_id = %s AND id = %s", [reader.project, starters.SCHEMA]
    )
    view = reader.starters.get(starters.SCHEMA)
    if view is None or TABLES not in view.readable:
        raise Refusal("NOT_FOUND", f"{starters.SCHEMA} has no Tables heading for you to write under.")
    parent, wanted = view.note.by_id[TABLES], {}
    for schema, table in live:
        title = one_line(".".join([database] * (database != MAIN) + [schema] * (schema != "public") + [table.name]))
        notes = f"{_mark(database, schema)} {table.notes or ''}"
        wanted[title] = table.model_copy(update={"name": title, "notes": notes, "dropped": False})
    # Hidden headings too, or the table would be written again beside one, for all to read.
    there = {each.title: each for each in View(view.note, lambda _: True).children(parent)}
    levels = {id: reader.access.level(chain) for id, chain in view.note.chains.items()}
    marks = [f"Notes: {_mark(database, schema)}" for schema in schemas]
    ours = [title for title, each in there.items() if any(mark in each.own for mark in marks)]
    wanted |= {title: Table(name=title, dropped=True) for title in ours if title not in wanted}
    engines = next((each.own for each in view.headings if each.id == f"{starters.SCHEMA}#engines"), None)
    agents = repositories.agents(reader.conn, reader.project)
    generators, plan = {placing.SCHEMA_SYNC, *agents}, placing.Plan()
    found = Difference([row.seq, *levels.values()], engines)
    for title, table in wanted.items():
        old = there.get(title)
        if old is None:
            found.added.append(table)
        elif levels[old.id] < Level.PROPOSE:
            continue
        elif not (old.vacant or generators.issuperset(old.writers)) or (table.dropped and view.beneath(old)):
            plan.update(view, parent, old, "" if table.dropped else table.text, own=False)
            found.by_hand += [old.own] * (title in plan.asking)
        elif table.dropped or old.own != table.text:
            (found.dropped if table.dropped else found.changed).append(table)
    found.asking = plan.asking
    return found
