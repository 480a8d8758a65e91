"""The tables of Sequelize and TypeORM, and the collections of Mongoose."""

import re

import inflection
from tree_sitter import Node

from commonbrain.analysis.rules.readings import Column, Entity, Key
from commonbrain.analysis.rules.wiring import UNKNOWN, referred
from commonbrain.analysis.scanning.code import syntax
from commonbrain.analysis.scanning.code.javascript_values import JavaScriptWalker, arguments_of, key_of
from commonbrain.analysis.scanning.code.recorder import Value
from commonbrain.analysis.scanning.code.syntax import children, kind, part, text

Fields = dict[str, Node]


def _fields(node: Node | None) -> Fields:
    """Gives the members of an object that is written out."""
    pairs = children(node, "pair") if kind(node) == "object" else []
    return {key_of(part(pair, "key")): part(pair, "value") or pair for pair in pairs}


def _is_true(options: Fields, name: str) -> bool:
    return bool(re.match(r"(\[\s*)?true\b", text(options.get(name))))


def _type_name(node: Node | None) -> str:
    if kind(node) == "object":
        return "Object"
    if kind(node) == "array":
        return "Array"
    return re.sub(r"^(\w+\.)+", "", key_of(node))[:60]


def _add_column(entity: Entity, column: Column, *, is_primary: bool = False, is_unique: bool = False) -> None:
    entity.columns.append(column)
    if is_primary:
        entity.keys.append(Key(kind="primary", columns=[column.name]))
    elif is_unique:
        entity.keys.append(Key(kind="unique", columns=[column.name]))


def _collection(model: str) -> str:
    """Names a collection as Mongoose does, whose rules leave a name that ends in no letter as it is."""
    name = model.lower()
    if not name[-1:].isalpha() or name.endswith("status"):
        return name
    if name.endswith("data"):
        return name + "s"
    return inflection.pluralize(name)


def _decorators(*nodes: Node | None) -> dict[str, list[Node]]:
    """Gives the arguments of each decorator of these nodes, by its name."""
    found = {}
    for decorator in (each for node in nodes for each in children(node, "decorator")):
        call = children(decorator)[0]
        found[text(part(call, "function") or call)] = arguments_of(call)
    return found


def _options(arguments: list[Node]) -> Fields:
    return {name: value for argument in arguments for name, value in _fields(argument).items()}


def _stamps(options: Fields) -> dict[str, bool]:
    """Gives the times that Sequelize adds to a model, each with whether it may be null."""
    if text(options.get("timestamps")) == "false":
        return {}
    names = ["createdAt", "updatedAt"]
    if _is_true(options, "paranoid"):
        names.append("deletedAt")
    stamps = {}
    for name in names:
        given = options.get(name)
        if kind(given) == "string":
            stamps[key_of(given)] = name == "deletedAt"
        elif given is None or _is_true(options, name):
            stamps[name] = name == "deletedAt"
    return stamps


class Tables:
    def __init__(self, walker: JavaScriptWalker) -> None:
        self.entities: list[Entity] = []
        self._walker = walker
        # The arguments of each Mongoose schema.
        self._schemas: dict[str, list[Node]] = {}

    def _name(self, node: Node | None) -> str | None:
        """Gives the text that a node stands for. If that is not known, it notes the line and gives None."""
        if node is None:
            return ""
        value = self._walker.value(node)
        if isinstance(value, str) and "${" not in value:
            return value
        self._walker.unclear.append(syntax.line(node))
        return None

    def call(self, call: Node, receiver: Value, function: Value) -> Value | None:
        arguments, name = arguments_of(call), referred(function)
        if not arguments or re.search(r"(^|/)(migrations?|seeders)/", self._walker.path):
            return None
        if re.search(r"(?i)mongoose\b.*\.Schema$", name):
            schema = self._walker.new_name()
            self._schemas[schema] = arguments
            return f"${{{schema}}}"
        if re.search(r"(?i)(mongoose\b.*|conn\w*)\.model$", name) and len(arguments) > 1:
            self._mongoose(arguments)
        elif name.endswith(".define") and len(arguments) > 1 and re.search(r"DataTypes|Sequelize", text(arguments[1])):
            self._sequelize(self._name(arguments[0]), arguments[1], _options(arguments[2:]))
        elif name.endswith(".init") and len(arguments) == 2 and re.search(r"\bsequelize\b", text(arguments[1])):
            options, model = _fields(arguments[1]), text(part(call, "function", "object"))
            if model in ("super", "this"):
                model = self._class_around(call)
            self._sequelize(self._name(options.get("modelName")) or model, arguments[0], options)
        else:
            return None
        return UNKNOWN

    def _class_around(self, node: Node | None) -> str:
        while node and node.type not in ("class", "class_declaration"):
            node = node.parent
        return text(part(node, "name"))

    def _mongoose(self, arguments: list[Node]) -> None:
        model, schema = self._name(arguments[0]), self._schemas.get(referred(self._walker.value(arguments[1])), [])
        options = _options(schema[1:])
        named = self._name(arguments[2] if len(arguments) > 2 else options.get("collection"))
        if model and named is not None:
            self._documents(model, named, _fields(schema[0]) if schema else {}, options)

    def _documents(self, model: str, named: str, fields: Fields, options: Fields) -> None:
        entity = Entity(name=model, dialect="named", table=named or _collection(model))
        if "_id" not in fields:
            _add_column(entity, Column(name="_id", type="ObjectId"), is_primary=True)
        for name, node in fields.items():
            given = _fields(node)
            column = Column(name=name, type=_type_name(given.get("type", node)))
            column.nullable = not _is_true(given, "required")
            _add_column(entity, column, is_primary=name == "_id", is_unique=_is_true(given, "unique"))
            if kind(given.get("ref")) == "string":
                entity.keys.append(Key(kind="foreign", columns=[name], target=key_of(given["ref"])))
        if _is_true(options, "timestamps"):
            entity.columns += [Column(name=name, type="Date") for name in ("createdAt", "updatedAt")]
        if not fields:
            entity.remark = "Its schema is declared elsewhere, so its fields are not shown."
        self.entities.append(entity)

    def _sequelize(self, model: str | None, attributes: Node, options: Fields) -> None:
        named = self._name(options.get("tableName"))
        if not model or named is None:
            return
        spelt = inflection.underscore if _is_true(options, "underscored") else str
        if not named and _is_true(options, "freezeTableName"):
            named = model
        entity = Entity(name=model, dialect="named", table=named or spelt(inflection.pluralize(model)))
        if not named:
            entity.dialect = "sequelize"
        entity.remark = "Columns that associations add are not shown."
        for name, node in _fields(attributes).items():
            given = _fields(node)
            column = Column(name=key_of(given.get("field")) or spelt(name), type=_type_name(given.get("type", node)))
            column.nullable = text(given.get("allowNull")) != "false"
            if not column.type.startswith("VIRTUAL"):
                _add_column(
                    entity, column, is_primary=_is_true(given, "primaryKey"), is_unique=_is_true(given, "unique")
                )
        if not any(key.kind == "primary" for key in entity.keys):
            entity.columns.insert(0, Column(name="id", type="INTEGER"))
            entity.keys.append(Key(kind="primary", columns=["id"]))
        for name, is_nullable in _stamps(options).items():
            if name not in _fields(attributes):
                entity.columns.append(Column(name=spelt(name), type="DATE", nullable=is_nullable))
        self.entities.append(entity)

    def read_classes(self, root: Node) -> None:
        """Reads TypeORM's classes, and the options by which Sequelize names all tables."""
        for pair in syntax.descendants(root, "pair"):
            if key_of(part(pair, "key")) == "define":
                for option in ("freezeTableName", "underscored"):
                    if _is_true(_fields(part(pair, "value")), option):
                        self.entities.append(Entity(name=option, dialect="option"))
        source = text(root)
        for node in syntax.descendants(root, "class_declaration", "abstract_class_declaration"):
            decorators = _decorators(node, node.parent if kind(node.parent) == "export_statement" else None)
            if "typeorm" in source:
                self._typeorm(node, decorators)
            elif "Table" in decorators or ("Schema" in decorators and "mongoose" in source) or "Entity" in decorators:
                self._walker.unclear.append(syntax.line(node))

    def _typeorm(self, node: Node, decorators: dict[str, list[Node]]) -> None:
        entity = Entity(name=text(part(node, "name")), dialect="named", abstract="Entity" not in decorators)
        arguments = decorators.get("Entity", [])
        first = arguments[0] if arguments and arguments[0].type != "object" else None
        named = self._name(first or _options(arguments).get("name"))
        if named is None:
            return
        entity.table = named or inflection.underscore(entity.name)
        entity.bases = [text(part(clause, "value")) for clause in syntax.descendants(node, "extends_clause")][:1]
        for item in children(part(node, "body"), "public_field_definition", "field_definition"):
            self._typeorm_field(entity, item)
        if entity.columns or not entity.abstract:
            self.entities.append(entity)

    def _typeorm_field(self, entity: Entity, item: Node) -> None:
        decorators, name = _decorators(item), text(part(item, "name") or part(item, "property"))
        written = text(part(item, "type")).lstrip(": ")
        if "JoinTable" in decorators:
            table = key_of(_options(decorators["JoinTable"]).get("name"))
            entity.joins[table or f"_{inflection.underscore(name)}_"] = written.removesuffix("[]")
        elif "ManyToOne" in decorators or "JoinColumn" in decorators:
            own = key_of(_options(decorators.get("JoinColumn", [])).get("name")) or f"{name}Id"
            entity.columns.append(Column(name=own))
            entity.keys.append(Key(kind="foreign", columns=[own], target=re.split(r"[ |]", written)[0]))
            return
        for decorator, arguments in decorators.items():
            if decorator.endswith("Column") and decorator != "VirtualColumn":
                given, is_primary = _options(arguments), decorator.startswith(("Primary", "ObjectId"))
                stated = given.get("type") or next((each for each in arguments if each.type == "string"), None)
                column = Column(name=key_of(given.get("name")) or name, type=_type_name(stated) or written[:60])
                column.nullable = _is_true(given, "nullable") or decorator == "DeleteDateColumn"
                _add_column(entity, column, is_primary=is_primary, is_unique=_is_true(given, "unique"))
