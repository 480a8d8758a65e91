"""Settings, checked before anything starts, so that a mistake costs one line and no traceback."""

import re
from pathlib import Path

from dotenv import dotenv_values
from pydantic import ValidationError

from brain.home import Home
from brain.settings import Settings
from cli.serve.console import CannotStart, say


def checked_settings(home: Home, draft: Path | None = None) -> Settings:
    """`draft` stands in for the home's `.env`."""
    # No message repeats a value: it may be a password.
    try:
        settings = Settings(_env_file=draft or home.env_file)
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, each['loc'])).upper()}: {each['msg']}" for each in error.errors()]
        raise CannotStart(f"Bad setting {'; '.join(problems).replace('Value error, ', '')}.") from None
    except UnicodeError:
        raise CannotStart(f"{home.env_file} is not UTF-8 text.") from None
    if not settings.temporal_address and settings.temporal.tls:
        raise CannotStart("The embedded Temporal takes no API key and no TLS. Set TEMPORAL_ADDRESS first.")
    return settings


def mention_ignored(home: Home) -> None:
    """A slip in a name such as BACKUP_DIR would otherwise go unnoticed until the backup is needed."""
    for name, value in dotenv_values(home.env_file, encoding="utf-8-sig").items():
        if value and re.fullmatch(r"[A-Za-z_]+", name) and name.lower() not in Settings.model_fields:
            say(f"{name} in {home.env_file} is ignored. `brain env --all` lists the settings.")
