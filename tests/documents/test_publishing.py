"""A version's text is written before the project's lock is taken, and shows whole or not at all."""

from dataclasses import replace

import pytest

from commonbrain.core.db import database
from commonbrain.documents import store
from commonbrain.documents.changes import publishing
from commonbrain.documents.rules import Text
from commonbrain.settings import Settings
from tests.support.clients import ok
from tests.support.servers import eventually
from tests.support.uploads import add, send, settled


def manual(word, parts):
    return "".join(f"## Part {n}\n\nThe {word} number {n}.\n\n" for n in range(parts))


def count(project, rows):
    with project.database() as conn:
        return conn.execute(f"SELECT count(*) FROM {rows} AND project_id = %s", [project.id]).fetchone()[0]


def test_a_long_version_replaces_the_last_and_follows_from_the_ledger(project):
    add(project.owner, "manual.md", manual("kiwi", 3), into="Company")
    add(project.owner, "manual.md", manual("quokka", 600), into="Company")
    eventually(lambda: not count(project, "uploads WHERE NOT finished"))
    assert count(project, "passages WHERE seq = 0") == count(project, "passages WHERE text LIKE '%%kiwi%%'") == 0
    assert count(project, "uploads WHERE extracted IS NOT NULL") == 0
    assert "quokka number 599" in project.owner.search_brain(query="quokka 599")["hits"][0]["excerpt"]
    assert project.owner.compare_projections()["differences"] == []


def test_a_text_of_many_megabytes_is_published_by_processes_of_its_own(project):
    text = "A kiwi.\n" + "\n" * 5_000_000 + "A quokka.\n"
    doc_id = add(project.owner, "long.txt", text, into="Company")["doc_id"]
    eventually(lambda: not count(project, "uploads WHERE NOT finished"))
    assert [hit["doc_id"] for hit in project.owner.search_documents(query="quokka")["hits"]] == [doc_id]
    assert count(project, "passages WHERE seq = 0") == 0


def test_a_large_document_is_indexed_after_it_is_renamed_or_restored(project):
    owner = project.owner

    def found(query):
        eventually(lambda: not count(project, "uploads WHERE NOT finished"))
        return len(owner.search_documents(query=query)["hits"])

    large = "".join(f"The kiwi number {n} is {'so ' * 500}ripe.\n\n" for n in range(70))
    path = add(owner, "orchard.txt", large, into="Company", title="Fruit")["file"]
    first = owner.get_history(file_name=path)["revisions"][0]["log_id"]
    assert found("orchard") > 1
    numbers = count(project, "passages WHERE name = 'orchard'")
    ok(owner.move_note(path=path, to="Company/vineyard.txt.md"))
    path = "Company/vineyard.txt.md"
    assert owner.compare_projections()["differences"] == []
    assert found("vineyard") > 1 and not found("orchard")
    assert count(project, "passages WHERE name = 'vineyard' AND seq > 0") == numbers
    ok(owner.move_note(path=path, to="Company/Documents/grove.txt.md"))
    path = add(owner, "grove.txt", "A quokka", into="Company")["file"]
    assert not found("kiwi")
    etag = ok(owner.preview_restore(path=path, log_id=first))["etag"]
    ok(owner.restore_version(path=path, log_id=first, expected_etag=etag))
    assert found("kiwi") and found("grove") > 1 and "passages" not in project.tables_holding("quokka")
    assert count(project, "uploads WHERE passages > 64 AND indexed = 0") == 1
    assert owner.compare_projections()["differences"] == []


def test_a_version_that_is_refused_at_the_last_moment_leaves_no_text(project):
    first = add(project.owner, "manual.md", manual("kiwi", 3), into="Company")
    with project.database() as conn:
        with conn.transaction():
            database.lock(conn, project.id)
            second = ok(send(project.owner, "manual.md", manual("quokka", 3), into="Company"))
            # As if a later upload had been published first.
            conn.execute("UPDATE uploads SET ordinal = ordinal + 1000000 WHERE id = %s", [first["upload_id"]])
        assert "later upload" in settled(project.owner, second)["reason"]
    eventually(lambda: not count(project, "uploads WHERE NOT finished"))
    assert project.tables_holding("quokka") == [] and project.owner.compare_projections()["differences"] == []


def test_a_version_is_written_again_if_its_document_changed_meanwhile(project):
    first = add(project.owner, "manual.md", manual("kiwi", 3), into="Company")
    eventually(lambda: not count(project, "uploads WHERE NOT finished"))
    with project.database() as conn, conn.transaction(force_rollback=True):
        conn.execute(
            "UPDATE uploads SET id = 'up_again', status = 'working', extracted = %s WHERE id = %s",
            [Text("Manual", [("", "quokka", None)]).dump(), first["upload_id"]],
        )
        upload = store.load(conn, project.id, "up_again")
        draft = publishing.draft(conn, upload)
        respelt = replace(draft, path=replace(draft.path, inside=draft.path.inside.upper()))
        with pytest.raises(publishing.Overtaken):
            publishing.publish(conn, Settings.model_construct(), upload, respelt, "")
        assert conn.execute("SELECT FROM revisions WHERE project_id = %s AND seq = 0", [project.id]).rowcount == 0
