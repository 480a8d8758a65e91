"""Reads a Python file: its routes, and the classes that are, or may lend columns to, database tables."""

import ast
import re

from commonbrain.analysis.rules.readings import Entity, Reading
from commonbrain.analysis.scanning.code import newer_python, python_routes
from commonbrain.analysis.scanning.readers import alembic_revisions, django_models, sqlalchemy_models
from commonbrain.analysis.scanning.readers.python_source import Imports, last_name, top_level

_WORTH_PARSING = re.compile(r"sqlalchemy|sqlmodel|django\.(?:\w+\.)*db|__tablename__|db\.Column|table=True")
_APP = re.compile(r"AppConfig\):")
_MODELS_FILE = re.compile(r"models?(\.py$|/)")
_REVISION = re.compile(r"^down_revision\b", re.M)
# The classes in a migration describe the past.
_MIGRATION = re.compile(r"(^|/)(migrations?|alembic)/")


def read(path: str, text: str) -> Reading:
    """Parses a file only if it may hold models or bear on routes."""
    if _REVISION.search(text):
        return alembic_revisions.read(path, newer_python.parse(text))
    if _MIGRATION.search(path):
        return Reading()
    has_models = _MODELS_FILE.search(path) or _WORTH_PARSING.search(text) or _APP.search(text)
    has_wiring = python_routes.may_have_wiring(path, text)
    if not (has_models or has_wiring):
        return Reading()
    module = newer_python.parse(text)
    reading = Reading()
    if has_wiring:
        reading = python_routes.read(path, module)
    if has_models:
        reading.entities = _entities(path, text, top_level(module.body))
    return reading


def _entities(path: str, text: str, body: list[ast.stmt]) -> list[Entity]:
    """Gives a module's classes and core tables."""
    imports = Imports(path, body)
    may_be_django = "django.db" in text or not ("sqlalchemy" in text or "sqlmodel" in text)
    entities: list[Entity] = []
    for node in body:
        if isinstance(node, ast.ClassDef):
            entity = Entity(name=node.name, bases=[imports.path(base) for base in node.bases])
            sqlalchemy_models.fill(entity, node)
            if not entity.dialect and may_be_django:
                entity = Entity(name=node.name, bases=entity.bases)
                django_models.fill(entity, node)
            entities.append(entity)
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.Expr) and isinstance(node.value, ast.Call):
            if last_name(node.value) == "Table":
                table = sqlalchemy_models.core_table(node.value)
                if table:
                    entities.append(table)
            elif last_name(node.value) == "declarative_base" and isinstance(node, ast.Assign):
                entities.append(Entity(name=last_name(node.targets[0]), abstract=True))
    return entities
