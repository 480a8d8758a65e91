"""A push: unpacked beside the vault, turned into changes, and answered file by file."""

import asyncio
import json
import secrets
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial

from adapters.git import edits, protocol
from adapters.git.repository import EMPTY_TREE, GitFailed, Repository
from api.git import cache
from api.git.cache import Vault
from api.hub import Hub
from brain.changes import pushing
from brain.changes.pushing import Plan, Planner
from brain.rules import limits
from brain.rules.refusal import Refusal
from brain.rules.text import one_line
from brain.rules.vault import layout
from brain.rules.vault.edits import Edit, Verdict
from brain.store import vaults
from brain.store.callers import Caller
from brain.store.database import Conn
from brain.views.reader import read

_SECONDS_A_CHANGE, _SECONDS_A_MIB, _LONGEST_STEP = 0.1, 10, 600
_RESTARTED = "This vault's history has restarted, after a denial, an erasure or a restore. Run: git pull --rebase"


@dataclass(frozen=True)
class Arrival:
    # The newest commit that the server had served or answered, and where the log stood then.
    base: str
    seq: int
    edits: list[Edit]
    summary: str
    # The new commits, if they may join the history.
    pack: bytes = b""
    restarted: bool = False
    unstorable: str | None = None


def _examine(caller: Caller, vault: Vault, scratch: Repository, push: protocol.Push, ref: str) -> Arrival:
    tip, served = push.tips[ref], vault.state.tip
    scratch.create(borrowing=vault.repository)
    scratch.run("index-pack", "--stdin", "--fix-thin", "--strict", input=push.pack)
    new = scratch.log(f"{tip}^{{commit}}", f"^{served}")
    base = EMPTY_TREE
    with suppress(GitFailed):
        base = scratch.text("merge-base", tip, served)
    # A commit that says it was served, and is not in the vault, is from before a restart or from `brain sync`.
    earlier = [each for each in new if each.mark and each.mark[0] == caller.project]
    if copy := next((each for each in earlier if each.committer != layout.Commit.email), None):
        why = f"{copy.id[:10]} is a served commit that was amended or rebased, and may bring back what was removed"
        raise Refusal("INVALID", f"{why}. Make your edit in a commit of its own, on top of origin/main")
    base = earlier[0].id if earlier else base
    shown = scratch.last_served(base) if base != EMPTY_TREE else None
    seq = shown.mark[1] if shown and shown.mark else 0
    changed = edits.between(scratch, base, tip, lambda path: not layout.is_hidden(path)) if new else []
    if ref == layout.EDITS or earlier or not new:
        return Arrival(base, seq, changed, "", restarted=bool(earlier))
    listing = scratch.run("rev-list", "--objects", "--no-object-names", tip, f"^{served}", limit=8 * limits.MIB)
    for _, _, size, data in edits.contents(scratch, listing.decode().split()):
        if kind := layout.credential(data):
            return Arrival(base, seq, changed, "", unstorable=f"what looks like {kind}")
        if size > limits.NOTE_BYTES:
            return Arrival(base, seq, changed, "", unstorable=f"a file over {limits.size_name(limits.NOTE_BYTES)}")
    summary = one_line(new[0].message.partition("\n")[0], limits.SUMMARY_CHARS) if len(new) == 1 else ""
    return Arrival(base, seq, changed, summary, scratch.run("pack-objects", "--stdout", "-q", input=listing))


async def _settle(hub: Hub, caller: Caller, plans: list[Plan], arrival: Arrival) -> None:
    waiting = await hub.run(
        lambda conn: pushing.record(conn, caller, plans, arrival.base, arrival.summary), _LONGEST_STEP
    )
    extra = _SECONDS_A_CHANGE * len(waiting) + _SECONDS_A_MIB * sum(each.size for each in arrival.edits) / limits.MIB
    with suppress(TimeoutError):
        async with asyncio.timeout(hub.settings.write_timeout_seconds + extra):
            while waiting and (unsettled := await hub.run(partial(pushing.outcomes, waiting=waiting))):
                await hub.writes.apply(caller.project, unsettled[-1], None, None)


async def _apply(hub: Hub, caller: Caller, arrival: Arrival) -> list[Verdict]:
    def plan(conn: Conn) -> list[Plan]:
        return read(conn, caller, lambda reader: list(map(Planner(reader, arrival.seq).plan, arrival.edits)))

    plans = await hub.run(plan, _LONGEST_STEP)
    await _settle(hub, caller, plans, arrival)
    for each in plans:
        pushing.keep(each)
    await _settle(hub, caller, plans, arrival)
    return [verdict for each in plans for verdict in pushing.verdicts(each)]


async def receive(hub: Hub, caller: Caller, vault: Vault, push: protocol.Push) -> bytes:
    ref = next((each for each in (layout.BRANCH, layout.EDITS) if push.tips.get(each, "0").strip("0")), None)
    refusals = {each: "a vault has one branch, main, which cannot be deleted" for each in push.tips if each != ref}
    if ref is None:
        return push.report([], refusals, None)
    scratch = Repository(vault.repository.path.with_name(f"{vaults.SCRATCH}{secrets.token_hex(8)}.tmp"))
    try:
        hub.rates.count(caller, writes=True)
        arrival = await asyncio.to_thread(_examine, caller, vault, scratch, push, ref)
        verdicts = await _apply(hub, caller, arrival)
    except Refusal as refusal:
        return push.report([], refusals | {ref: str(refusal)}, None)
    except GitFailed:
        why = "Git finds these commits broken or incomplete. Look for a path with .. or .git in it, or fetch first"
        return push.report([], refusals | {ref: why}, None)
    finally:
        await asyncio.to_thread(scratch.remove)
    said = [json.dumps(asdict(each)) if ref == layout.EDITS else each.line for each in verdicts]
    if any(each.outcome == "unconfirmed" for each in verdicts):
        refusals[ref] = "not confirmed yet; push again"
    elif arrival.unstorable:
        said.append("The verdicts above stand, but the commits themselves were not stored.")
        said.append(f"Run `git reset --soft {arrival.base[:10]}`, take that out, then commit and push again.")
        refusals[ref] = f"a commit holds {arrival.unstorable}"
    elif ref == layout.BRANCH:
        keep = partial(cache.keep_push, caller=caller, began=vault, tip=push.tips[ref], pack=arrival.pack)
        if arrival.restarted or (arrival.pack and not await hub.run(keep, _LONGEST_STEP)):
            said.append(_RESTARTED)
        elif not verdicts:
            said.append("Nothing new to apply.")
        if any(each.unkept for each in verdicts):
            said.append(f"A pull removes refused files from the folder. They stay in commit {push.tips[ref][:10]}.")
    return push.report(said, refusals, None if arrival.base == EMPTY_TREE else arrival.base)
