"""Connecting repositories, and analysing them."""

import os
from argparse import Namespace
from pathlib import Path

from cli import output
from cli.command import GROUPS, YES, Failure, arg, command, flag
from cli.session import Result, Session, failure, path

GROUPS["repo"] = "Connect repositories, and see their analyses"

DRIFTED = 3
_WAIT = flag("--wait", help="wait for the end, and fail if the analysis does")


def _report(run: Result) -> None:
    where = f"{run['repository']} at {run.get('commit', '')[:7]}".removesuffix(" at ")
    if run["state"] == "running":
        return output.say(f"Analysing {where}. `brain repo runs {run['run_id']}` shows how far it is.")
    for problem in run["problems"]:
        output.warn(problem)
    for each in run.get("written", ()):
        verb = f"Proposed ({each['proposal_id']})" if "proposal_id" in each else "Wrote"
        output.say(f"{verb} {each['file']} > {each['heading']}")
    output.diffs(run.get("drift", ()))
    if (used := run["usage"])["calls"]:
        dropped = f" {run['dropped']} statements were dropped for want of evidence." if run.get("dropped") else ""
        output.say(f"{used['calls']} model calls, {used['input_tokens'] + used['output_tokens']:,} tokens.{dropped}")
    if run["state"] == "superseded":
        output.say(run.get("reason") or f"A later analysis took over: {run['superseded_by']}.")
    elif run.get("drifted"):
        output.say("", f"The brain has drifted from {where}. Analyse it, and decide any proposals that wait.")
    elif run["state"] == "done" and "files" in run:
        verdict = "The brain matches" if run["kind"] == "check" else "Analysed" if run["written"] else "Nothing new in"
        output.say(f"{verdict} {where}. Read {run['read']:,} of {run['files']:,} files.")
    return None


def _finish(session: Session, run: Result, *, wait: bool, also: Result | None = None) -> int:
    """Follows a run that a newer push took over to that push's end."""
    said = ""
    while wait and (run["state"] == "running" or "superseded_by" in run):
        run = session.call("GET", path("analyses", run.get("superseded_by") or run["run_id"]), wait=2)
        stage = run.get("stage", "") + (f" ({run['left']} files left)" if run.get("left") else "")
        if run["state"] == "running" and stage != said:
            output.warn(f"{run['repository']}: {(said := stage)}")
    run = (also or {}) | run
    if not session.as_json:
        _report(run)
    if run["state"] in ("failed", "cancelled"):
        raise Failure(run.get("reason") or "The analysis was cancelled.", run)
    session.show(run, lambda: None)
    return DRIFTED if run.get("drifted") else 0


@command(
    "repo connect",
    arg("url", nargs="?", default="", help="its https:// address; none, with --name, for one analysed from checkouts"),
    arg("--name", help="what to call it (default: the last part of the address)"),
    arg("--branch", help="the branch to follow (default: the remote's own default)"),
    flag("--token", help="ask for a read-only token, or read it from standard input"),
    arg("--model", choices=("yes", "no"), help="whether the model may read its README and plans (default: yes)"),
    flag("--renew-secret", help="replace the secret of its push webhook"),
    _WAIT,
)
def connect(session: Session, args: Namespace) -> int:
    """Connect a repository and analyse it. Run it again to change one."""
    made = session.call(
        "POST",
        "/repositories",
        url=os.path.abspath(args.url) if os.path.isdir(args.url) else args.url,
        token=session.secret("Token") if args.token else None,
        use_model=args.model and args.model == "yes",
        **{name: getattr(args, name) for name in ("name", "branch", "renew_secret")},
    )
    if not session.as_json:
        output.say(f"Connected {made['repository']}. It writes as the agent {made['agent_id']}.")
        if "secret" in made:
            output.say("To follow pushes, add this webhook on GitHub. The secret is shown only now.")
            output.fields(payload_url=made["webhook_url"], secret=made["secret"])
        elif args.url:
            output.say("Its push webhook keeps the secret that it had. If you do not have that, add --renew-secret.")
    if "run_id" in made:
        return _finish(session, session.call("GET", path("analyses", made["run_id"])), wait=args.wait, also=made)
    session.show(made, lambda: None)
    return 0


@command("repo list")
def list_repositories(session: Session, args: Namespace) -> None:
    """List the connected repositories."""
    result = session.call("GET", "/repositories")
    rows = [(each["last_run"] or {}) | each | {"commit": each["commit"][:7]} for each in result["repositories"]]
    columns = {"name": "repository", "address": "url", "commit": "commit", "last_run": "state", "reason": "reason"}
    session.show(result, lambda: output.table(rows, "None. Connect one with `brain repo connect URL`.", **columns))


@command("repo remove", arg("name", help="the repository"), YES)
def remove(session: Session, args: Namespace) -> None:
    """Disconnect a repository. What it wrote stays."""
    session.confirm(f"Disconnect {args.name}?", args.yes)
    session.show(session.call("DELETE", path("repositories", args.name)), f"Disconnected {args.name}.")


@command("repo runs", arg("run_id", nargs="?", help="one analysis, in full"), _WAIT)
def list_runs(session: Session, args: Namespace) -> int:
    """List the latest analyses, or show one."""
    if args.run_id:
        run = session.call("GET", path("analyses", args.run_id))
        if run["state"] != "running" or args.wait:
            return _finish(session, run, wait=args.wait)
        session.show(run, lambda: output.fields(repository=run["repository"], stage=run["stage"], left=run.get("left")))
        return 0
    result = session.call("GET", "/analyses")
    rows = [
        run | {"commit": run.get("commit", "")[:7], "at": output.time(run["started_at"])} for run in result["analyses"]
    ]
    columns = {name: name for name in ("run_id", "at", "repository", "kind", "commit", "state", "reason")}
    session.show(result, lambda: output.table(rows, "No analysis has run.", **columns))
    return 0


@command("repo cancel", arg("run_id", help="the analysis"))
def cancel(session: Session, args: Namespace) -> None:
    """Stop an analysis."""
    run = session.call("POST", path("analyses", args.run_id, "cancel"))
    session.show(run, f"The analysis is {run['state']}.")


def _is(repository: Result, address: str) -> bool:
    return bool(address) and repository["url"].removesuffix(".git").lower() == address.removesuffix(".git").lower()


def _of_checkout(session: Session, folder: Path, args: Namespace, connected: list[Result]) -> Result:
    try:
        from adapters.repository import scan
    except ImportError:
        raise Failure("Reading a checkout needs git, and there is none on PATH.") from None
    from brain.rules.analysis import remotes

    places = [str(folder), scan.origin(folder)]
    same = next((each["repository"] for each in connected if any(_is(each, place) for place in places)), None)
    name = args.name or same or remotes.name_from(places[1] or places[0])
    other = next((each for each in connected if each["repository"] == name and each["url"]), None)
    if other and places[1] and not (args.name or same):
        raise Failure(f"Another address is connected as {name}. Say which repository this is with --name.")
    known = session.attempt("GET", path("repositories", name, "files"))
    is_new = known.get("status") == "NOT_FOUND" and not args.check
    if "error" in known and not is_new:
        raise failure(known)
    snapshot = scan.checkout(folder, known.get("files", {}))
    if is_new and "error" in session.attempt("POST", "/repositories", name=name):
        raise Failure(f"{name} is not connected. An admin runs `brain repo connect --name {name}` first.")
    return {"repository": name, "snapshot": snapshot.model_dump(mode="json", exclude_defaults=True)}


def _target(session: Session, args: Namespace) -> Result:
    from brain.rules.analysis import remotes

    connected, target = session.call("GET", "/repositories")["repositories"], args.repo or ""
    remote = [each for each in connected if each["url"]]
    if not target and len(remote) == 1:
        return {"repository": remote[0]["repository"]}
    if any(each["repository"] == target for each in remote):
        return {"repository": target}
    if os.path.isdir(target):
        return _of_checkout(session, Path(target).resolve(), args, connected)
    address = remotes.address(target) if ":" in target else ""
    if found := next((each for each in connected if each["repository"] == target or _is(each, address)), None):
        return {"repository": found["repository"]}
    names = ", ".join(each["repository"] for each in remote) or "none is; see `brain repo connect`"
    raise Failure(f"Name a checkout's folder, such as `.`, or a connected repository ({names}).")


@command(
    "analyze",
    arg("repo", nargs="?", help="a connected repository, or the folder of a checkout"),
    arg("--name", help="the repository that the checkout is of (default: by its origin, or its folder)"),
    _WAIT,
    flag("--check", help=f"write nothing, and exit with {DRIFTED} if the brain has drifted from the code"),
    flag("--force", help="analyse a checkout even if a later commit has been"),
)
def analyze(session: Session, args: Namespace) -> int:
    """Fill the company files from a repository's last commit."""
    from brain.rules.refusal import Refusal

    try:
        target = _target(session, args)
    except Refusal as refusal:
        raise failure(refusal.result) from None
    run = session.call("POST", "/analyses", **target, check=args.check, force=args.force)
    return _finish(session, run, wait=args.wait or args.check)
