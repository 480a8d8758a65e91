"""A project on a running server, and the people and agents who call it."""

import itertools
import json
import re
import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from urllib.parse import quote, urlsplit

import httpx2
import psycopg
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from psycopg.rows import namedtuple_row

import api.operations  # noqa: F401
from api.operation import OPERATIONS
from tests.support.servers import RELEASE_PORTS

HTTP = httpx2.Client(trust_env=False, timeout=60, limits=httpx2.Limits(max_connections=200))
MCP_HEADERS = {"accept": "application/json, text/event-stream", "mcp-protocol-version": "2025-11-25"}
PULSE = "COMPANY_PULSE.md"


def ok(result):
    assert "error" not in result, result
    return result


def as_declared(name, answer):
    """Checks a successful answer against its operation's declared type, so that every test checks those types."""
    response = OPERATIONS[name].response
    # A replay leaves out what has been hidden or erased since.
    is_plain = "error" not in answer and "replayed" not in answer and answer.get("status") != "PENDING_APPROVAL"
    if is_plain:
        response.validate_json(json.dumps(answer), strict=True, extra="forbid")
    return answer


def together(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return [future.result() for future in [pool.submit(call) for call in calls]]


class Caller:
    """Any operation is a method: `sales.whoami()`. An agent calls tools over MCP, and all else goes over REST."""

    def __init__(self, url, key, *, id="owner", key_id=None, project=None, agent=False):
        self.url, self.key, self.id, self.key_id, self.project, self.is_agent = url, key, id, key_id, project, agent
        self.headers = {"authorization": f"Bearer {key}"}
        self.cursor = 0

    def __getattr__(self, name):
        if name not in OPERATIONS:
            raise AttributeError(name)
        if self.is_agent and OPERATIONS[name].tool:
            return lambda **arguments: self._checked(name, self.tool(name, **arguments))
        return lambda **arguments: self._checked(name, self.rest(name, **arguments).json())

    def _checked(self, name, answer):
        # Today's types do not describe an earlier release's answers.
        if str(urlsplit(self.url).port) in RELEASE_PORTS:
            return answer
        return as_declared(name, answer)

    def rpc(self, method, **params):
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        headers = self.headers | MCP_HEADERS | {"content-type": "application/json"}
        return HTTP.post(f"{self.url}/mcp", content=body, headers=headers)

    def tool(self, name, /, **arguments):
        reply = self.rpc("tools/call", name=name, arguments=arguments)
        return reply.json()["result"]["structuredContent"] if reply.status_code == 200 else reply.json()

    def rest(self, name, /, headers=None, **arguments):
        operation = OPERATIONS[name]
        path = re.sub(r"{(\w+)(:path)?}", lambda found: quote(str(arguments.pop(found[1])), safe=""), operation.path)
        query = {"project": self.project} if self.project and operation.in_project else {}
        in_query = operation.method in ("GET", "DELETE")
        return HTTP.request(
            operation.method,
            f"{self.url}/api/v1{path}",
            params=query | {name: value for name, value in arguments.items() if in_query and value is not None},
            content=None if in_query else json.dumps(arguments),
            headers=self.headers | (headers or {}),
        )

    def write(self, file, heading, text, mode="replace", summary="A test edit", **more):
        return self.update_brain_section(
            file_name=file, heading=heading, patch_content=text, compact_summary=summary, mode=mode, **more
        )

    def read(self, file, heading=None, **more):
        if heading is None:
            return self.read_brain_file(file_name=file, **more)
        return self.read_brain_section(file_name=file, heading=heading, **more)

    def read_whole(self, file, heading=None):
        """The text of every page."""
        pages = [self.read(file, heading)]
        while "next_cursor" in pages[-1]:
            pages.append(self.read(file, heading, cursor=pages[-1]["next_cursor"]))
        return "".join(page["content"] for page in pages)

    def news(self, **more):
        """The entries of the delta since this was last called."""
        delta = ok(self.get_company_log_delta(since_entry_id=self.cursor, limit=200, **more))
        self.cursor = delta["latest_id"]
        return delta["entries"] + (self.news(**more) if delta["has_more"] else [])

    @asynccontextmanager
    async def mcp(self, **options):
        """The official client."""
        async with (
            httpx2.AsyncClient(headers=self.headers, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(f"{self.url}/mcp", http_client=http), **options) as client,
        ):
            yield client


class Project:
    def __init__(self, server, id=None):
        self.server, self.id = server, id or f"p{secrets.token_hex(4)}"
        self.owner = Caller(server.url, server.owner_key, project=self.id)
        self._numbers = itertools.count(1)
        ok(self.owner.create_project(project_id=self.id, project_name="Acme"))

    def _caller(self, made, id, *, agent):
        caller = Caller(self.server.url, ok(made)["key"], id=id, key_id=made["key_id"], agent=agent)
        caller.cursor = made["log_id"]
        return caller

    def agent(self, role="member", id=None, **more):
        id = id or f"{role}-{next(self._numbers)}"
        return self._caller(self.owner.create_key(agent=id, role=role, **more), id, agent=True)

    def person(self, id, **more):
        return self._caller(self.owner.add_person(person_id=id, **more), id, agent=False)

    def grant(self, subject, target, level):
        return ok(self.owner.set_grant(subject=subject, target=target, level=level))

    def put(self, path, text):
        return ok(self.owner.write_file(file_name=path, content=text))

    @contextmanager
    def database(self):
        with psycopg.connect(self.server.database_url, autocommit=True, row_factory=namedtuple_row) as conn:
            yield conn

    @contextmanager
    def outage(self, writes, table):
        """PostgreSQL says that it is away to the next three of these writes to a table. All three must come."""
        away_three_times = f"""
            CREATE SEQUENCE refusals;
            CREATE FUNCTION be_away() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                IF nextval('refusals') <= 3 THEN RAISE cannot_connect_now; END IF; RETURN NEW; END $$;
            CREATE TRIGGER away BEFORE {writes} ON {table} FOR EACH ROW
                WHEN (NEW.project_id = '{self.id}') EXECUTE FUNCTION be_away()"""
        with self.database() as conn:
            conn.execute(away_three_times)
            try:
                yield
                assert conn.execute("SELECT last_value FROM refusals").fetchone().last_value > 3
            finally:
                conn.execute("DROP FUNCTION be_away CASCADE; DROP SEQUENCE refusals")

    def tables_holding(self, text):
        """The tables in which a row holds this text. Other projects' rows do not count: other tests wrote them."""
        tables = """SELECT table_name, bool_or(column_name = 'project_id') FROM information_schema.columns
                    WHERE table_schema = current_schema() GROUP BY table_name"""
        values = {"text": text, "hex": text.encode().hex(), "project": self.id}
        holding = []
        with self.database() as conn:
            for name, has_project in conn.execute(tables).fetchall():
                query = f"""SELECT FROM {name} t
                            WHERE (strpos(lower(t::text), lower(%(text)s)) > 0 OR strpos(t::text, %(hex)s) > 0)"""
                if has_project:
                    query += " AND coalesce(project_id, '') IN ('', %(project)s)"
                if conn.execute(query + " LIMIT 1", values).rowcount:
                    holding.append(name)
        return holding
