"""How far each backup remote has got, and what it leaves out."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from typing_extensions import TypedDict

from commonbrain.analysis.rules.remotes import Remote
from commonbrain.core.access.rules.access import Access
from commonbrain.core.db.database import Conn, column, first_row, first_value, rows
from commonbrain.core.ledger.store import restore_gaps
from commonbrain.core.notes.rules.note import is_a_heading
from commonbrain.core.notes.store import notes
from commonbrain.core.rules.jobs import Job
from commonbrain.core.rules.text import stamp
from commonbrain.vaults.rules import remote_reach
from commonbrain.vaults.rules.remote_reach import Spot

State = Literal["current", "behind", "failing"]


class BackupRemote(NamedTuple):
    project_id: str
    id: str
    url: str
    branch: str
    # Sealed.
    token: str
    # The remote's newest commit when it last matched the log, with the log's id and hash at that time.
    commit: str
    seq: int
    # Empty when a whole round is due.
    hash: str
    synced_at: datetime | None
    failures: int
    error: str | None
    refused: int
    # The project's latest log id.
    head: int
    # The seconds since `synced_at`.
    age: float | None

    @property
    def state(self) -> State:
        if self.failures:
            return "failing"
        if self.seq == self.head and self.hash:
            return "current"
        return "behind"


_REMOTES = """
    SELECT project_id, r.id, r.url, r.branch, r.token, r.commit, r.seq, r.hash, r.synced_at, r.failures,
           r.error, r.refused, p.head, extract(epoch FROM now() - synced_at)::float AS age
    FROM remotes r JOIN projects p USING (project_id)
    WHERE project_id = coalesce(%s, project_id) ORDER BY 1"""


def job(project: str, remote_id: str) -> Job:
    return Job("Remote", project, remote_id)


def load(conn: Conn, project: str) -> BackupRemote | None:
    return first_row(conn, BackupRemote, _REMOTES, [project])


def create(conn: Conn, project: str, remote_id: str, remote: Remote, now: datetime) -> None:
    """Stores a new remote, whose token is sealed already."""
    conn.execute(
        """INSERT INTO remotes (project_id, id, url, branch, token, created_at)
           VALUES (%s, %s, %s, %s, %s, %s)""",
        [project, remote_id, remote.url, remote.branch, remote.token, now],
    )


def delete(conn: Conn, project: str) -> None:
    conn.execute("DELETE FROM remotes WHERE project_id = %s", [project])


class _RemoteId(NamedTuple):
    project_id: str
    id: str


def behind(conn: Conn) -> list[Job]:
    """Gives a job for each remote that lacks log entries.

    One that is failing is left to its own timer, so that writes do not hurry its retries.
    """
    query = """SELECT project_id, id FROM remotes JOIN projects USING (project_id)
               WHERE seq <> head AND failures = 0"""
    return [job(row.project_id, row.id) for row in rows(conn, _RemoteId, query)]


def not_heard_from(conn: Conn, seconds: float) -> list[BackupRemote]:
    """Gives the remotes that last answered so long ago. One that is failing is left to its own timer."""
    every = rows(conn, BackupRemote, _REMOTES, [None])
    return [remote for remote in every if not remote.failures and (remote.age or 0) >= seconds]


def save_answered(conn: Conn, remote_id: str) -> None:
    conn.execute("UPDATE remotes SET synced_at = now() WHERE id = %s", [remote_id])


def request_round(conn: Conn, project: str) -> Job | None:
    """Makes a whole round due, and gives the job that runs it. Gives None if there is no remote."""
    query = "UPDATE remotes SET hash = '', failures = 0, error = NULL WHERE project_id = %s RETURNING id"
    remote_id = first_value(conn, str, query, [project])
    if remote_id is None:
        return None
    return job(project, remote_id)


def skip_to(conn: Conn, remote_id: str, seq: int, log_hash: str) -> None:
    """Counts the log up to `seq` as sent, unless a whole round has been asked for."""
    query = "UPDATE remotes SET seq = %s, hash = %s WHERE id = %s AND hash <> ''"
    conn.execute(query, [seq, log_hash, remote_id])


def save_round(conn: Conn, remote: BackupRemote, commit: str, seq: int, log_hash: str, refused: int) -> None:
    """Stores where a round ended. `remote` is the row as it was when the round began."""
    # An empty hash asks for a whole round. One that was asked for during this round must still happen.
    conn.execute(
        """UPDATE remotes SET commit = %s, seq = %s, hash = CASE hash WHEN %s THEN %s ELSE '' END,
               refused = %s, synced_at = now(), failures = 0, error = NULL
           WHERE id = %s""",
        [commit, seq, remote.hash, log_hash, refused, remote.id],
    )


def save_failure(conn: Conn, remote_id: str, error: str) -> None:
    query = "UPDATE remotes SET failures = failures + 1, error = %s WHERE id = %s"
    conn.execute(query, [error, remote_id])


class RemoteState(TypedDict):
    """How far a project's backup remote has got."""

    project_id: str
    url: str
    branch: str
    state: State
    error: str | None
    failures: int
    commit: str | None
    log_id: int
    entries_behind: int
    synced_at: str | None
    refused_files: int


def states(conn: Conn, project: str | None) -> list[RemoteState]:
    """Describes a project's remote for an admin. With no project, it describes every project's."""
    return [_state(conn, remote) for remote in rows(conn, BackupRemote, _REMOTES, [project])]


def _state(conn: Conn, remote: BackupRemote) -> RemoteState:
    numbering = restore_gaps.load(conn, remote.project_id)
    return {
        "project_id": remote.project_id,
        "url": remote.url,
        "branch": remote.branch,
        "state": remote.state,
        "error": remote.error,
        "failures": remote.failures,
        "commit": remote.commit or None,
        "log_id": remote.seq,
        "entries_behind": max(numbering.count(remote.head) - numbering.count(remote.seq), 0),
        "synced_at": stamp(remote.synced_at) if remote.synced_at else None,
        "refused_files": remote.refused,
    }


def spots(conn: Conn, project: str, spaces: set[str], ids: set[str]) -> list[Spot]:
    """Gives these spaces, and those of these notes and headings that still exist, sorted by name."""
    found = [Spot(space, (space,)) for space in spaces]
    for place in notes.places(conn, project, ids).values():
        if place.gone:
            continue
        name = str(place.path)
        if is_a_heading(place.chain):
            name += f"#{place.title}"
        found.append(Spot(name, place.chain, place.sensitivity))
    return sorted(found, key=lambda spot: spot.name)


@dataclass(frozen=True)
class Gap:
    spot: Spot
    why: str


@dataclass(frozen=True)
class Reach:
    """The widest places that a remote gets, and the gaps in them."""

    gets: list[Spot]
    gaps: list[Gap]


def reach(conn: Conn, project: str, remote: Access) -> Reach:
    """Works out what the remote gets, and what it leaves out."""
    spaces = remote_reach.spaces(remote)
    ids = {grant.target for grant in remote.policy.grant_rows.values() if grant.space in spaces}
    labelled = "SELECT id FROM notes WHERE project_id = %s AND space = ANY(%s) AND sensitivity <> 'normal'"
    ids.update(column(conn, str, labelled, [project, list(spaces)]))
    gets, gaps = [], []
    for spot in spots(conn, project, spaces, ids):
        why = remote_reach.why_left_out(remote, spot)
        if why:
            gaps.append(Gap(spot, why))
        elif remote.reads(spot.chain, spot.sensitivity) and not remote_reach.gets_what_is_around(remote, spot):
            gets.append(spot)
    return Reach(gets, gaps)
