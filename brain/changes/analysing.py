"""An analysis's steps in PostgreSQL. Each is one transaction, and does nothing for a run that has ended."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from psycopg.types.json import Jsonb

from brain.changes.publishing import Findings, Publication
from brain.rules.analysis import claims
from brain.rules.analysis.claims import Claim, Claims
from brain.rules.analysis.readings import VERSION, Snapshot
from brain.rules.analysis.remotes import Remote
from brain.rules.jobs import Job, Progress
from brain.rules.models import Model, ModelFailure, Question, Usage
from brain.rules.policy import OWNER
from brain.rules.refusal import Refusal
from brain.settings import Settings
from brain.store import callers, models, repositories, runs
from brain.store.database import Conn, Row
from brain.store.ledger import Ledger
from brain.store.sealing import unseal

ENDED = Progress("ended")


def _wanted(conn: Conn, job: Job) -> tuple[Row, Row] | None:
    run = runs.running(conn, job)
    repository = run and run.kind in runs.ANALYSES and repositories.load(conn, job.project, run.subject)
    return (run, repository) if repository else None


@contextmanager
def _step(conn: Conn, job: Job) -> Iterator[tuple[Row, Row] | None]:
    """The run and its repository, which nothing can end, erase or delete until the step is done."""
    with conn.transaction():
        Ledger(conn, job.project)
        yield _wanted(conn, job)


def _keep(conn: Conn, run_id: str, repository: Row, snapshot: Snapshot) -> None:
    repositories.save_readings(conn, repository, snapshot)
    # A commit that a wrong clock has dated ahead would have every later one passed over as older.
    made_at = min(snapshot.committed_at, int(time.time()))
    request = {"commit": snapshot.commit, "committed_at": made_at, "files": snapshot.files}
    conn.execute("UPDATE runs SET request = %s WHERE id = %s", [Jsonb(request), run_id])
    runs.advance(
        conn, run_id, "writing", commit=snapshot.commit, files=len(snapshot.files), read=len(snapshot.readings)
    )


def _newest(conn: Conn, repository: Row) -> int:
    """When the newest commit was made that has been analysed, or is being."""
    [row] = conn.execute(
        """SELECT max((request->>'committed_at')::bigint) AS at FROM runs
           WHERE project_id = %s AND subject = %s AND kind = 'analysis' AND status = 'running'""",
        [repository.project_id, repository.name],
    )
    return int(max(row.at or 0, repository.committed_at or 0))


def start(
    conn: Conn, job: Job, name: str, asked_by: str, fingerprint: str, snapshot: Snapshot | None, *, force: bool
) -> None:
    """With a `snapshot`, of a checkout; otherwise of the connected remote."""
    with conn.transaction():
        Ledger(conn, job.project)
        if (repository := repositories.load(conn, job.project, name)) is None:
            raise Refusal("NOT_FOUND", "No such repository. An admin connects one with `brain repo connect`.")
        if not snapshot and not repository.url:
            raise Refusal("INVALID", f"{name} has no address to fetch. Analyse a checkout: `brain analyze PATH`.")
        if snapshot and snapshot.version != VERSION:
            raise Refusal("INVALID", "This `brain` command and the server read files differently. Use one version.")
        newest = _newest(conn, repository)
        if not runs.create(conn, job, name, asked_by, {}, fingerprint=fingerprint):
            return
        if snapshot and job.kind == "analysis" and snapshot.committed_at < newest and not force:
            # CI jobs finish in any order.
            runs.end(conn, job.id, "superseded", "A later commit was analysed. To go back to this one, use --force.")
            return
        if snapshot:
            _keep(conn, job.id, repository, snapshot)
        if job.kind == "analysis":
            # A fetch that is under way may bring a later commit than this checkout's.
            runs.supersede(conn, job.project, name, job.id, spare_fetches=bool(snapshot))


def to_fetch(conn: Conn, settings: Settings, job: Job) -> tuple[Remote, dict[str, str]] | None:
    """Where from, and the files that need no reading. None if there is nothing to fetch, or no more."""
    with _step(conn, job) as found:
        if not found or "commit" in found[0].request:
            return None
        _, repository = found
        runs.advance(conn, job.id, "fetching")
        token = repository.token and unseal(settings, repository.token)
        return Remote(repository.url, repository.branch, token), repositories.known(repository)


def fetched(conn: Conn, job: Job, snapshot: Snapshot) -> None:
    with _step(conn, job) as found:
        if found and "commit" not in found[0].request:
            _keep(conn, job.id, found[1], snapshot)
            if found[0].kind == "analysis":
                runs.supersede(conn, job.project, found[1].name, job.id, spare_fetches=True)


def _left(conn: Conn, run: Row, repository: Row) -> list[tuple[str, str, list[Claim]]]:
    unanswered = run.result.get("unanswered", {})
    return [
        each for each in repositories.uninterpreted(conn, repository, run.request["files"]) if each[0] not in unanswered
    ]


def publish(conn: Conn, settings: Settings, job: Job, workflow_id: str, *, last: bool, error: str = "") -> Progress:
    """Writes what is known so far, so that a model that is slow or failing holds up nothing else."""
    if (found := _wanted(conn, job)) is None:
        return ENDED
    findings = Findings.of(conn, *found)
    with _step(conn, job) as found:
        if not found:
            return ENDED
        run, repository = found
        publication = Publication(conn, settings, repository, findings, workflow_id)
        if run.kind == "check":
            runs.advance(conn, run.id, "writing", drift=publication.drift(), problems=publication.problems)
            runs.end(conn, run.id, "done")
            return ENDED
        publication.write()
        repositories.reach(conn, repository, **run.request)
        reads = not last and repository.use_model and models.is_chosen(conn, settings, job.project)
        left = len(_left(conn, run, repository)) if reads else 0
        written = run.result.get("written", []) + publication.written
        stage = "interpreting" if left else "writing"
        runs.advance(conn, run.id, stage, written=written, problems=publication.problems, left=left)
        if not left:
            unanswered = [f"{path}: {why}" for path, why in sorted(run.result.get("unanswered", {}).items())]
            error = error or " ".join(unanswered[:3])
            runs.end(conn, run.id, "failed" if error else "done", error or None)
        return Progress(stage if left else ENDED.status, jobs=publication.jobs)


@dataclass(frozen=True)
class Errand:
    """One file for a model to read."""

    model: Model
    question: Question
    path: str
    blob: str
    prose: str
    earlier: list[Claim]


def next_errand(conn: Conn, settings: Settings, job: Job) -> Errand | None:
    with _step(conn, job) as found:
        model, asker = models.usable(conn, settings, job.project), callers.as_principal(conn, job.project, OWNER)
        if not found or not model or not asker or not found[1].use_model or not (left := _left(conn, *found)):
            return None
        run, (path, prose, earlier) = found[0], left[0]
        runs.advance(conn, run.id, "interpreting", left=len(left))
        question = model.within_cap(
            claims.question(path, prose, asker.policy.role_names), run.input_tokens + run.output_tokens
        )
        return Errand(model, question, path, run.request["files"][path], prose, earlier)


def answered(conn: Conn, job: Job, errand: Errand, answer: Claims | ModelFailure, usage: Usage) -> None:
    with _step(conn, job) as found:
        runs.count(conn, job.id, usage)
        if not found:
            return
        run, repository = found
        if isinstance(answer, ModelFailure):
            unanswered = run.result.get("unanswered", {}) | {errand.path: str(answer)}
            runs.advance(conn, run.id, run.stage, unanswered=unanswered)
            return
        kept = claims.borne_out(answer.claims, errand.prose, errand.earlier)
        repositories.save_claims(conn, repository, errand.path, errand.blob, kept)
        runs.advance(conn, run.id, run.stage, dropped=run.result.get("dropped", 0) + len(answer.claims) - len(kept))
