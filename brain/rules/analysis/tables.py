"""A table as the code describes it, and the tables that SQL migrations leave when they are replayed in order."""

import re
from dataclasses import dataclass, field

from brain.rules import markdown
from brain.rules.analysis.readings import Column, Key, Step, plain


@dataclass
class Table:
    name: str
    # The files that shaped it, first to last.
    sources: list[str]
    columns: dict[str, Column] = field(default_factory=dict)
    keys: list[Key] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @staticmethod
    def _row(column: Column, keys: list[Key]) -> list[str]:
        primary = any(key.kind == "primary" for key in keys)
        notes = ["primary key"] * primary
        notes += ["unique" for key in keys if key.kind == "unique" and len(key.columns) == 1]
        notes += [f"references {key.target}" for key in keys if key.kind == "foreign"]
        nullable = "no" if primary else {True: "yes", False: "no", None: ""}[column.nullable]
        cells = [column.name, column.type, nullable, column.default]
        return [re.sub(r"(?=<|\]\()", r"\\", cell[:200]) for cell in [*cells, ", ".join(dict.fromkeys(notes))]]

    @property
    def text(self) -> str:
        keyed: dict[str, list[Key]] = {}
        for key in self.keys:
            for name in key.columns:
                keyed.setdefault(name, []).append(key)
        rows = [self._row(column, keyed.get(name, [])) for name, column in self.columns.items()]
        indexes = dict.fromkeys(
            f"{'unique ' * (key.kind == 'unique')}({', '.join(key.columns)})"
            for key in self.keys
            if key.kind == "index" or (key.kind == "unique" and len(key.columns) > 1)
        )
        parts = [markdown.table(["Column", "Type", "Nullable", "Default", "Notes"], rows)]
        parts += [f"Indexes: {plain(', '.join(indexes), 2000)}"] if indexes else []
        parts += [f"Notes: {plain(' '.join(self.remarks))}"] if self.remarks else []
        return "\n\n".join(parts)


def _rename_column(table: Table, old: str, new: str) -> None:
    columns = [each.model_copy(update={"name": new}) if name == old else each for name, each in table.columns.items()]
    table.columns = {each.name: each for each in columns}
    for key in table.keys:
        key.columns = [new if name == old else name for name in key.columns]


def _alter(table: Table, step: Step) -> None:
    if step.action == "rename_column":
        _rename_column(table, step.name, step.to)
    elif step.action == "drop_column":
        table.columns.pop(step.name, None)
        table.keys = [key for key in table.keys if step.name not in key.columns]
    elif step.action == "drop_key":
        table.keys = [key for key in table.keys if key.name != step.name]
    for column in step.columns:
        if step.action == "alter" and column.name in table.columns:
            setattr(table.columns[column.name], step.field, getattr(column, step.field))
        elif step.action == "set" or (step.action != "alter" and column.name not in table.columns):
            table.columns[column.name] = column.model_copy()
    table.keys += [key.model_copy() for key in step.keys]


def _replay(steps: list[tuple[str, Step]]) -> list[Table]:
    tables: dict[str, Table] = {}
    owners: dict[str, Table] = {}
    referring: dict[str, list[Key]] = {}
    for path, step in steps:
        if step.action == "ensure" and step.table in tables:
            continue
        if step.action in ("create", "ensure"):
            tables[step.table] = Table(step.table, [])
        # DROP INDEX does not name its table.
        if (table := tables.get(step.table) if step.table else owners.get(step.name)) is None:
            continue
        table.sources.append(path)
        if step.action in ("drop", "rename"):
            tables.pop(table.name, None)
        if step.action == "rename":
            for key in referring.pop(table.name, []):
                key.target = step.to
                referring.setdefault(step.to, []).append(key)
            table.name, tables[step.to] = step.to, table
        _alter(table, step)
        for key in table.keys[len(table.keys) - len(step.keys) :]:
            owners[key.name] = table
            referring.setdefault(key.target, []).append(key)
    return list(tables.values())


def _in_order(path: str) -> list[tuple[int, str]]:
    """`V2__` before `V10__`, and `V1__` before `V1.1__`."""
    pieces = re.split(r"(\d{1,30})", re.sub(r"(?<=\d)[._](?=\d)", "~", path))
    return [(int(piece), "") if n % 2 else (0, piece) for n, piece in enumerate(pieces)]


def migrated(files: dict[str, list[Step]]) -> list[Table]:
    """Each folder is one history. A numbered folder, as Prisma makes for each step, is part of its parent's."""
    histories: dict[str, list[tuple[str, Step]]] = {}
    for path in sorted(files, key=_in_order):
        folder = re.sub(r"((^|/)[vV]?\d[^/]*+)++$", "", path.rpartition("/")[0])
        histories.setdefault(folder, []).extend((path, step) for step in files[path])
    return [table for steps in histories.values() for table in _replay(steps)]
