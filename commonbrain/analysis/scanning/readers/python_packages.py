"""Python's manifests. `setup.py` is parsed, never run."""

import ast
import configparser
import re
import tomllib
from collections.abc import Iterable
from contextlib import suppress

from packaging.requirements import InvalidRequirement, Requirement

from commonbrain.analysis.rules.readings import Reading
from commonbrain.analysis.scanning.code import newer_python
from commonbrain.analysis.scanning.readers import python_models
from commonbrain.analysis.scanning.readers.data import at, items, mapping, scalar, stating
from commonbrain.analysis.scanning.readers.packages import package, runtime, versions

_SETUP = ("setup", "setuptools.setup")


def _required(lines: Iterable[object]) -> dict[str, str]:
    """Gives the version that each requirement asks for, by package."""
    found: dict[str, str] = {}
    for line in lines:
        # Options such as `-r other.txt` and `--hash` name no package.
        with suppress(InvalidRequirement):
            requirement = Requirement(re.split(r"\s(?:#|--)", scalar(line))[0].strip())
            # One that is listed twice has a version for each platform, and neither is the whole truth.
            found[requirement.name] = "" if requirement.name in found else str(requirement.specifier)
    return found


def _python(name: object, python: object, needs: dict[str, str], tools: dict[str, str] | None = None) -> Reading:
    return stating("stack", package("Python package", scalar(name), runtime("Python", scalar(python)), needs, tools))


def pyproject(path: str, text: str) -> Reading:
    """Reads `pyproject.toml`, in the standard form or Poetry's."""
    data = tomllib.loads(text)
    project, poetry = mapping(data.get("project")), mapping(at(data, "tool", "poetry"))
    needs = _required(items(project.get("dependencies"))) | versions(poetry.get("dependencies"))
    python = needs.pop("python", "")
    tools = _required(line for group in mapping(data.get("dependency-groups")).values() for line in items(group))
    for group in mapping(poetry.get("group")).values():
        tools |= versions(at(group, "dependencies"))
    tools |= versions(poetry.get("dev-dependencies"))
    return _python(project.get("name") or poetry.get("name"), project.get("requires-python") or python, needs, tools)


def pipfile(path: str, text: str) -> Reading:
    """Reads a `Pipfile`."""
    data = tomllib.loads(text)
    python = at(data, "requires", "python_version")
    return _python("", python, versions(data.get("packages")), versions(data.get("dev-packages")))


def requirements(path: str, text: str) -> Reading:
    """Reads a requirements file."""
    needs = _required(text.replace("\\\n", " ").split("\n"))
    return stating("stack", package("Python requirements", "", "", needs))


def setup_cfg(path: str, text: str) -> Reading:
    """Reads `setup.cfg`."""
    config = configparser.ConfigParser(interpolation=None, strict=False)
    config.read_string(text)
    needs = _required(config.get("options", "install_requires", fallback="").split("\n"))
    python = config.get("options", "python_requires", fallback="")
    return _python(config.get("metadata", "name", fallback=""), python, needs)


def setup_py(path: str, text: str) -> Reading:
    """Reads the literal arguments of the call to `setup`. With no such call, the file is a module like any other."""
    tree = newer_python.parse(text)
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and ast.unparse(node.func) in _SETUP]
    if not calls:
        return python_models.read(path, text)
    assigned = {ast.unparse(node.targets[0]): node.value for node in tree.body if isinstance(node, ast.Assign)}
    given = {}
    for call in calls:
        for keyword in call.keywords:
            with suppress(ValueError):
                given[keyword.arg] = ast.literal_eval(assigned.get(ast.unparse(keyword.value), keyword.value))
    needs = given.get("install_requires") or ()
    lines = needs.split("\n") if isinstance(needs, str) else needs
    return _python(given.get("name"), given.get("python_requires"), _required(lines))
