"""Commands that set up, stop and restart the server of this machine, and replace its owner key."""

import time

from commonbrain.cli.answers import Failure
from commonbrain.cli.command import GROUPS, Yes, command
from commonbrain.cli.session import Session


@command("init")
def init(session: Session) -> None:
    """Make the home and its keys, and start nothing. `brain serve` does this by itself."""
    from commonbrain.cli import local
    from commonbrain.cli.serve.state import ensure_keys

    session.home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    ensure_keys(session.home, local.settings(session.home))
    session.show({"status": "ok", "home": str(session.home.path)}, f"{session.home.path} is ready.")


@command("restart")
def restart(session: Session) -> None:
    """Restart this home's server, wherever it was started, so that it reads its settings again."""
    from commonbrain.cli import local, service_units

    local.require_here()
    unit = service_units.unit_of(session.home)
    if unit.is_outdated() and unit.active():
        local.settings(session.home)
        unit.stop_and_wait()
        url = unit.start_and_wait()
    else:
        url = local.restart(session.home)["url"]
    session.show({"status": "ok", "url": url}, f"Restarted on {url}.")


@command("stop")
def stop(session: Session) -> None:
    """Stop this home's server, wherever it was started."""
    from commonbrain.cli import local

    local.stop(session.home)
    session.show({"status": "ok"}, "Stopped.")


GROUPS["owner"] = "Replace the owner key"


@command("owner rotate")
def rotate(session: Session, yes: Yes = False) -> None:
    """Replace the owner key. The old one and its panel sessions end at once; all other keys go on working."""
    from commonbrain.cli import local
    from commonbrain.cli.serve import state

    home = session.home
    local.require_here()
    if local.settings(home).admin_master_key:
        raise Failure("ADMIN_MASTER_KEY is the owner key. Change it wherever it is set, then restart every process.")
    old = state.stored_owner_key(home)
    if not old:
        raise Failure(f"There is no owner key in {home.path}. Is BRAIN_HOME right?")
    session.confirm("Replace the owner key? Whatever uses the old one stops working.", yes)
    new = state.new_key(home.owner_key_file, state.OWNER_KEY_PREFIX)
    # Long enough for every process that shares the home, and not just the one that is asked below.
    time.sleep(3 * state.OWNER_KEY_SECONDS)
    if not local.wait_until(lambda: not local.refuses_key(home, new), 5):
        state.write_private(home.owner_key_file, old + "\n")
        raise Failure("Nothing was changed: the running server has its key from ADMIN_MASTER_KEY. Change it there.")
    session.show(
        {"status": "ok", "owner_key_file": str(home.owner_key_file)},
        f"The new owner key is in {home.owner_key_file}. Earlier backups hold the old one.",
    )
