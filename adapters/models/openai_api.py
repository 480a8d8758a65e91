"""OpenAI, and every server that speaks its chat completions."""

import asyncio
from typing import Any

import openai
from pydantic import BaseModel

from adapters.models import failures
from brain.rules.models import Model, ModelFailure, Question, Usage

SDK = openai


def _client(model: Model, seconds: float) -> openai.AsyncOpenAI:
    # The SDK insists on a key, and a local server has none.
    return openai.AsyncOpenAI(
        api_key=model.api_key or "none",
        base_url=model.address,
        timeout=seconds,
        max_retries=0,
        http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False),
    )


async def ask(model: Model, question: Question, shape: type[BaseModel], seconds: float) -> tuple[str, Usage]:
    strict_schema = openai.pydantic_function_tool(shape)["function"]["parameters"]
    # OpenAI's reasoning models refuse the older name, and many compatible servers know only that one.
    limit = "max_completion_tokens" if model.provider == "openai" else "max_tokens"
    options: dict[str, Any] = {limit: question.answer_tokens}
    if model.effort:
        options["reasoning_effort"] = model.effort
    async with await asyncio.to_thread(_client, model, seconds) as client:
        completion = await client.chat.completions.create(
            model=model.model,
            messages=[
                {"role": "system", "content": question.instructions},
                {"role": "user", "content": question.material},
            ],
            response_format={
                "type": "json_schema",
                "json_schema": {"name": shape.__name__, "schema": strict_schema, "strict": True},
            },
            **options,
        )
    if not completion.choices and getattr(completion, "error", None):
        # OpenRouter has sent its 200 by the time that the model behind it fails.
        raise ModelFailure("The model provider failed while answering.", passing=True)
    choice, used = completion.choices[0], completion.usage
    text = choice.message.content or ""
    # A server that leaves out a count, or has a model's thinking only in the total, must not slip under the cap.
    sent = (used and used.prompt_tokens) or question.tokens
    answered = used and max(used.completion_tokens or 0, (used.total_tokens or 0) - sent)
    usage = Usage(sent, answered or len(text) // 3)
    if choice.finish_reason == "length":
        raise failures.truncated(usage)
    if choice.message.refusal or choice.finish_reason == "content_filter":
        raise failures.refused(usage)
    return text, usage


async def offered(model: Model, seconds: float) -> list[str]:
    async with await asyncio.to_thread(_client, model, seconds) as client:
        return [each.id async for each in client.models.list()]
