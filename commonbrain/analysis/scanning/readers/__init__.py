"""Which files are read, and by what. A reader takes a path and its text; each loads its parser on first use."""

import importlib
import re

from commonbrain.analysis.rules.readings import MAX_PROSE_CHARS, Reading
from commonbrain.analysis.scanning.readers import commands
from commonbrain.core.rules import encoding, secrets

MAX_BYTES = 4 * 2**20
PROSE = "prose"
_COMMANDS = "commands"

_NOT_THE_PRODUCT = re.compile(
    r"(^|/)(node_modules|bower_components|vendor(ed)?|third[_-]?party|site-packages|\.?venv|[^/]*\.egg-info|dist"
    r"|tests?|__tests__|testdata|fixtures|__fixtures__|e2e|examples?|samples?)/"
    r"|(^|/)(\.next|\.yarn|__mocks__|cypress|docs_src|spec/dummy)/|(^|/)(test_[^/]*|conftest|tests)\.py$"
    r"|_test\.(py|go)$|\.min\.(css|js)$|[.-](test|spec|stories)\.[cm]?[jt]sx?$",
    re.I,
)
# Beneath these, a folder is a package such as `org/acme/samples`, or a part of a route.
_OWN_NAMES = re.compile(r"(?<=src/main/java/).*/|(?<=app/).*/(?=(route|page)\.[jt]sx?$)")
_PROSE_NAMES = (
    "readme|pricing|plans|roadmap|vision|mission|strategy|positioning|about|product|priorities|brand|voice|tone"
    "|changelog|changes|release[-_]notes|decisions|faq"
)
# The first match decides. A pattern is matched against the end of the path, from a slash.
_READERS = {
    re.compile(rf"(^|/)({pattern})$", re.I): reader
    for pattern, reader in {
        r"pyproject\.toml": "readers.python_packages.pyproject",
        r"setup\.py": "readers.python_packages.setup_py",
        r"setup\.cfg": "readers.python_packages.setup_cfg",
        r"pipfile": "readers.python_packages.pipfile",
        r"requirements([-_.][^/]*|/[^/]+)?\.txt": "readers.python_packages.requirements",
        r"package\.json": "readers.packages.node",
        r"go\.mod": "readers.packages.go",
        r"cargo\.toml": "readers.packages.cargo",
        r"pom\.xml": "readers.packages.maven",
        r"build\.gradle(\.kts)?": "readers.packages.gradle",
        r"libs\.versions\.toml": "readers.packages.gradle_catalog",
        r"^\.github/workflows/[^/]+\.ya?ml": "readers.pipelines.github",
        r"(docker-)?compose([-.][^/]*)?\.ya?ml": "readers.containers.compose",
        r"\.env\.(example|sample|template|dist)": "readers.containers.env_example",
        r"^\.gitlab-ci\.yml": "readers.pipelines.gitlab",
        r"^\.circleci/config\.yml": "readers.pipelines.circle",
        r"([^/]*(openapi|swagger)[^/]*|api)\.(json|ya?ml)|(openapi|swagger|api)/[^/]+\.ya?ml": "readers.routes.read",
        r"[^/]*tokens[^/]*\.json|[^/]+\.tokens|(design-)?tokens/.+\.json": "readers.tokens.from_json",
        r"[^/]+\.s?css": "readers.tokens.from_css",
        r"[^/]+\.sql": "readers.sql.read",
        r"[^/]+\.prisma": "readers.prisma.read",
        r"[^/]+\.py": "readers.python_models.read",
        r"[^/]+(?<!\.d)\.[cm]?[jt]s|(app|pages)/.*\.[jt]sx": "code.javascript.read",
        r"[^/]+\.go": "code.go.read",
        r"[^/]+\.java": "code.java.read",
        r"src/main/resources/application\.(properties|ya?ml)": "code.java.settings",
        r"config/routes(/.+)?\.rb": "code.rails_routes.read",
        r"config/application\.rb": "code.rails_routes.application",
        r"db/(\w+_)?schema\.rb": "code.rails.schema",
        r"db/migrate/\d+_[^/]+\.rb": "code.rails_migrations.read",
        r"gemfile": "code.rails.gemfile",
        r"(docker|container)file(\.(?!md$|dockerignore$)[\w-]+)?|[^/]+\.dockerfile": "readers.containers.dockerfile",
        rf"(?!(.*/)?readme\.)({_PROSE_NAMES})([-_][^/.]*)?\.(mdx?|rst|txt)|^(docs?/)?readme(\.(mdx?|rst|txt))?": PROSE,
    }.items()
}


def reader_of(path: str) -> str | None:
    """Gives the reader for a file, as `module.function` or PROSE, or None if it is not read."""
    if _NOT_THE_PRODUCT.search(_OWN_NAMES.sub("", path)):
        return None
    reader = next((reader for pattern, reader in _READERS.items() if pattern.search(path)), None)
    if reader is None and commands.has_any(path):
        return _COMMANDS
    return reader


def read(path: str, data: bytes) -> Reading:
    """Reads one file. It never raises: a file that cannot be read gives a reading with a `problem`."""
    try:
        text = encoding.decode(data)
    except ValueError as error:
        return Reading(problem=str(error))
    try:
        reading = _parsed(path, text)
        reading.statements = [*reading.statements, *commands.statements(path, text)]
        return reading.redacted()
    except Exception as error:
        return Reading(problem=_problem(error))


def _parsed(path: str, text: str) -> Reading:
    reader = reader_of(path) or ""
    if reader == _COMMANDS:
        return Reading()
    if reader == PROSE:
        # Scanned whole and then cut, so that no secret is left half there.
        text = secrets.redact(text)[0]
        cut = ""
        if len(text) > MAX_PROSE_CHARS:
            cut = f"A model reads only its first {MAX_PROSE_CHARS:,} characters."
        return Reading(prose=text[:MAX_PROSE_CHARS], problem=cut)
    module, _, name = reader.rpartition(".")
    reading: Reading = getattr(importlib.import_module(f"commonbrain.analysis.scanning.{module}"), name)(path, text)
    return reading


def _problem(error: Exception) -> str:
    """Says where a parser failed. Its own message is not used, since that may quote the file."""
    line = getattr(error, "lineno", None) or getattr(error, "line", None)
    yaml_mark = getattr(error, "problem_mark", None)
    if yaml_mark:
        line = yaml_mark.line + 1
    if isinstance(line, int):
        return f"It could not be parsed: see line {line}."
    return "It could not be parsed."
