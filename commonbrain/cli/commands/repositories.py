"""Commands that connect repositories and analyse them."""

import os
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from typer import Argument, Option

from commonbrain.cli import mirror_progress, output
from commonbrain.cli.answers import Answer, Failure, failure_from
from commonbrain.cli.command import GROUPS, Yes, YesOrNo, command, is_yes
from commonbrain.cli.session import Session, at_terminal, route_to

GROUPS["repo"] = "Connect repositories, and see their analyses"

DRIFTED = 3
"""The exit status of a check that finds the brain out of step with the code."""

_Wait = Annotated[bool, Option("--wait", help="wait for the end, and fail if the analysis does")]


def _verdict(run: Answer) -> str:
    if run["kind"] == "check":
        return "The brain matches"
    if run["written"]:
        return "Analysed"
    return "Nothing new in"


def _findings(run: Answer) -> str:
    """Says what an analysis found, and how much it did not understand."""
    text = f"Files of the kinds that it knows: {run['files']:,}, of which {run['read']:,} new or changed"
    if "routes" in run:
        text += f". Routes: {run['routes']:,}. Tables: {run['tables']:,}"
    if run.get("not_understood"):
        text += f". Files not wholly understood: {run['not_understood']:,}"
    return f"{text}."


def _say(session: Session, text: str) -> None:
    if session.as_json:
        output.warn(text)
    else:
        output.say(text)


def _say_readers(session: Session, made: Answer) -> None:
    if "docs" in made:
        where = f"{made['docs']['into']}, where they are read by {made['docs']['in_words']}"
        _say(session, f"Its READMEs, docs and decisions go into {where}. `brain repo connect --into` changes that.")


def _wait_for_prose(session: Session, name: str) -> None:
    """Waits until a repository's prose is mirrored, and says how that went."""
    for repository in session.call("GET", "/repositories")["repositories"]:
        if repository["repository"] == name and repository.get("source_id"):
            route = route_to("sources", repository["source_id"])
            mirror_progress.wait(session, route)
            source = session.call("GET", route, limit=0)
            counts = f"{source['files_here']:,} here, {source['left_out']:,} left out"
            _say(session, f"Its prose in {source['into']}: {counts}. {source.get('reason', '')}".strip())


def _print_run(run: Answer) -> None:
    where = f"{run['repository']} at {run.get('commit', '')[:7]}".removesuffix(" at ")
    if run["state"] == "running":
        output.say(f"Analysing {where}. `brain repo runs {run['run_id']}` shows how far it is.")
        return
    for problem in run["problems"]:
        output.warn(problem)
    for section in run.get("written", ()):
        verb = "Wrote"
        if "proposal_id" in section:
            verb = f"Proposed ({section['proposal_id']})"
        output.say(f"{verb} {section['file']} > {section['heading']}")
    output.diffs(run.get("drift", ()))
    usage = run["usage"]
    if usage["calls"]:
        line = f"{usage['calls']} model calls, {usage['input_tokens'] + usage['output_tokens']:,} tokens."
        if run.get("dropped"):
            line += f" {run['dropped']} statements were dropped for want of evidence."
        output.say(line)
    if run["state"] == "superseded":
        output.say(run.get("reason") or f"A later analysis took over: {run['superseded_by']}.")
    elif run.get("drifted"):
        advice = "Analyse it, and decide any proposals that wait."
        output.say("", f"The brain has drifted from {where}. {advice}")
    elif run["state"] == "done" and "files" in run:
        output.say(f"{_verdict(run)} {where}. {_findings(run)}")


def _wait_for(session: Session, run: Answer) -> Answer:
    """Waits for an analysis to end, or for the one that a newer push started in its place."""
    last_stage = ""
    while run["state"] == "running" or "superseded_by" in run:
        run_id = run.get("superseded_by") or run["run_id"]
        run = session.call("GET", route_to("analyses", run_id), wait=2)
        stage = run.get("stage", "")
        if run.get("left"):
            stage += f" ({run['left']} files left)"
        if run["state"] == "running" and stage != last_stage:
            output.warn(f"{run['repository']}: {stage}")
            last_stage = stage
    return run


def _report(session: Session, run: Answer) -> int:
    """Shows an analysis, and gives the exit status."""
    if not session.as_json:
        _print_run(run)
    if run["state"] in ("failed", "cancelled"):
        raise Failure(run.get("reason") or "The analysis was cancelled.", run)
    session.show(run, lambda: None)
    if run.get("drifted"):
        return DRIFTED
    return 0


def _confirm_readers(session: Session, url: str, into: str | None, yes: bool) -> None:
    """Asks before a repository's prose gets new readers."""
    connected = session.call("GET", "/repositories")["repositories"]
    if into or not any(_has_address(repository, url.rstrip("/")) for repository in connected):
        readers = session.call("GET", "/readers", into=into or "Company")["in_words"]
        output.warn(f"Its READMEs, docs and decisions will be read by {readers}. --into and --no-docs change that.")
        session.confirm("Go on?", yes)


@command("repo connect")
def connect_repository(
    session: Session,
    url: Annotated[
        str,
        Argument(
            show_default=False,
            help="its https:// address; none, with --name, for one analysed from checkouts",
        ),
    ] = "",
    name: Annotated[str | None, Option(help="what to call it (default: the last part of the address)")] = None,
    branch: Annotated[str | None, Option(help="the branch to follow (default: the remote's own default)")] = None,
    ask_token: Annotated[
        bool, Option("--token", help="ask for a read-only token, or read it from standard input")
    ] = False,
    model: Annotated[
        YesOrNo | None,
        Option(help="whether the model may read its README and plans (default: yes)"),
    ] = None,
    renew_secret: Annotated[bool, Option("--renew-secret", help="replace the secret of its push webhook")] = False,
    into: Annotated[
        str | None,
        Option(metavar="SPACE", help="where its prose goes, and so who reads it (default: Company/Repositories/NAME)"),
    ] = None,
    no_docs: Annotated[bool, Option("--no-docs", help="do not mirror its READMEs, docs and decisions")] = False,
    wait: _Wait = False,
    yes: Yes = False,
) -> int:
    """Connect a repository, analyse it and mirror its prose. Run it again to change one."""
    if os.path.isdir(url) or url.startswith("."):
        url = os.path.abspath(url)
    if no_docs:
        into = ""
    if (into or (url and not no_docs and is_yes(model) is not False)) and at_terminal():
        _confirm_readers(session, url, into, yes)
    token = None
    if ask_token:
        token = session.ask_secret("Token")
    made = session.call(
        "POST",
        "/repositories",
        url=url,
        token=token,
        use_model=is_yes(model),
        name=name,
        branch=branch,
        renew_secret=renew_secret,
        docs_into=into,
    )
    _say_readers(session, made)
    if not session.as_json:
        output.say(f"Connected {made['repository']}. It writes as the agent {made['agent_id']}.")
        if "secret" in made:
            output.say("To follow pushes, add this webhook on GitHub. The secret is shown only now.")
            output.fields(payload_url=made["webhook_url"], secret=made["secret"])
        elif url:
            output.say("Its push webhook keeps the secret that it had. If you do not have that, add --renew-secret.")
    if "run_id" not in made:
        session.show(made, lambda: None)
        return 0
    run = session.call("GET", route_to("analyses", made["run_id"]))
    if wait:
        run = _wait_for(session, run)
        _wait_for_prose(session, made["repository"])
    return _report(session, made | run)


@command("repo list")
def list_repositories(session: Session) -> None:
    """List the connected repositories."""
    answer = session.call("GET", "/repositories")

    def readable() -> None:
        rows = [
            (repository["last_run"] or {}) | repository | {"commit": repository["commit"][:7]}
            for repository in answer["repositories"]
        ]
        output.table(
            rows,
            "None. Connect one with `brain repo connect URL`.",
            name="repository",
            address="url",
            commit="commit",
            last_run="state",
            reason="reason",
        )

    session.show(answer, readable)


@command("repo remove")
def remove_repository(
    session: Session,
    name: Annotated[str, Argument(help="the repository")],
    yes: Yes = False,
) -> None:
    """Disconnect a repository. What it wrote stays."""
    session.confirm(f"Disconnect {name}?", yes)
    session.show(session.call("DELETE", route_to("repositories", name)), f"Disconnected {name}.")


def _show_run(session: Session, run_id: str, wait: bool) -> int:
    """Prints an analysis, after waiting for its end if asked, and gives the exit status."""
    run = session.call("GET", route_to("analyses", run_id))
    if wait:
        return _report(session, _wait_for(session, run))
    if run["state"] != "running":
        return _report(session, run)
    session.show(
        run,
        lambda: output.fields(repository=run["repository"], stage=run["stage"], left=run.get("left")),
    )
    return 0


@command("repo runs")
def list_runs(
    session: Session,
    run_id: Annotated[str | None, Argument(help="one analysis, in full")] = None,
    wait: _Wait = False,
) -> int:
    """List the latest analyses, or show one."""
    if run_id:
        return _show_run(session, run_id, wait)
    answer = session.call("GET", "/analyses")
    rows = [
        run | {"commit": run.get("commit", "")[:7], "at": output.time(run["started_at"])} for run in answer["analyses"]
    ]
    columns = output.columns("run_id", "at", "repository", "kind", "commit", "state", "reason")
    session.show(answer, lambda: output.table(rows, "No analysis has run.", **columns))
    return 0


@command("repo cancel")
def cancel_run(
    session: Session,
    run_id: Annotated[str, Argument(help="the analysis")],
) -> None:
    """Stop an analysis."""
    run = session.call("POST", route_to("analyses", run_id, "cancel"))
    session.show(run, f"The analysis is {run['state']}.")


def _has_address(repository: Answer, address: str) -> bool:
    if not address:
        return False
    url: str = repository["url"]
    return url.removesuffix(".git").lower() == address.removesuffix(".git").lower()


def _connect_checkout(session: Session, name: str, folder: Path) -> None:
    """Connects a repository for a checkout. A server on this machine mirrors its prose too."""
    # Another machine may have another repository at the same path.
    is_here = urlsplit(session.url).hostname in ("localhost", "127.0.0.1", "::1")
    made = session.attempt("POST", "/repositories", name=name, docs_from=str(folder) if is_here else None)
    if "error" in made and is_here:
        made = session.attempt("POST", "/repositories", name=name)
    if "error" in made:
        raise Failure(f"{name} is not connected. An admin runs `brain repo connect --name {name}` first.")
    _say_readers(session, made)


def _scan_checkout(session: Session, folder: Path, connected: list[Answer], name: str | None, check: bool) -> Answer:
    """Reads a checkout on this machine, and gives its repository's name and a snapshot to send."""
    try:
        from commonbrain.analysis.scanning import scan
    except ImportError:
        raise Failure("Reading a checkout needs git, and there is none on PATH.") from None
    from commonbrain.analysis.rules import remotes
    from commonbrain.analysis.rules.readings import Checkout

    origin, identity = scan.origin(folder), scan.identity(folder)
    for repository in connected:
        if _has_address(repository, str(folder)) or _has_address(repository, origin):
            name = name or repository["repository"]
    if not name:
        # The name is only a guess, so it must not be that of another repository.
        name = remotes.name_from(origin or str(folder))
        advice = "Say which repository this is with --name."
        for repository in connected:
            if repository["repository"] != name:
                continue
            if repository["url"] and origin:
                raise Failure(f"Another address is connected as {name}. {advice}")
            if identity.differs_from(Checkout(**repository.get("checkout", {}))):
                raise Failure(f"Another repository was analysed as {name}. {advice}")
    known = session.attempt("GET", route_to("repositories", name, "files"))
    is_new = known.get("status") == "NOT_FOUND" and not check
    if "error" in known and not is_new:
        raise failure_from(known)
    snapshot = scan.checkout(folder, known.get("files", {})).model_copy(update={"checkout": identity})
    if is_new:
        _connect_checkout(session, name, folder)
    return {"repository": name, "snapshot": snapshot.model_dump(mode="json", exclude_defaults=True)}


def _what_to_analyse(session: Session, target: str, name: str | None, check: bool) -> Answer:
    """Reads `target` as the name of a repository, the folder of a checkout, or an address."""
    from commonbrain.analysis.rules import remotes

    connected = session.call("GET", "/repositories")["repositories"]
    with_address = [repository["repository"] for repository in connected if repository["url"]]
    if not target and len(with_address) == 1:
        return {"repository": with_address[0]}
    if target in with_address:
        return {"repository": target}
    if os.path.isdir(target):
        return _scan_checkout(session, Path(target).resolve(), connected, name, check)
    address = ""
    if ":" in target:
        address = remotes.address(target)
    for repository in connected:
        if repository["repository"] == target or _has_address(repository, address):
            return {"repository": repository["repository"]}
    names = ", ".join(with_address) or "none is; see `brain repo connect`"
    raise Failure(f"Name a checkout's folder, such as `.`, or a connected repository ({names}).")


@command("analyze")
def analyze(
    session: Session,
    repo: Annotated[str | None, Argument(help="a connected repository, or the folder of a checkout")] = None,
    name: Annotated[
        str | None,
        Option(help="the repository that the checkout is of (default: by its origin, or its folder)"),
    ] = None,
    wait: _Wait = False,
    check: Annotated[
        bool,
        Option(
            "--check",
            help=f"write nothing, and exit with {DRIFTED} if the brain has drifted from the code",
        ),
    ] = False,
    force: Annotated[bool, Option("--force", help="analyse a checkout even if a later commit has been")] = False,
) -> int:
    """Fill the company files from a repository's last commit."""
    target = _what_to_analyse(session, repo or "", name, check)
    run = session.call("POST", "/analyses", **target, check=check, force=force)
    if wait or check:
        run = _wait_for(session, run)
    if wait and not check:
        _wait_for_prose(session, run["repository"])
    return _report(session, run)
