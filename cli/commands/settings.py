"""The settings of this machine's server."""

from argparse import Namespace
from pathlib import Path

from cli import output
from cli.command import Failure, arg, command, flag
from cli.session import Session

_NAME = arg("name", metavar="SETTING", help="as `brain env --all` lists it")


def _known(name: str) -> str:
    from difflib import get_close_matches

    from brain.settings import Settings

    names = [each.upper() for each in Settings.model_fields]
    if name.upper() in names:
        return name.upper()
    if name.upper() in ("BRAIN_HOME", "BRAIN_CACHE", "BRAIN_URL", "BRAIN_KEY"):
        raise Failure(f"{name.upper()} is read from the environment only.")
    near = get_close_matches(name.upper(), names)
    raise Failure(f"No such setting. {f'Is it {near[0]}?' if near else '`brain env --all` lists them.'}")


def _save(session: Session, name: str, value: str) -> None:
    from cli import local

    local.store(session.home, {name: value})
    later = " It holds after a restart." * session.home.server_file.exists()
    session.show({"status": "ok", "name": name}, f"{name} is {'set' if value else 'unset'}.{later}")


@command("env", flag("--all", help="include those that have their default, and say what each does"))
def env(session: Session, args: Namespace) -> None:
    """List the settings and where each comes from. Keys and passwords are hidden."""
    from brain.settings import Settings
    from cli import local
    from cli.serve.configuration import mention_ignored

    local.require_here()
    settings = local.settings(session.home).model_dump(mode="json")
    mention_ignored(session.home)
    sources = {name.upper(): ".env" for name, value in local.stored(session.home).items() if value}
    sources |= dict.fromkeys(local.exported(), "environment")
    rows = [
        {
            "name": name.upper(),
            "value": "(hidden)" if settings[name] and not field.repr else settings[name],
            "source": sources.get(name.upper(), "default"),
            "description": field.description,
        }
        for name, field in Settings.model_fields.items()
        if args.all or name.upper() in sources
    ]
    columns = {"setting": "name", "value": "value", "source": "source"} | ({"about": "description"} if args.all else {})
    empty = "Every setting has its default. --all lists them."
    session.show({"file": str(session.home.env_file), "settings": rows}, lambda: output.table(rows, empty, **columns))


@command("set", _NAME, arg("value", nargs="?", help="left out for a key or a password, which is asked for"))
def set_setting(session: Session, args: Namespace) -> None:
    """Keep a setting in the home's .env, if the server can start with it."""
    from brain.settings import Settings

    name, equals, value = args.name.partition("=")
    name, value = _known(name), value if equals else args.value
    if Settings.model_fields[name.lower()].repr:
        if value is None:
            raise Failure(f"Give a value: brain set {name} VALUE.")
    elif value is not None:
        raise Failure(f"Other users of this machine can see arguments. Run `brain set {name}`, and type it when asked.")
    if value and name.startswith("TEMPORAL_TLS_"):
        # A service starts in another folder.
        value = str(Path(value).expanduser().absolute())
    _save(session, name, session.secret(name) if value is None else value.strip())


@command("unset", _NAME)
def unset_setting(session: Session, args: Namespace) -> None:
    """Take a setting out of the home's .env."""
    _save(session, _known(args.name), "")
