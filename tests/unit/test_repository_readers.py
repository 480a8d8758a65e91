"""What is read in each kind of file, with no server."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from commonbrain.analysis.scanning import readers
from commonbrain.core.notes.rules import markdown
from tests.support.repositories import written

POM = """<?xml version="1.0" encoding="ISO-8859-1"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"><artifactId>billing</artifactId>
<properties><java.version>21</java.version><pg>42.7</pg></properties><dependencies>
<dependency><groupId>org.postgresql</groupId><artifactId>postgresql</artifactId><version>${pg}</version></dependency>
<dependency><groupId>junit</groupId><artifactId>junit</artifactId><scope>test</scope></dependency>
</dependencies></project>"""
DOCKERFILE = """ARG PY=3.12
FROM --platform=linux/amd64 python:${PY}-slim AS base
EXPOSE 8000
RUN python <<EOF
from os import path
EOF
FROM node:22 AS assets
EXPOSE 3000
FROM base
CMD ["uvicorn", "app:api", \\
     "--password", "plainword"]
"""
COMPOSE = """x-base: &base {image: "redis:7", environment: {PASSWORD: plainword}}
services:
  cache: {<<: *base, ports: [22:22, {published: 80, target: 8080}]}
  web: {build: {context: ./web}, depends_on: {cache: {condition: service_started}}, volumes: !reset []}
"""
WORKFLOW = """name: Ship
on: {push: {branches: [main]}}
jobs:
  deploy:
    environment: {name: production}
    # ${{ secrets.OLD }}
    steps: [{run: "ship ${{ secrets.FLY }} ${{ inputs.key || secrets.SPARE }}"}]
"""
CSS = """/* :root { --old: red } */
@layer base { :root { --primary: 222 47% 11%; --font-body: "Inter", serif; --radius: .5rem; --speed: 2s } }
@media (prefers-color-scheme: dark) { :root { --primary: #fff } }
.button { --local: blue }
"""
TOKENS = {"brand": {"$type": "color", "ink": {"$value": {"hex": "#112233"}}}, "space": {"s": {"value": "4px"}}}
OPENAPI = "openapi: 3.1.0\npaths:\n  /teas/{id}:\n    parameters: []\n    get: {summary: One <b>tea}\n    put: {}\n"

STATED = {
    "pyproject.toml": (
        '[project]\nname = "api"\nrequires-python = ">=3.11"\ndependencies = ["fastapi[all]>=1; os_name==\'posix\'"]',
        ["Python package `api`: needs `Python >=3.11`; depends on `fastapi >=1`"],
    ),
    "a/pyproject.toml": (
        '[tool.poetry]\nname = "p"\n[tool.poetry.dependencies]\npython = "^3.12"\nrich = {version = "^14"}',
        ["Python package `p`: needs `Python ^3.12`; depends on `rich ^14`"],
    ),
    "requirements/prod.txt": (
        "-r base.txt\ndjango==5.2 \\\n  --hash=sha256:ab  # pinned\n",
        ["Python requirements: depends on `django ==5.2`"],
    ),
    "setup.py": (
        "NEEDS = ['six']\nsetup(name='old', version=read(), install_requires=NEEDS)",
        ["Python package `old`: depends on `six`"],
    ),
    "setup.cfg": (
        "[metadata]\nname = c\n[options]\ninstall_requires =\n  attrs",
        ["Python package `c`: depends on `attrs`"],
    ),
    "Pipfile": ('[packages]\nflask = "*"', ["Python package: depends on `flask`"]),
    "go.mod": (
        "module acme/x\n\ngo 1.24\nrequire (\n\ta.io/b v1.2.0\n\tc.io/d v2.0.0 // indirect\n)\nrequire e.io/f v0.1.0\n",
        ["Go module `acme/x`: needs `Go 1.24`; depends on `a.io/b v1.2.0`, `e.io/f v0.1.0`"],
    ),
    "Cargo.toml": (
        '[package]\nname = "r"\nrust-version.workspace = true\n[dependencies]\ntokio = {version = "1"}',
        ["Rust crate `r`: depends on `tokio 1`"],
    ),
    "pom.xml": (
        POM,
        [
            "Maven project `billing`: needs `Java 21`; depends on `org.postgresql:postgresql 42.7`; "
            "developed with `junit:junit`"
        ],
    ),
    "build.gradle.kts": (
        'dependencies {\n implementation("io.ktor:core:3.0")\n // implementation("old:gone:1")\n}',
        ["Gradle project: depends on `io.ktor:core 3.0`"],
    ),
    "gradle/libs.versions.toml": (
        '[versions]\nk = "3"\n[libraries]\ncore = {module = "io.ktor:core", version.ref = "k"}',
        ["Gradle catalog: depends on `io.ktor:core 3`"],
    ),
    "Dockerfile": (
        DOCKERFILE,
        ["Container image: based on `python:3.12-slim`; exposes `8000`; command `uvicorn app:api …`"],
    ),
    "docker-compose.prod.yml": (
        COMPOSE,
        [
            "Service `cache`: image `redis:7`; ports `22:22`, `80:8080`",
            "Service `cache` is given `PASSWORD`",
            "Service `web`: built from `./web`; depends on `cache`",
        ],
    ),
    ".env.example": ("# keys\nexport A=plainword\nB='x\ny'\n", ["Environment variables: `A`, `B`"]),
    ".github/workflows/ship.yml": (
        WORKFLOW,
        [
            "GitHub Actions workflow `Ship`: runs on `push` (`main`); jobs `deploy`; deploys to `production`",
            "GitHub Actions workflow `Ship` reads the secrets named `FLY`, `SPARE`",
        ],
    ),
    ".github/workflows/docker-compose.yml": (
        "jobs: {up: {}}",
        ["GitHub Actions workflow `docker-compose.yml`: jobs `up`"],
    ),
    ".gitlab-ci.yml": (
        "stages: [ship]\n.base: &b {environment: live}\ndeploy: {<<: *b}",
        ["GitLab CI pipeline: stages `ship`; jobs `deploy`; deploys to `live`"],
    ),
    ".circleci/config.yml": ("jobs: {test: {}}", ["CircleCI pipeline: jobs `test`"]),
    "docs/openapi.yaml": (OPENAPI, ["`GET /teas/{id}`: One \\<b>tea", "`PUT /teas/{id}`"]),
    "app.css": (
        CSS,
        [
            "`--primary`: `222 47% 11%`",
            '`--font-body`: `"Inter", serif`',
            "`--radius`: `.5rem`",
            "`--primary`: `#fff` under `@media (prefers-color-scheme: dark)`",
        ],
    ),
    "design/tokens.json": (json.dumps(TOKENS), ["`brand.ink`: `#112233`", "`space.s`: `4px`"]),
}


@pytest.mark.parametrize("path", STATED)
def test_a_file_gives_its_statements_however_it_was_saved(path):
    text, expected = STATED[path]
    for data in (text.encode(), text.replace("\n", "\r\n").encode("utf-8-sig"), text.encode("utf-16")):
        reading = readers.read(path, data)
        said = [each for each in reading.statements if each.topic != "commands"]
        assert ([each.text for each in said], reading.problem) == (expected, "")


@pytest.mark.parametrize(
    "path", ["node_modules/a/package.json", "tests/models.py", "vendor/go.mod", ".env", "a.min.css"]
)
def test_what_is_not_the_product_is_not_read(path):
    assert readers.reader_of(path) is None


def test_a_file_that_cannot_be_read_names_the_cause_and_quotes_nothing():
    assert "encoding" in readers.read("go.mod", "módulo".encode("latin-1")).problem
    assert readers.read("compose.yml", b"a: 1\nplainword: [").problem.startswith("It could not be parsed: see line")
    assert readers.read("compose.yml", b"[" * 200_000).problem.startswith("It could not be parsed")


def test_a_credential_is_redacted_before_its_text_is_cut_or_escaped():
    token, key = "ghp_" + "aB3dE" * 8, "sk-ant-api03-" + "q7Rt" * 3 + "-_" + "aB3dE" * 8
    summaries = {"/a": "x" * 95 + f" {token}", "/b": key, f"/{'c' * 170}/{token}": ""}
    described = {"openapi": "3", "paths": {route: {"get": {"summary": text}} for route, text in summaries.items()}}
    reading = readers.read("openapi.json", json.dumps(described).encode())
    assert len(reading.statements) == 3 and "aB3dE" not in reading.model_dump_json()


def test_yaml_aliases_and_xml_entities_are_not_expanded(tmp_path):
    levels = "".join(f"l{n + 1}: &l{n + 1} {{<<: [{', '.join([f'*l{n}'] * 9)}]}}\n" for n in range(40))
    laughs = f"l0: &l0 {{image: x}}\n{levels}services: {{a: *l40}}"
    assert readers.read("compose.yml", laughs.encode()).statements[0].text == "Service `a`: image `x`"
    (tmp_path / "outside").write_text("plainword")
    pom = f'<!DOCTYPE p [<!ENTITY e SYSTEM "{tmp_path}/outside">]><project><artifactId>a&e;</artifactId></project>'
    assert readers.read("pom.xml", pom.encode()).statements[0].text == "Maven project `a`"


def test_a_section_that_is_cut_says_so_and_leaves_room_for_each_file():
    many = "".join(f"--c{n}: #{n:06};" for n in range(2000))
    made, _ = written({"a.css": f":root {{{many}}}", "z.css": ":root { --brand: red }"})
    [text] = made.sections["DESIGN_SYSTEM.md#brand-colors"].values()
    assert len(text) < 26_000 and "`--brand`" in text and text.endswith("More than fit here (`a.css` at c0ffee0)")
    assert "did not fit" in made.left_out[0]


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*"`\n\r#<>|-=* a", "```", "<!--", "\u2028", "\0"]), max_size=12).map("".join))
def test_no_name_in_a_repository_can_start_a_heading_or_leave_a_block_open(name):
    files = {
        "package.json": json.dumps({"name": name, "dependencies": {name: name}}),
        "openapi.json": json.dumps({"openapi": "3", "paths": {f"/{name}": {"get": {"summary": name}}}}),
        "1.sql": f'CREATE TABLE "t{name}" ("{name}" text DEFAULT \'{name}\'); CREATE INDEX ON "t{name}" ("{name}")',
    }
    for parts in written(files)[0].sections.values():
        for title, text in parts.items():
            assert [block.title for block in markdown.split(f"{markdown.heading(3, title)}{text}\n\n# End\n")[1:]] == [
                title,
                "End",
            ]
