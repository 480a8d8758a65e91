"""SQLAlchemy's declarative classes and core tables, with Flask-SQLAlchemy and SQLModel."""

import ast
import re
from typing import Literal

from commonbrain.analysis.rules.readings import Column, Entity, Key
from commonbrain.analysis.scanning.readers.python_source import (
    assignments,
    elements,
    flag,
    keyword,
    last_name,
    source,
    string,
)

_COLUMNS = ("Column", "mapped_column")
_NOT_COLUMNS = ("relationship", "Relationship", "column_property", "association_proxy", "synonym", "composite")
_NOT_TYPES = ("ForeignKey", "Identity", "Sequence", "Computed", "CheckConstraint")
_KEYS: dict[str, Literal["primary", "unique", "index"]] = {
    "PrimaryKeyConstraint": "primary",
    "UniqueConstraint": "unique",
    "Index": "index",
}


def unprefixed(node: ast.expr | None) -> str:
    return re.sub(r"\b(sa|db|sqlalchemy|sqla|types|postgresql|mysql)\.", "", source(node)).removesuffix("()")


def _annotated(annotation: ast.expr | None) -> tuple[str, bool | None]:
    """Gives the type inside `Mapped[...]`, and whether it allows None."""
    if annotation is None:
        return "", None
    inner = re.sub(r"^(?:\w+\.)?Mapped\[(.*)\]$", r"\1", source(annotation).replace("'", ""))
    bare = re.sub(r"^(?:\w+\.)?Optional\[(.*)\]$", r"\1", inner).removesuffix(" | None").removeprefix("None | ")
    return bare, bare != inner


def _add_column(entity: Entity, name: str, annotation: ast.expr | None, value: ast.expr | None) -> None:
    """Adds the column that a model's attribute declares to the entity, with its keys."""
    call = keyword(value, "sa_column") or value
    maker, arguments = "", []
    if isinstance(call, ast.Call):
        maker = last_name(call)
        if maker in _COLUMNS:
            arguments = call.args
    if arguments and string(arguments[0]):
        name, arguments = string(arguments[0]), arguments[1:]
    hinted, optional = _annotated(annotation)
    types = [node for node in [*arguments, keyword(call, "type_"), keyword(call, "sa_type")] if node]
    declared = next((unprefixed(node) for node in types if last_name(node) not in _NOT_TYPES), "")
    column = Column(name=name, type=declared or hinted, nullable=flag(keyword(call, "nullable")))
    if column.nullable is None and maker in ("", "Field", *_COLUMNS):
        column.nullable = maker == "Column" or optional is not False
    elif column.nullable is None:
        # The project's own function makes this column, and only running it would tell.
        column.type = f"{hinted} | None" if optional else hinted
    default = keyword(call, "server_default") or keyword(call, "default")
    if default is None and not maker:
        default = value
    column.default = unprefixed(default).removeprefix("None")
    entity.columns.append(column)
    for option, kind in (("primary_key", "primary"), ("unique", "unique"), ("index", "index")):
        if flag(keyword(call, option)):
            entity.keys.append(Key.model_validate({"kind": kind, "columns": [name]}))
    targets = [node.args[0] for node in arguments if isinstance(node, ast.Call) and last_name(node) == "ForeignKey"]
    for target in filter(None, [*targets, keyword(call, "foreign_key")]):
        table = (string(target) or source(target)).rpartition(".")[0].removesuffix(".c")
        entity.keys.append(Key(kind="foreign", columns=[name], target=table))


def is_unique(index: ast.Call) -> bool:
    """Tells whether an index keeps all rows apart, and not only those that meet a condition."""
    is_partial = any((given.arg or "").endswith("_where") for given in index.keywords)
    return bool(flag(keyword(index, "unique"))) and not is_partial


def key_name(node: ast.expr | None) -> str:
    """Gives a key's name, which Alembic may wrap in `op.f(...)`. One that is not known matches no other."""
    if isinstance(node, ast.Call) and node.args:
        node = node.args[0]
    return string(node) or source(node)


def _key(call: ast.Call) -> Key | None:
    """Gives the key that a constraint or an index declares, if this call is one."""
    if last_name(call) == "ForeignKeyConstraint" and len(call.args) > 1:
        own, theirs = ([string(name) for name in elements(side)] for side in call.args[:2])
        if own and theirs:
            return Key(kind="foreign", columns=own, target=theirs[0].rpartition(".")[0])
    kind, arguments = _KEYS.get(last_name(call)), call.args
    if kind is None:
        return None
    if kind == "index":
        # An index starts with its own name.
        arguments = arguments[1:]
    if is_unique(call):
        kind = "unique"
    return Key(kind=kind, columns=[string(column) or unprefixed(column) for column in arguments])


def _add_constraints(entity: Entity, nodes: list[ast.expr]) -> None:
    for call in nodes:
        key = _key(call) if isinstance(call, ast.Call) else None
        if key:
            key.name = key_name(keyword(call, "name"))
            entity.keys.append(key)


def in_schema(schema: str, table: str) -> str:
    if not table or schema in ("", "public"):
        return table
    return f"{schema}.{table}"


def core_table(call: ast.Call) -> Entity | None:
    """Reads a call of `Table`. Gives None if it has no literal name or no column."""
    if not call.args or not string(call.args[0]):
        return None
    name = string(call.args[0])
    entity = of_columns(name, call.args)
    entity.table = in_schema(string(keyword(call, "schema")), name)
    if not entity.columns:
        return None
    return entity


def of_columns(name: str, arguments: list[ast.expr]) -> Entity:
    """Gives the table that the columns and constraints among these arguments make."""
    entity = Entity(name=name, dialect="sqlalchemy")
    for argument in arguments:
        if last_name(argument) == "Column":
            _add_column(entity, "", None, argument)
    entity.columns = [column for column in entity.columns if column.name]
    _add_constraints(entity, arguments)
    return entity


def _undeferred(value: ast.expr | None) -> ast.expr | None:
    if last_name(value) == "deferred" and isinstance(value, ast.Call) and value.args:
        return value.args[0]
    return value


def _is_a_column(annotation: ast.expr | None, value: ast.expr | None) -> bool:
    return last_name(value) in _COLUMNS or (last_name(annotation) == "Mapped" and value is None)


def fill(entity: Entity, node: ast.ClassDef) -> None:
    """Adds a class's columns and options, and sets `dialect` if the class is SQLAlchemy's for certain.

    Annotated fields are kept either way, since they may be SQLModel's.
    """
    members = {name: (annotation, _undeferred(value)) for name, (annotation, value) in assignments(node.body).items()}
    if any(_is_a_column(*member) for member in members.values()):
        entity.dialect = "sqlalchemy"
    for name, (annotation, value) in members.items():
        is_field = annotation and not name.startswith("_") and last_name(annotation) != "ClassVar"
        # Beside real columns, a plain annotation is an ordinary attribute.
        if entity.dialect and last_name(annotation) != "Mapped":
            is_field = False
        if _is_a_column(annotation, value) or (is_field and last_name(value) not in _NOT_COLUMNS):
            _add_column(entity, name, annotation, value)
    values = {name: value for name, (_, value) in members.items()}
    entity.abstract = bool(flag(values.get("__abstract__")))
    entity.table = string(values.get("__tablename__"))
    if flag(keyword(node, "table")):
        entity.table = entity.table or node.name.lower()
    extras = elements(values.get("__table_args__")) or list(filter(None, [values.get("__table_args__")]))
    _add_constraints(entity, extras)
    for options in (extra for extra in extras if isinstance(extra, ast.Dict)):
        named = dict(zip(map(string, options.keys), map(string, options.values), strict=True))
        entity.table = in_schema(named.get("schema", ""), entity.table)
    if entity.table:
        entity.dialect = "sqlalchemy"
