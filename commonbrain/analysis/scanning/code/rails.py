"""Reads a Rails schema, and a Gemfile."""

import inflection

from commonbrain.analysis.rules.readings import Column, Entity, Key, Reading
from commonbrain.analysis.rules.wiring import UNKNOWN
from commonbrain.analysis.scanning.code import syntax
from commonbrain.analysis.scanning.code.recorder import as_list, as_text
from commonbrain.analysis.scanning.code.ruby_values import Call
from commonbrain.analysis.scanning.readers.data import stating
from commonbrain.analysis.scanning.readers.packages import package, runtime

NO_COLUMN = ("check_constraint", "exclusion_constraint", "unique_constraint", "foreign_key", "rename_index")


def index(call: Call, position: int) -> Key:
    is_unique = call.option("unique") == "true" and "where" not in call.options
    return Key(kind="unique" if is_unique else "index", columns=list(map(as_text, as_list(call.values[position]))))


def bare_table(call: Call) -> Entity:
    """Gives the table of a `create_table` with only its primary key."""
    name = as_text(call.values[0]).removeprefix("public.")
    entity = Entity(name=name, dialect="named", table=name)
    primary = call.options.get("primary_key", "id")
    if call.option("id") != "false":
        entity.keys.append(Key(kind="primary", columns=list(map(as_text, as_list(primary)))))
        if isinstance(primary, str):
            given = call.options.get("id", "")
            entity.columns.append(
                Column(name=primary, type=as_text(given.get("type", "") if isinstance(given, dict) else given))
            )
    return entity


def column(call: Call, name: str, kind: str) -> Column:
    """Gives a column of this type, with the options of the call that declares it."""
    written = kind
    if "limit" in call.options:
        written += f"({call.option('limit')})"
    if call.option("array") == "true":
        written += "[]"
    default = call.option("default")
    if "${" in default:
        default = ""
    if default and kind in ("string", "text"):
        default = f'"{default}"'
    return Column(
        name=name, type=written.replace(f"({UNKNOWN})", ""), nullable=call.option("null") != "false", default=default
    )


def foreign_key(call: Call, target: str) -> Key:
    columns = as_list(call.options.get("column", f"{inflection.singularize(target)}_id"))
    return Key(kind="foreign", columns=list(map(as_text, columns)), target=target)


def join_table(ends: list[str]) -> str:
    """Names the table that joins two others. A prefix that they share is said once."""
    first, second = sorted(ends)
    prefixes = [first[: place + 1] for place, letter in enumerate(first) if letter == "_"]
    shared = max((prefix for prefix in prefixes if second.startswith(prefix)), default="")
    return f"{first}_{second.removeprefix(shared)}"


def _table(call: Call) -> Entity:
    entity = bare_table(call)
    for inner in (Call.of(node, {}) for node in call.body if node.type == "call"):
        if inner.name == "index":
            entity.keys.append(index(inner, 0))
        elif inner.values and inner.name not in NO_COLUMN:
            kind = as_text(inner.values[1]) if inner.name == "column" else inner.name
            entity.columns.append(column(inner, as_text(inner.values[0]), kind))
    return entity


def schema(path: str, source: str) -> Reading:
    """Reads `db/schema.rb`, which Rails writes from the database itself."""
    root = syntax.parse(source, "ruby")
    tables: dict[str, Entity] = {}
    unclear = syntax.broken_lines(root)
    for node in syntax.descendants(root, "call"):
        call = Call.of(node, {})
        if call.name not in ("create_table", "add_index", "add_foreign_key") or not call.values:
            continue
        name = as_text(call.values[0])
        if "${" in name:
            unclear.append(call.line)
        elif call.name == "create_table":
            tables[name] = _table(call)
        elif call.name == "add_index" and name in tables:
            tables[name].keys.append(index(call, 1))
        elif name in tables:
            tables[name].keys.append(foreign_key(call, as_text(call.values[1])))
    return Reading(entities=list(tables.values()), unclear=unclear[:100])


def gemfile(path: str, source: str) -> Reading:
    """Reads the gems that a Gemfile names. Those in a group are taken for tools, unless it is production."""
    needs: dict[str, str] = {}
    tools: dict[str, str] = {}
    ruby, tools_end = "", 0
    for node in syntax.descendants(syntax.parse(source, "ruby"), "call"):
        call = Call.of(node, {})
        known = [as_text(value) for value in call.values if "${" not in as_text(value)]
        if call.name == "group" and "production" not in known:
            tools_end = node.end_byte
        elif call.name == "ruby" and known:
            ruby = known[0]
        elif call.name == "gem" and known:
            is_tool = node.start_byte < tools_end or "production" not in as_list(
                call.options.get("group", "production")
            )
            (tools if is_tool else needs)[known[0]] = ", ".join(known[1:])
    return stating("stack", package("Ruby project", "", runtime("Ruby", ruby), needs, tools))
