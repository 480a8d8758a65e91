"""A person's own Hermes agent, which they talk to in a chat app."""

import json
import os
import re
import shlex
from argparse import Namespace
from pathlib import Path
from urllib.parse import urlsplit

from cli import output
from cli.command import Failure, arg, command, flag
from cli.session import Result, Session

# What a user id looks like there, and the tokens of the bot, which its owner fills in.
_CHATS = {
    "telegram": (r"\d+", "a number, not an @name", ["TELEGRAM_BOT_TOKEN"]),
    "slack": (r"[UW][A-Z0-9]+", "a member id such as U01ABC2DEF3", ["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"]),
    "discord": (r"\d+", "a number, not a name", ["DISCORD_BOT_TOKEN"]),
}


def _chats(args: Namespace) -> list[str]:
    lines = []
    for chat, (shape, described, tokens) in _CHATS.items():
        if user := getattr(args, chat):
            if not re.fullmatch(shape, user.strip(), re.ASCII):
                raise Failure(f"A {chat.capitalize()} user id is {described}.")
            # The agent reads this person's private notes, so it answers nobody else.
            lines += [f"{chat.upper()}_ALLOWED_USERS={user.strip()}", *(f"{token}=" for token in tokens)]
    return lines


def _files(person: str, made: Result, chats: list[str], folder: str) -> dict[str, str]:
    agent, url = made["agent_id"], made["mcp_url"]
    on_loopback = urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")
    config = f"""\
mcp_servers:
  company-brain:
    url: {json.dumps(url)}
    headers:
      Authorization: "Bearer ${{COMMONBRAIN_KEY}}"
memory:
  memory_enabled: false
  user_profile_enabled: false
agent:
  disabled_toolsets: [memory, session_search]
"""
    soul = f"""\
You are the assistant of {person}. The company brain is your only memory.

- Begin a conversation with `whoami`, and each turn with `get_company_log_delta`.
- Look in `search_brain` before you answer from what you think you know.
- Keep what {person} will want later with `capture_note`. It is private to them.
- Offer a note to others with `share_note` only when {person} asks. A person approves it.
"""
    compose = f"""\
services:
  {json.dumps(agent)}:
    image: nousresearch/hermes-agent:latest
    command: [gateway, run]
    restart: unless-stopped
    environment:
      HERMES_UID: "{os.getuid() or 10000}"
      HERMES_GID: "{os.getgid() or 10000}"
    volumes: [{json.dumps(folder.replace("$", "$$") + ":/opt/data")}]
"""
    if on_loopback:
        compose += "    # The brain is on loopback. Give it an address with `brain domain`, and this can go.\n"
        compose += "    network_mode: host\n"
    env = "".join(f"{line}\n" for line in [f"COMMONBRAIN_KEY={made['key']}", *chats])
    return {"config.yaml": config, ".env": env, "SOUL.md": soul, "compose.yml": compose}


@command(
    "onboard",
    arg("person", help="their id; they are added if they are new"),
    *(arg(f"--{chat}", metavar="ID", help=f"their {chat.capitalize()} user id") for chat in _CHATS),
    arg("--name", help="a new person's name"),
    arg("--team", action="append", help="a new person's team; repeat it, or use commas"),
    flag("--local-model", help="the agent's model runs on your own machines, so it may read confidential notes"),
    arg("--out", metavar="FOLDER", type=Path, help="write the files into this new folder, and do not print them"),
)
def onboard(session: Session, args: Namespace) -> None:
    """Give a person a Hermes agent of their own, with the brain as its only memory. Prints its files."""
    from cli.serve.state import write_private

    chats, person = _chats(args), args.person.strip().lower()
    if args.out and any(each.is_file() for each in args.out.rglob("*")):
        raise Failure(f"{args.out} is not empty.")
    known = any(each["person_id"] == person for each in session.call("GET", "/people")["people"])
    if known and (args.name or args.team):
        raise Failure(f"{person} exists. Leave out --name and --team, or change them with `brain person set`.")
    # Apart from compose.yml: an agent that could edit that file would choose what its next container may reach.
    data = args.out and args.out.absolute() / "data"
    if data:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
    teams = args.team and ",".join(args.team)
    own_key = None if known else session.call("POST", "/people", person_id=person, name=args.name, teams=teams)["key"]
    try:
        agent = {"agent": f"{person}-hermes", "person": person, "local_model": args.local_model, "label": "Hermes"}
        made = session.call("POST", "/keys", **agent)
    except Failure as failure:
        added = f" {person} was added; `brain key reissue` gives them a key." * (not known)
        raise Failure(f"{failure}{added}", failure.result) from None
    folder = str(data or f"./{made['agent_id']}")
    files = _files(person, made, chats, folder)
    for name, text in files.items() if args.out else ():
        write_private((args.out if name == "compose.yml" else data) / name, text)

    def readable() -> None:
        for name, text in () if args.out else files.items():
            output.say(f"# {'Add to a Compose file' if name == 'compose.yml' else f'{folder}/{name}'}", text)
        compose = shlex.join(["docker", "compose", *["--file", f"{args.out}/compose.yml"] * bool(args.out)])
        output.say(
            f"{made['agent_id']} acts for {person}. Its key is kept only in {folder}/.env.",
            f"Choose its model and its bot:  {compose} run --rm {made['agent_id']} setup",
            f"Then start it:                 {compose} up --detach",
        )
        if own_key:
            output.say(f"\n{person} signs in to the panel with this key, shown only now. No agent may have it.\n")
            output.say(f"  {own_key}")

    ids = {name: made[name] for name in ("status", "project_id", "agent_id", "key_id")}
    session.show({**ids, "person_id": person, "person_key": own_key, "files": files}, readable)
