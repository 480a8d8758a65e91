"""The steps of a repository's analysis."""

from temporalio import activity

from activities.run_control import explained, in_store, while_wanted
from activities.runtime import Activities, workflow_id
from commonbrain.analysis.changes import steps
from commonbrain.analysis.rules.claims import Claims
from commonbrain.analysis.scanning import process
from commonbrain.core.rules.jobs import Ending, Job, Progress
from commonbrain.core.rules.refusal import Refusal
from commonbrain.home import Home
from commonbrain.models import clients
from commonbrain.models.rules import ModelFailure


class Analysing(Activities):
    @activity.defn
    async def fetch_repository(self, job: Job) -> None:
        """Fetches and reads the newest commit, unless the run has a checkout's already."""
        wanted = await in_store(self.runtime, lambda conn: steps.begin_fetch(conn, self.settings, job))
        if wanted is None:
            return
        remote, known = wanted
        try:
            fetching = process.snapshot(remote, known, Home.find().path / "fetches")
            snapshot = await while_wanted(self.runtime, job, fetching)
        except Refusal as refusal:
            raise explained(refusal) from None
        if snapshot:
            await self.runtime.run_patiently(lambda conn: steps.save_fetched(conn, job, snapshot))

    @activity.defn
    async def publish_extracted(self, job: Job) -> Progress:
        """Writes what the parsers found."""
        by = workflow_id()
        return await in_store(self.runtime, lambda conn: steps.publish(conn, self.settings, job, by, last=False))

    @activity.defn
    async def interpret_file(self, job: Job) -> bool:
        """Has the model read one more file, and stores its answer. Gives False when none is left."""
        asked = await in_store(self.runtime, lambda conn: steps.next_question(conn, self.settings, job))
        if asked is None:
            return False
        answer: Claims | ModelFailure
        try:
            asking = clients.ask(asked.model, asked.question, Claims, self.settings.llm_timeout_seconds)
            reply = await while_wanted(self.runtime, job, asking)
            if reply is None:
                return False
            answer, usage = reply
        except ModelFailure as failure:
            if failure.usage is None:
                raise explained(failure) from None
            answer, usage = failure, failure.usage
        await self.runtime.run_patiently(lambda conn: steps.save_answer(conn, job, asked, answer, usage))
        return True

    @activity.defn
    async def publish_interpreted(self, ending: Ending) -> Progress:
        """Writes what the model found, and ends the run."""
        by, job, error = workflow_id(), ending.job, ending.reason
        return await in_store(
            self.runtime, lambda conn: steps.publish(conn, self.settings, job, by, last=True, error=error)
        )
