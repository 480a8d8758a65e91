"""The operations as MCP tools, with the resources and the prompt."""

from importlib.metadata import version
from typing import Any
from urllib.parse import unquote

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from pydantic_core import to_json
from starlette.requests import Request

from api import http, teaching
from api.call import perform
from api.hub import Hub
from api.operation import OPERATIONS, Malformed, Operation, tools_for
from brain.rules import paths
from brain.rules.refusal import Refusal, Result
from brain.store.callers import Caller

Context = ServerRequestContext[Any, Any]

CALLER = "brain.caller"
"""Where the transport leaves the caller, in the scope of each request."""

_PROMPT = types.Prompt(name="brain_bootstrap", description="Who you are, the rules, and what you may write.")
_TEMPLATES = [
    types.ResourceTemplate(name=name, uri_template=f"brain://{{project_id}}/{rest}", mime_type=kind)
    for name, rest, kind in (
        ("brain_index", "index", "application/json"),
        ("brain_file", "{file_name}", "text/markdown"),
        ("brain_section", "{file_name}/sections/{slug}", "text/markdown"),
    )
]


async def agent(hub: Hub, key: str | None) -> Caller:
    """A person's key would let whatever holds it decide proposals, so it is never to be put in an agent's settings."""
    caller = await hub.identify(key)
    if caller is None or caller.who.human:
        raise Refusal("FORBIDDEN", "A person's key is refused on MCP. Make an agent's with `brain key create`.")
    return caller


def as_tool(operation: Operation) -> types.Tool:
    hints = {"destructive_hint": operation.destructive} if operation.writes else {"read_only_hint": True}
    annotations = types.ToolAnnotations.model_validate(hints)
    return types.Tool(
        name=operation.name, description=operation.description, input_schema=operation.schema, annotations=annotations
    )


def _answer(result: Result, *, malformed: bool = False) -> Result:
    content = [{"type": "text", "text": to_json(result).decode()}]
    return {"content": content, "structuredContent": result, "isError": malformed}


async def _perform(hub: Hub, caller: Caller, request: Request, operation: Operation, given: dict[str, Any]) -> Result:
    project = given.pop("project_id", None)
    return await perform(hub, caller, operation, given, base_url=http.base_url(request), project=project)


async def call_tool(hub: Hub, caller: Caller, request: Request, name: str, arguments: dict[str, Any]) -> Result:
    """The result of `tools/call`, as it is sent."""
    try:
        operation = OPERATIONS.get(name)
        if operation is None:
            raise Malformed("INVALID", "No such tool.")
        if not operation.tool:
            raise Refusal("FORBIDDEN", "That is not a tool. A person does it, with the brain command or the panel.")
        return _answer(await _perform(hub, caller, request, operation, arguments))
    except Refusal as refusal:
        return _answer(refusal.result, malformed=isinstance(refusal, Malformed))


class _Handlers:
    def __init__(self, hub: Hub, stream_key: str | None) -> None:
        self.hub, self.stream_key = hub, stream_key

    async def _caller(self, context: Context) -> Caller:
        assert context.request
        return context.request.scope.get(CALLER) or await agent(self.hub, self.stream_key)

    async def _read(self, context: Context, name: str, **arguments: str) -> Result:
        """Resources and prompts have no place for a refusal but an error."""
        try:
            assert context.request
            result = await _perform(self.hub, await self._caller(context), context.request, OPERATIONS[name], arguments)
        except Refusal as refusal:
            result = refusal.result
        if "error" in result:
            raise MCPError(types.INVALID_PARAMS, f"{result['status']}: {result['error']}")
        return result

    async def list_tools(self, context: Context, _: Any) -> types.ListToolsResult:
        try:
            return types.ListToolsResult(tools=[as_tool(each) for each in tools_for(await self._caller(context))])
        except Refusal as refusal:
            raise MCPError(types.INVALID_REQUEST, str(refusal)) from None

    async def call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        assert context.request
        try:
            caller = await self._caller(context)
            answer = await call_tool(self.hub, caller, context.request, params.name, dict(params.arguments or {}))
        except Refusal as refusal:
            answer = _answer(refusal.result)
        return types.CallToolResult.model_validate(answer)

    async def list_resources(self, *_: Any) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=[])

    async def list_templates(self, *_: Any) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=_TEMPLATES)

    async def read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        project, _, rest = params.uri.removeprefix("brain://").partition("/")
        file, _, heading = rest.partition(".md/sections/" if ".md/" in rest else "/sections/")
        if "#" in rest:
            # A log entry's target, `FILE#slug`, is read too.
            file, heading = paths.split_target(rest)
        if not params.uri.startswith("brain://"):
            raise MCPError(types.INVALID_PARAMS, "A resource's address starts with brain://.")
        if rest == "index":
            index = await self._read(context, "get_brain_index", project_id=project)
            text, kind = to_json(index).decode(), "application/json"
        else:
            where = {"project_id": project, "file_name": unquote(file), "heading": unquote(heading)}
            text, kind = (await self._read(context, "read_brain_section", **where))["content"], "text/markdown"
        return types.ReadResourceResult(
            contents=[types.TextResourceContents(uri=params.uri, mime_type=kind, text=text)]
        )

    async def list_prompts(self, *_: Any) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[_PROMPT])

    async def get_prompt(self, context: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        if params.name != _PROMPT.name:
            raise MCPError(types.INVALID_PARAMS, f"The only prompt is {_PROMPT.name}.")
        text = types.TextContent(text=teaching.bootstrap(await self._read(context, "whoami")))
        return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=text)])


def server(hub: Hub, stream_key: str | None = None) -> Server[Any]:
    """A legacy stream has a server of its own, which keeps its key: the messages that follow need not carry one."""
    handlers = _Handlers(hub, stream_key)
    made: Server[Any] = Server(
        "commonbrain",
        version=version("commonbrain"),
        title="Commonbrain",
        instructions=teaching.INSTRUCTIONS,
        get_tool_input_schema=lambda name: OPERATIONS[name].schema if name in OPERATIONS else None,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_list_resources=handlers.list_resources,
        on_list_resource_templates=handlers.list_templates,
        on_read_resource=handlers.read_resource,
        on_list_prompts=handlers.list_prompts,
        on_get_prompt=handlers.get_prompt,
    )
    # The default middleware opens a tracing span for every call, which nothing here collects.
    made.middleware.clear()
    return made
