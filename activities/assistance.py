"""Asks a model for an answer, a merge, a tidying or a document's description."""

from functools import partial
from typing import Any

from pydantic import BaseModel
from temporalio import activity

from activities.run_control import explained, in_store, while_wanted
from activities.runtime import Activities, workflow_id
from commonbrain.assistant.changes import steps
from commonbrain.assistant.changes.tasks import Task
from commonbrain.core.rules.jobs import Job
from commonbrain.models import clients
from commonbrain.models.rules import ContextTooSmall, Model, ModelFailure, Usage
from commonbrain.runs import store as run_store

# Ollama's, in tokens.
_DEFAULT_CONTEXT = 4096


class Assisting(Activities):
    @activity.defn
    async def ask_model(self, job: Job) -> list[Job]:
        """Asks the model and stores the run's result. Gives the jobs that follow."""
        prepare = partial(steps.prepare, settings=self.settings, job=job, workflow_id=workflow_id())
        prepared = await in_store(self.runtime, prepare)
        if prepared is None:
            return []
        model, task = prepared
        try:
            reply = await while_wanted(self.runtime, job, self._ask(job, model, task))
        except ModelFailure as failure:
            if failure.usage:
                await self._count(job, failure.usage)
            raise explained(failure) from None
        if reply:
            answer, usage = reply
            await self.runtime.run_patiently(lambda conn: steps.conclude(conn, job, task, answer, usage))
        return task.jobs

    async def _count(self, job: Job, usage: Usage) -> None:
        await self.runtime.run_patiently(lambda conn: run_store.count(conn, job.id, usage))

    async def _ask(self, job: Job, model: Model, task: Task[Any]) -> tuple[BaseModel, Usage]:
        """Asks the model. If its context is too small, and the task allows, asks again with less."""
        seconds = self.settings.llm_timeout_seconds
        try:
            return await clients.ask(model, model.within_cap(task.question, 0), task.shape, seconds)
        except ContextTooSmall as failure:
            if task.shortened is None:
                raise
            spent = failure.usage or Usage()
            # Few texts have under two bytes to a token, so this leaves room for all the rest.
            fitting_bytes = 2 * (failure.kept or _DEFAULT_CONTEXT)
            question = task.shortened(min(fitting_bytes, task.question.size // 2))
        await self._count(job, spent)
        question = model.within_cap(question, spent.input_tokens + spent.output_tokens)
        return await clients.ask(model, question, task.shape, seconds)
