"""Finds out whether a source needs a round. One that does not is left without a workflow."""

from commonbrain.core.db.database import Database
from commonbrain.core.rules.jobs import Job
from commonbrain.core.rules.refusal import Refusal
from commonbrain.mirrors import store
from commonbrain.mirrors.changes import rounds
from commonbrain.mirrors.rules.files import Unreachable
from commonbrain.mirrors.rules.mirror import Mirror, State, job
from commonbrain.mirrors.trees import opening
from commonbrain.settings import Settings


def _state(database: Database, settings: Settings, source: Mirror) -> tuple[State, str]:
    """Gives the state that a source is in now, with the reason if it is failing."""
    try:
        database.run(lambda conn: rounds.author(conn, source))
        with opening.opened(database, settings, source) as tree:
            if rounds.is_in_step(database, source, tree):
                return "current", ""
    except (Unreachable, Refusal) as error:
        return "failing", str(error)
    except Exception:
        # The round meets the same fault, and reports it.
        return "queued", source.reason
    return "queued", source.reason


def poll(database: Database, settings: Settings, source: Mirror) -> list[Job]:
    """Looks at a source's tree, and stores what it found. Gives the source's job if a round is needed."""
    state, reason = _state(database, settings, source)
    is_stored = database.run(lambda conn: store.save_poll(conn, source, state, reason))
    if is_stored and state == "queued":
        return [job(source.project_id, source.id)]
    return []
