"""Makes the Temporal worker for writes, which the API process hosts."""

from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from activities.runtime import Runtime
from activities.write import WaitingRequests, Writing
from commonbrain.core.rules.jobs import WRITE_QUEUE
from workflows.write import Write


def writes(runtime: Runtime, requests: WaitingRequests) -> Worker:
    """Makes the worker for writes. It uses the API process's client, so a workflow needs no poll.

    The sandbox would add 12 ms to every write. The replay test runs this workflow inside it.
    """
    writing = Writing(runtime, requests)
    return Worker(
        runtime.temporal,
        task_queue=WRITE_QUEUE,
        workflows=[Write],
        activities=[writing.commit_changes, writing.start_jobs],
        workflow_runner=UnsandboxedWorkflowRunner(),
        no_remote_activities=True,
        # Despite its name, this only has the workflow run on the event loop, with no thread and no
        # watch for deadlocks. The workflow never blocks, and the thread costs each write half a millisecond.
        debug_mode=True,
    )
