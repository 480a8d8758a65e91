"""The task queues."""

from datetime import timedelta

from temporalio.worker import UnsandboxedWorkflowRunner, Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from activities.assisting import Assisting
from activities.documents import Documents
from activities.runtime import Runtime
from activities.writes import Host, Writing
from brain.rules.jobs import BACKGROUND_QUEUE, DOCUMENT_QUEUE, SUMMARY_QUEUE, WRITE_QUEUE
from worker import registry
from workflows.write import Write

SANDBOX = SandboxedWorkflowRunner(
    restrictions=SandboxRestrictions.default.with_passthrough_modules("activities", "brain")
)

# A busy machine must not make a live step look dead, which would repeat a call to a model.
_PROMPT_HEARTBEAT = timedelta(seconds=1)


def writes(runtime: Runtime, host: Host) -> Worker:
    """Lives in the API process, on its client, which is what lets a workflow start without a poll.

    The sandbox would add 12 ms to every write. The replay test runs this workflow inside it.
    """
    writing = Writing(runtime, host)
    return Worker(
        runtime.temporal,
        task_queue=WRITE_QUEUE,
        workflows=[Write],
        activities=[writing.commit_changes, writing.start_jobs],
        workflow_runner=UnsandboxedWorkflowRunner(),
        no_remote_activities=True,
    )


def background(runtime: Runtime) -> Worker:
    return Worker(
        runtime.temporal,
        task_queue=BACKGROUND_QUEUE,
        workflows=registry.all_workflows(),
        activities=registry.all_activities(runtime),
        workflow_runner=SANDBOX,
        # Most workflows sleep for days, and are short to replay.
        max_cached_workflows=100,
        max_concurrent_workflow_tasks=20,
        max_heartbeat_throttle_interval=_PROMPT_HEARTBEAT,
    )


def documents(runtime: Runtime) -> Worker:
    """Two files at a time, on a queue of their own, so that a large folder holds up nothing else."""
    steps = Documents(runtime)
    return Worker(
        runtime.temporal,
        task_queue=DOCUMENT_QUEUE,
        activities=[steps.extract_text, steps.index_document, steps.sweep_passages],
        max_concurrent_activities=2,
    )


def summaries(runtime: Runtime) -> Worker:
    """Two calls at a time, so that a large folder neither floods the provider nor keeps a question waiting."""
    return Worker(
        runtime.temporal,
        task_queue=SUMMARY_QUEUE,
        activities=[Assisting(runtime).ask_model],
        max_concurrent_activities=2,
        max_heartbeat_throttle_interval=_PROMPT_HEARTBEAT,
    )
