"""Folders are made, moved, removed and restored, each whole or not at all."""

import pytest

from commonbrain.core.access.store import callers
from commonbrain.core.access.views.reader import Reader
from commonbrain.core.ledger.changes.pending_change import PendingChange
from commonbrain.core.notes.changes.folders import MoveFolder
from commonbrain.core.rules.refusal import Refusal
from commonbrain.settings import Settings
from tests.support.clients import ok
from tests.support.uploads import add, download

PLANS = "Teams/core/Plans"


@pytest.fixture
def lead(project):
    lead = project.person("lea", teams=["core"], leads=["core"])
    ok(lead.write_file(file_name=f"{PLANS}/q3.md", content="Ship. See [costs](Money/costs.md) and [up](../Home.md).\n"))
    ok(lead.write_file(file_name=f"{PLANS}/Money/costs.md", content="## Costs\n\nLow.\n"))
    ok(lead.write_file(file_name="Teams/core/Home.md", content="See [the plan](Plans/q3.md).\n"))
    return lead


def paths(who, within="Teams/core"):
    listing = ok(who.list_folder(within=within))
    deeper = (path for each in listing["folders"] for path in paths(who, each["path"]))
    return {*(note["path"].removeprefix("Teams/core/") for note in listing["notes"]), *deeper}


def trash(who, folder=PLANS):
    return who.move_folder(path=folder, to="Trash/", expected_etag=who.list_folder(within=folder)["etag"])


def test_a_new_folder_is_there_with_nothing_else_in_it(project, lead):
    ok(lead.make_folder(path="Teams/core/Ideas", text="Not yet plans."))
    assert lead.read("Teams/core/Ideas/README.md")["content"] == "# Ideas\n\nNot yet plans.\n"
    assert lead.list_folder_paths(space="Teams/core")["folders"] == [
        f"Teams/core{each}" for each in ("", "/Ideas", "/Plans", "/Plans/Money")
    ]
    for path, status in ("Teams/core/plans", "CONFLICT"), ("Teams/core/Trash/x", "INVALID"), ("Teams/core", "INVALID"):
        assert lead.make_folder(path=path)["status"] == status
    assert project.person("out").make_folder(path="Teams/core/Plans")["status"] == "FORBIDDEN"


def test_a_moved_folder_keeps_its_readers_its_links_and_its_documents_and_is_undone_as_one(project, lead):
    guest = project.person("guest")
    ok(lead.set_grant(subject="person:guest", target=f"{PLANS}/Money/costs.md", level="read"))
    document = add(lead, "terms.txt", "Thirty days", into=PLANS)
    before = paths(lead)
    moved = ok(lead.move_folder(path=PLANS, to="Archive/2026"))
    assert (moved["path"], moved["notes"]) == ("Teams/core/Archive/2026", 3)
    assert paths(guest) == {"Archive/2026/Money/costs.md"}
    assert lead.list_link_faults()["broken"] == []
    assert download(lead, document["doc_id"]).content == b"Thirty days"
    assert lead.search_brain(query="costs low")["hits"][0]["path"] == "Teams/core/Archive/2026/Money/costs.md"
    ok(lead.undo(log_id=moved["log_id"], expected_etag=lead.preview_undo(log_id=moved["log_id"])["etag"]))
    assert paths(lead) == before


def test_one_note_that_cannot_move_holds_up_all_and_is_named(project, lead):
    ana = project.person("ana", teams=["core"])
    ok(lead.write_file(file_name="Teams/core/Old/Money/costs.md", content="High.\n"))
    before = paths(lead)
    refused = ana.move_folder(path=PLANS, to="Old")
    assert refused["status"] == "CONFLICT" and "Plans/Money/costs.md" in refused["error"]
    ok(lead.set_grant(subject="person:ana", target=f"{PLANS}/Money/costs.md", level="read"))
    assert ana.move_folder(path=PLANS, to="New")["status"] == trash(ana)["status"] == "FORBIDDEN"
    for to in "Plans/Inner", "Company/Plans", "a.md":
        assert lead.move_folder(path=PLANS, to=to)["status"] == "INVALID"
    assert paths(lead) == before


def test_what_the_mover_may_not_see_stays_where_it_is_and_is_not_given_away(project, lead):
    ana = project.person("ana", teams=["core"])
    ok(lead.set_grant(subject="person:ana", target=f"{PLANS}/Money/costs.md", level="none"))
    seen = ana.list_folder(within=PLANS)["etag"]
    ok(lead.write(f"{PLANS}/Money/costs.md", "Costs", "- More", "append"))
    assert ana.move_folder(path=f"{PLANS}/Money", to="Cash")["status"] == "NOT_FOUND"
    assert ok(ana.move_folder(path=PLANS, to="Trash/", expected_etag=seen))["notes"] == 1
    assert paths(lead) == {"Home.md", "Plans/Money/costs.md", "Trash/Plans/q3.md"}


def test_a_folder_goes_to_the_trash_only_as_it_was_seen(project, lead):
    ana = project.person("ana", teams=["core"])
    assert ana.move_folder(path=PLANS, to="Trash/")["status"] == "CONFLICT"
    seen = ana.list_folder(within=PLANS)["etag"]
    ok(lead.write(f"{PLANS}/Money/costs.md", "Costs", "- More", "append"))
    assert ana.move_folder(path=PLANS, to="Trash/", expected_etag=seen)["status"] == "CONFLICT"
    ok(trash(ana))
    assert ana.search_brain(query="costs", within="Teams/core")["hits"] == []


def test_a_removed_folder_returns_whole_to_its_place_apart_from_its_namesake(lead):
    before = paths(lead)
    first = ok(trash(lead, f"{PLANS}/Money"))["path"]
    ok(lead.write_file(file_name=f"{PLANS}/Money/costs.md", content="New.\n"))
    assert lead.restore_folder(path=first)["status"] == "CONFLICT"
    assert ok(trash(lead, f"{PLANS}/Money"))["path"] == "Teams/core/Trash/Money-2"
    assert ok(lead.restore_folder(path=first))["path"] == f"{PLANS}/Money"
    assert paths(lead) == before | {"Trash/Money-2/costs.md"} and "Low" in str(lead.read(f"{PLANS}/Money/costs.md"))


@pytest.mark.parametrize("op", [MoveFolder(path=PLANS, to="Old"), MoveFolder(path=PLANS, to="Trash/")])
def test_a_folder_of_over_a_thousand_notes_does_not_move(project, lead, op):
    """The notes are only listed, so rows that are never committed serve, and save a thousand writes."""
    copy = """INSERT INTO notes
              SELECT (jsonb_populate_record(n, jsonb_build_object('id', id || i, 'path_key', path_key || i))).*
              FROM notes n, generate_series(1, 999) i WHERE project_id = %s AND inside = 'Plans/q3.md'"""
    with project.database() as conn, conn.transaction(force_rollback=True):
        conn.execute(copy, [project.id])
        pending = PendingChange.preview(Reader(conn, callers.by_key(conn, lead.key)), Settings())
        with pytest.raises(Refusal, match="At most 1,000 notes") as refused:
            op.apply(pending)
    assert refused.value.status == "TOO_LARGE" and not pending.revisions


def test_a_folder_moves_up_into_its_parent_and_changes_its_case(lead):
    ok(lead.write_file(file_name=f"{PLANS}/Money/Money/costs.md", content="Inner.\n"))
    ok(lead.move_folder(path=f"{PLANS}/Money", to=PLANS))
    ok(lead.move_folder(path=PLANS, to="PLANS"))
    assert paths(lead) == {"Home.md", "PLANS/q3.md", "PLANS/costs.md", "PLANS/Money/costs.md"}


def test_where_one_may_only_propose_a_folder_moves_by_one_approval_and_its_links_hold(project):
    project.put("Company/Plans/a.md", "A\n"), project.put("Company/Plans/b.md", "B\n")
    project.put("Company/Home.md", "[a](Plans/a.md)\n")
    proposed = project.person("ana").move_folder(path="Company/Plans", to="Old/")
    assert proposed["status"] == "PENDING_APPROVAL" and paths(project.owner, "Company/Old") == set()
    ok(project.owner.approve_proposal(proposal_id=proposed["proposal_id"]))
    assert paths(project.owner, "Company/Old") == {"Company/Old/Plans/a.md", "Company/Old/Plans/b.md"}
    assert project.owner.list_link_faults()["broken"] == []


@pytest.mark.parametrize(
    "to, path", [("Plans/Money", "Plans/Money/q3.md"), ("Teams/core", "q3.md"), ("Clients", "Clients.md")]
)
def test_a_note_that_is_moved_to_a_folder_keeps_its_name(lead, to, path):
    assert ok(lead.move_note(path=f"{PLANS}/q3.md", to=to))["path"] == f"Teams/core/{path}"


def test_the_command_makes_moves_removes_and_restores(brain):
    assert brain.text("folder", "add", "Company/Ideas") == "Made Company/Ideas.\n"
    assert brain.text("folder", "move", "Company/Ideas", "Old/") == "Moved to Company/Old/Ideas.\n"
    assert brain.text("folder", "rm", "Company/Old", "--yes") == "Moved to Company/Trash/Old.\n"
    assert brain.text("folder", "untrash", "Company/Trash/Old") == "Restored to Company/Old.\n"
