"""Moving in from another product. Each step is a change, and an import that was cut off can be sent again."""

import asyncio
import hashlib
from collections import Counter
from dataclasses import replace
from functools import partial

from adapters.sources.packed import ZIP_BYTES
from api.arguments import Id, Name
from api.call import Call
from api.operation import action, admins
from api.operations.keys import issue
from brain.changes.model import Change, Op
from brain.changes.old_agents import EVENTS_AT_ONCE, ImportedEdit, ImportKeys, ImportLog, last_imported
from brain.changes.old_company import FirstKey, ImportCompany, ImportNote
from brain.changes.old_files import ImportFiles
from brain.changes.projects import CreateProject
from brain.rules import limits, paths
from brain.rules.moving import CAME_BEFORE, OldEntry, OldNote, OldProposal, Report
from brain.rules.refusal import Refusal, Result
from brain.rules.text import one_line
from brain.store import callers

_NOTES_AT_ONCE = 50
_IN_DOUBT = ("UNCONFIRMED", "UNAVAILABLE")


def _sure(result: Result, *, applied: bool = True) -> Result:
    if result["status"] in _IN_DOUBT:
        raise Refusal(
            "UNAVAILABLE", "The import was cut off part of the way. Send it again, and it goes on from there."
        )
    if applied and "error" in result:
        raise Refusal(result["status"], result["error"])
    return result


async def _step(call: Call, name: str, op: Op, report: Report) -> Result:
    result = _sure(await call.submit(Change([op], importance="low"), step=name))
    report.add(result)
    return result


async def _enter(call: Call, named: str | None, old_id: str, name: str, *, has_keys: bool) -> None:
    """Keys name their project, so a home never lands in another one unless that is asked for."""
    if call.who is None:
        known = await call.hub.run(callers.project_ids)
        named = named or (known[0] if len(known) == 1 and not has_keys else old_id)
        if named not in known:
            _sure(await call.submit(Change([CreateProject(name=name or named)]), step="project", project=named))
    await call.enter(named)


async def _import_log(call: Call, origin: str, entries: list[OldEntry], report: Report) -> None:
    done, _ = await call.hub.run(partial(last_imported, project=call.caller.project, origin=origin))
    steps = 0
    while entries := [each for each in entries if each.id > done]:
        op = ImportLog(origin=origin, entries=entries[:EVENTS_AT_ONCE])
        steps += 1
        done = (await _step(call, f"log {done} {steps}", op, report))["through"]


async def _propose(call: Call, old: OldProposal, holder: Result | None, report: Report) -> None:
    what, project = f"The proposal {old.id}", call.caller.project
    agent = holder["agent_id"] if holder else ""
    author = await call.hub.run(lambda conn: callers.as_principal(conn, project, agent))
    if not author or not holder:
        return report.skip(what, "Its author's key did not come.")
    file, _, heading = old.target.partition("#")
    try:
        edit = ImportedEdit.model_validate({"path": file, "heading": heading, "mode": old.mode, "text": old.text})
        # The old id is its retry key for good, so a later import does not ask again.
        as_agent = Call(call.hub, replace(author, key_id=holder["key_id"]), "", old.id, f"imported {old.id}")
        result = await as_agent.submit(Change([edit], one_line(old.summary, limits.SUMMARY_CHARS)))
    except (Refusal, ValueError) as error:
        return report.refuse(what, str(error) if isinstance(error, Refusal) else "Its mode is unknown.")
    if "error" in _sure(result, applied=False):
        return report.refuse(what, result["error"])
    report.counts["proposals"] += "proposal_id" in result and not result.get("replayed")
    return None


@action("POST /imports/ai-computer-brain", writes=True, in_project=False, only=admins, file_bytes=ZIP_BYTES)
async def import_ai_computer_brain(call: Call, project_id: Id | None = None, name: Name = "") -> Result:
    """Move in from ai-computer-brain: send its export zip. The owner key makes the project if need be."""
    from adapters.sources import computer_brain

    report = Report()
    vault = await asyncio.to_thread(computer_brain.read, call.file, report)
    call.fingerprint += hashlib.sha256(call.file).hexdigest()
    home = vault.home
    await _enter(call, project_id, vault.id, one_line(home.name, 80), has_keys=home.log is not None)
    await _step(call, "files", ImportFiles(files=vault.files, roles=vault.roles), report)
    await _import_log(call, vault.id, vault.log, report)
    holders = (await _step(call, "keys", ImportKeys(origin=vault.id, keys=home.keys), report))["holders"]
    for proposal in home.proposals:
        await _propose(call, proposal, holders.get(proposal.key_id), report)
    if home.log is None:
        report.remarks.append("An export has no keys, documents or proposals. Importing the home folder brings those.")
    elif call.caller.project != vault.id:
        report.remarks.append(f"Agents that pass project_id={vault.id} must now leave it out.")
    came = {"holders": holders, "roles": [role.id for role in vault.roles], "importer": call.caller.who.id}
    return {"status": "ok", "project_id": call.caller.project, **report.result, **came}


async def _import_note(call: Call, step: int, note: OldNote) -> Result:
    try:
        op = ImportNote(path=note.path, text=note.text, kind=note.kind, sensitivity=note.sensitivity, due=note.due)
        return await call.submit(Change([op], importance="low"), step=f"note {step}")
    except Refusal as refusal:
        return refusal.result


async def _import_notes(call: Call, notes: list[OldNote], report: Report) -> None:
    closed: Counter[tuple[str, str]] = Counter()
    for start in range(0, len(notes), _NOTES_AT_ONCE):
        batch = notes[start : start + _NOTES_AT_ONCE]
        results = await asyncio.gather(*(_import_note(call, start + n, note) for n, note in enumerate(batch)))
        for note, result in zip(batch, results, strict=True):
            if _sure(result, applied=False).get("closed"):
                closed[paths.note(note.path).space, result["error"]] += 1
            elif "error" in result:
                report.refuse(note.name, result["error"])
            elif result.get("came_before"):
                report.skip(note.name, CAME_BEFORE)
            else:
                report.counts["notes" if result.get("created") else "notes_unchanged"] += 1
    for (space, why), number in closed.items():
        report.skip(f"The notes of {space} ({number})", why)


@action("POST /imports/export", writes=True, only=admins, file_bytes=ZIP_BYTES)
async def import_export(call: Call, name: Name = "") -> Result:
    """Bring in the notes of an export of Commonbrain. The result lists its documents, which are uploaded one by one."""
    from adapters.sources import own_export

    report, caller = Report(), call.caller
    export = await asyncio.to_thread(own_export.read, call.file, caller.policy, caller.who.home, report)
    call.fingerprint += hashlib.sha256(call.file).hexdigest()
    await _step(call, "files", ImportFiles(files=export.files, roles=[]), report)
    await _import_notes(call, export.notes, report)
    return {"status": "ok", "project_id": caller.project, **report.result, "documents": export.documents}


@action("POST /imports/brainkit", writes=True, only=admins, file_bytes=ZIP_BYTES)
async def import_brainkit(call: Call, name: Name = "") -> Result:
    """Move in from brainkit: send its master folder as a zip. Then give each person in without_key their first key."""
    from adapters.sources import brainkit

    report = Report()
    company = await asyncio.to_thread(brainkit.read, call.file, report)
    call.fingerprint += hashlib.sha256(call.file).hexdigest()
    made = await _step(call, "company", ImportCompany(people=company.people, spaces=company.spaces), report)
    spaces = [paths.note(note.path).space for note in company.notes]
    for space, number in Counter(each for each in spaces if each in made["wider_here"]).items():
        report.refuse(f"The notes of {space} ({number})", "More people read that space here than did there.")
    safe = [note for note, space in zip(company.notes, spaces, strict=True) if space not in made["wider_here"]]
    await _import_notes(call, safe, report)
    if report.counts["spaces"]:
        report.remarks.append("Here admins read team and client spaces, and whoever joins later reads Company.")
    return {"status": "ok", "project_id": call.caller.project, **report.result, "without_key": made["without_key"]}


@action("POST /people/{person_id}/first-key", writes=True, only=admins)
async def give_first_key(call: Call, person_id: Id) -> Result:
    """Make the key of a person who was imported. From then on no import reaches their private space."""
    return await issue(
        call, call.caller.policy.known_person(person_id), lambda key: FirstKey(person=person_id, key=key)
    )
