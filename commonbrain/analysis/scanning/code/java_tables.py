"""The entities of JPA, with their names spelt as Spring Boot spells them."""

import re

from tree_sitter import Node

from commonbrain.analysis.rules.readings import Column, Entity, Key
from commonbrain.analysis.scanning.code import syntax
from commonbrain.analysis.scanning.code.java_annotations import Arguments, annotations
from commonbrain.analysis.scanning.code.syntax import children, kind, part, text


def _spelt(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z][a-z0-9])", "_", name).lower()


def _name(arguments: Arguments | None, key: str = "name") -> str:
    """Gives a name that an annotation writes out, or an empty string."""
    given = (arguments or {}).get(key)
    if kind(given) != "string_literal":
        return ""
    return _spelt(text(given).strip('"`\\[]'))


def _add_member(entity: Entity, name: str, written: str, marks: dict[str, Arguments]) -> None:
    target = re.split(r"\W", written.rstrip(">"))[-1]
    if "Transient" in marks or "Formula" in marks or any("mappedBy" in each for each in marks.values()):
        return
    if "JoinTable" in marks or "ManyToMany" in marks or "CollectionTable" in marks:
        table = _name(marks.get("JoinTable") or marks.get("CollectionTable"))
        entity.joins[table or f"_{_spelt(name)}"] = target
    elif "Embedded" in marks or "EmbeddedId" in marks:
        entity.bases.append(target)
    elif "ManyToOne" in marks or "OneToOne" in marks:
        if "MapsId" not in marks:
            column = _name(marks.get("JoinColumn")) or f"{_spelt(name)}_id"
            entity.columns.append(Column(name=column))
            entity.keys.append(Key(kind="foreign", columns=[column], target=target))
    elif "OneToMany" not in marks and "ElementCollection" not in marks:
        options = marks.get("Column", {})
        column = _name(options) or _spelt(name)
        is_primitive = written.isalpha() and written.islower()
        is_required = text(options.get("nullable")) == "false" or is_primitive
        entity.columns.append(Column(name=column, type=written[:60], nullable=not is_required))
        if "Id" in marks:
            entity.keys.append(Key(kind="primary", columns=[column]))
        elif text(options.get("unique")) == "true":
            entity.keys.append(Key(kind="unique", columns=[column]))


def _add_members(entity: Entity, body: Node | None) -> None:
    """Reads the fields, or the getters if one of those is the id."""
    getters = [each for each in children(body, "method_declaration") if not children(part(each, "parameters"))]
    if any("Id" in annotations(getter) for getter in getters):
        for getter in getters:
            found = re.fullmatch(r"(?:get|is)([A-Z]\w*)", text(part(getter, "name")))
            if found:
                _add_member(entity, found[1], text(part(getter, "type")), annotations(getter))
        return
    for field in children(body, "field_declaration"):
        words = {each.type for group in children(field, "modifiers") for each in group.children}
        for declarator in children(field, "variable_declarator") if not words & {"static", "transient"} else []:
            _add_member(entity, text(part(declarator, "name")), text(part(field, "type")), annotations(field))


def entities(root: Node, unclear: list[int]) -> list[Entity]:
    """Gives the entities and the classes that lend them columns. A name that is computed adds to `unclear`."""
    found = []
    for node in syntax.descendants(root, "class_declaration"):
        marks, name = annotations(node), text(part(node, "name"))
        if not {"Entity", "MappedSuperclass", "Embeddable"} & marks.keys() or "Subselect" in marks:
            continue
        entity = Entity(name=name, dialect="jpa", abstract="Entity" not in marks)
        entity.table = _name(marks.get("Table")) or _name(marks.get("Entity")) or _spelt(name)
        if "name" in marks.get("Table", {}) and not _name(marks["Table"]):
            unclear.append(syntax.line(node))
            entity.abstract = True
        entity.bases = [re.split(r"\W", text(base))[0] for base in children(part(node, "superclass"))]
        strategy = text(marks.get("Inheritance", {}).get("strategy"))
        entity.splits = strategy.endswith(("JOINED", "TABLE_PER_CLASS"))
        if strategy.endswith("TABLE_PER_CLASS") and "abstract" in text(children(node, "modifiers")[0]).split():
            entity.abstract = True
        _add_members(entity, part(node, "body"))
        found.append(entity)
    return found
