"""Keeps the schedules that are needed, and looks for unfinished work.

Looking costs no Temporal action: a workflow is started only if there is something to do.
"""

import asyncio
from contextlib import suppress
from datetime import timedelta

from temporalio.client import (
    Client,
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleAlreadyRunningError,
    ScheduleIntervalSpec,
    SchedulePolicy,
    ScheduleSpec,
    ScheduleUpdate,
)
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError

from activities import reconcile
from activities.runtime import Runtime
from commonbrain.adapters import temporal
from commonbrain.adapters.temporal import RPC_TIMEOUT
from commonbrain.core.db.database import PASSING_ERRORS
from commonbrain.core.rules.jobs import BACKGROUND_QUEUE
from commonbrain.runs import store as run_store
from commonbrain.settings import Settings

_LIFETIME = timedelta(hours=1)
_NOT_ALWAYS_NEEDED = ("summaries",)


def _every(
    seconds: float,
    workflow: str,
    lifetime: timedelta = _LIFETIME,
    offset: float = 0,
) -> Schedule:
    """Builds a schedule that starts a workflow on the background queue at this interval."""
    action = ScheduleActionStartWorkflow(
        workflow,
        id=workflow.lower(),
        task_queue=BACKGROUND_QUEUE,
        execution_timeout=lifetime,
    )
    interval = ScheduleIntervalSpec(timedelta(seconds=seconds), timedelta(seconds=offset))
    policy = SchedulePolicy(catchup_window=timedelta(seconds=max(seconds, 10)))
    return Schedule(action, ScheduleSpec(intervals=[interval]), policy)


def _schedules(settings: Settings) -> dict[str, Schedule]:
    """Gives the schedules that should exist, by id."""
    # It does nothing until a backup is due, so one that failed is made up within the hour.
    backup_seconds = max(3600 * min(settings.backup_every_hours, 1), 1)
    doctor_seconds = max(round(3600 * settings.doctor_every_hours), 1)
    schedules = {
        # For whatever a worker's looking has missed.
        "reconcile": _every(86_400, "Reconcile"),
        "backup": _every(backup_seconds, "Backup", timedelta(days=1)),
        # Daily, that is 03:00 UTC, when the night's backup is there to be checked.
        "doctor": _every(doctor_seconds, "Doctor", timedelta(days=1), doctor_seconds // 8),
        # At 04:00 UTC. It does nothing in a project that has no model.
        "judging": _every(86_400, "Judging", timedelta(days=1), 4 * 3600),
    }
    if settings.mail:
        # Each person's is queued once a day, so one that was missed is made up within the hour.
        schedules["summaries"] = _every(3600, "Summaries")
    return schedules


async def _make_or_update(client: Client, name: str, schedule: Schedule) -> None:
    try:
        await client.create_schedule(name, schedule, rpc_timeout=RPC_TIMEOUT)
    except ScheduleAlreadyRunningError:
        await client.get_schedule_handle(name).update(lambda _: ScheduleUpdate(schedule), rpc_timeout=RPC_TIMEOUT)


async def _keep_schedules(runtime: Runtime, *, update: bool) -> None:
    """Makes the schedules that are missing, as after Temporal has lost its state, and deletes the needless."""
    client = runtime.temporal
    wanted = _schedules(runtime.settings)
    there = {listed.id async for listed in await client.list_schedules(rpc_timeout=RPC_TIMEOUT)}
    for name, schedule in wanted.items():
        if update or name not in there:
            await _make_or_update(client, name, schedule)
    for name in there.intersection(_NOT_ALWAYS_NEEDED) - wanted.keys():
        # The list lags, so it may be gone already.
        with suppress(RPCError):
            await client.get_schedule_handle(name).delete(rpc_timeout=RPC_TIMEOUT)


async def _reconcile(client: Client, workflow_id: str, if_running: WorkflowIDConflictPolicy) -> None:
    await client.start_workflow(
        "Reconcile",
        id=workflow_id,
        task_queue=BACKGROUND_QUEUE,
        id_conflict_policy=if_running,
        execution_timeout=_LIFETIME,
        rpc_timeout=RPC_TIMEOUT,
    )


async def _begin(runtime: Runtime) -> None:
    """Updates the schedules, reconciles, and makes a backup if one is due."""
    client, settings = runtime.temporal, runtime.settings
    await _keep_schedules(runtime, update=True)
    await _reconcile(client, "reconcile-at-start", WorkflowIDConflictPolicy.TERMINATE_EXISTING)
    if settings.backup_folder:
        await client.get_schedule_handle("backup").trigger(rpc_timeout=RPC_TIMEOUT)
    if settings.temporal_history_days:
        await temporal.keep_history_for(client, timedelta(days=settings.temporal_history_days))


async def _look(runtime: Runtime) -> None:
    if await reconcile.is_needed(runtime):
        await _reconcile(runtime.temporal, "reconcile-now", WorkflowIDConflictPolicy.USE_EXISTING)
    await _keep_schedules(runtime, update=False)
    await asyncio.to_thread(runtime.database.run, run_store.forget_old)


async def keep(runtime: Runtime) -> None:
    """Keeps the schedules in place, and reconciles at the start and whenever work has been left undone."""
    step, pause = _begin, 1
    while True:
        with suppress(RPCError, *PASSING_ERRORS):
            await step(runtime)
            step, pause = _look, runtime.settings.reconcile_seconds
        await asyncio.sleep(pause)
