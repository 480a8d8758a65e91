"""Among many passages, cosines are estimated from signs, and the best are scored exactly."""

import random

import numpy as np
import pytest

from commonbrain.core.access.store import callers
from commonbrain.core.access.views.reader import Reader
from commonbrain.core.rules.embedding import Embedded, Lane
from commonbrain.search.rules import ranking
from commonbrain.search.store import catalog, vectors
from commonbrain.search.views import finding, meaning
from tests.support.clients import Project, ok
from tests.support.uploads import add

MODEL, WIDTH = "made up", 100


def vector(text):
    """Texts that share words are close."""
    total = sum(np.random.default_rng(list(word.encode())).normal(size=WIDTH) for word in text.split() or ["-"])
    return (total / np.linalg.norm(total)).tolist()


def fill(project, who, path, seed, count):
    dice = random.Random(seed)
    texts = (" ".join(f"w{dice.randrange(40)}" for _ in range(4)) for _ in range(count))
    ok(who.write_file(file_name=path, content="".join(f"## {n}\n{text}\n" for n, text in enumerate(texts))))


def embed(project, batch=None):
    with project.database() as conn:
        assert vectors.install(conn)
        batch = batch or vectors.pending(conn, project.id, MODEL, 10_000)
        vectors.save(conn, project.id, MODEL, batch, [vector(passage.text) for passage in batch])
        vectors.move_past(conn, project.id, MODEL, batch)


def search(project, who, words, meant):
    with project.database() as conn:
        reader = Reader(conn, callers.by_key(conn, who.key))
        with finding.snapshot(reader) as passages:
            found = finding.Searcher(reader, passages, finding.Query(words, Embedded(MODEL, vector(meant)))).find(5)
    return [(hit.passage.text, hit.score, hit.cosine) for hit in found.hits], found.matched, found.gaps


@pytest.fixture
def estimating(monkeypatch):
    monkeypatch.setattr(meaning, "MOST_COMPARED_EXACTLY", 10)
    monkeypatch.setattr(meaning, "_SAMPLE", 40)
    monkeypatch.setattr(ranking, "_SCORED_EXACTLY", 30)
    monkeypatch.setattr(ranking, "_CANDIDATES", 10)


def test_estimates_find_the_exact_best_and_hidden_passages_change_nothing(server, estimating, monkeypatch):
    answers = []
    for hidden in 1, 900:
        project = Project(server)
        agent, ana = project.agent(), project.person("ana")
        fill(project, ana, "People/ana/Mine.md", 1, hidden)
        fill(project, project.owner, "Company/All.md", 2, 150)
        embed(project)
        answers.append([search(project, agent, *query) for query in (("kiwi", "w1 w2 w3"), ("w7", "w7 w8"))])
    assert answers[0] == answers[1]
    monkeypatch.setattr(meaning, "_SCANNED_MEANWHILE", 10)
    assert search(project, agent, "w7", "w7 w8") == answers[1][1]
    monkeypatch.setattr(meaning, "MOST_COMPARED_EXACTLY", 10_000)
    exact, _, _ = search(project, agent, "kiwi", "w1 w2 w3")
    assert [text for text, *_ in answers[1][0][0][:3]] == [text for text, *_ in exact[:3]]
    assert answers[1][0][0][0][2] == pytest.approx(exact[0][2])


def test_a_process_learns_of_new_and_changed_embeddings(project, estimating):
    agent = project.agent()
    fill(project, project.owner, "Company/All.md", 2, 150)
    embed(project)
    assert search(project, agent, "fruit", "w1")[2] == {}
    project.put("Company/New.md", "## New\nkiwi")
    assert search(project, agent, "fruit", "kiwi")[2] == {"not_embedded": 1}
    embed(project)
    assert search(project, agent, "fruit", "kiwi")[0][0][0] == "kiwi"
    ok(project.owner.write("Company/New.md", "New", "fig fig fig fig", "append"))
    embed(project)
    assert search(project, agent, "fruit", "fig")[0][0][0].endswith("fig")


def test_an_ordinary_write_is_embedded_before_a_backlog_that_the_cursor_does_not_skip(project):
    fill(project, project.owner, "Company/Bulk.md", 2, 150)
    project.put("Company/New.md", "kiwi")
    with project.database() as conn:
        assert vectors.install(conn)
        backlog = vectors.pending(conn, project.id, MODEL, 32)
        fresh = vectors.fresh(conn, project.id, 0, 32)
        assert "kiwi" in [passage.text for passage in fresh] and not [each for each in fresh if "w1" in each.text]
        embed(project, fresh)
        assert vectors.fresh(conn, project.id, 0, 32) == []
        assert vectors.pending(conn, project.id, MODEL, 32)[-1].number == backlog[-1].number


@pytest.mark.parametrize("seed", range(30))
def test_a_revised_catalog_is_in_reading_order(seed):
    dice = random.Random(seed)
    entries = [(b"%05d" % n, n, *[0] * 8) for n in dice.sample(range(1000), dice.randrange(30))]
    old, new = entries[::2][seed % 3 :], entries[1::2][: seed % 7]
    columns = catalog.revised(catalog._EMPTY.columns, np.zeros(0, bool), old)
    dropped = np.array([dice.random() < 0.4 for _ in old], bool)
    wanted = sorted([*columns["number"][~dropped], *(entry[1] for entry in new)])
    assert catalog.revised(columns, dropped, new)["number"].tolist() == wanted


def test_a_term_that_was_searched_for_follows_an_append_in_an_old_block_and_a_new_document(project):
    def found():
        return sorted(hit["excerpt"] for hit in ok(project.owner.search_brain(query="kiwi"))["hits"])

    project.put("Company/Old.md", "## Old\nA fig.\n## Gone\nOne kiwi.\n")
    with project.database() as conn:
        conn.execute("UPDATE search_indexes SET last_number = 5000 WHERE project_id = %s", [project.id])
    project.put("Company/Later.md", "A pear.")
    assert found() == ["One kiwi."]
    ok(project.owner.write("Company/Old.md", "Old", "And a kiwi.", "append"))
    add(project.owner, "new.txt", "Two kiwis.", into="Company")
    assert [text.split()[-2:] for text in found()] == [["a", "kiwi."], ["One", "kiwi."], ["Two", "kiwis."]]
    ok(project.owner.erase_note(file_name="Company/Old.md"))
    assert found() == ["Two kiwis."]


def test_readers_of_the_same_passages_share_a_scope_until_one_may_read_less(project):
    def scope_of(who):
        with project.database() as conn:
            reader = Reader(conn, callers.by_key(conn, who.key))
            with finding.snapshot(reader) as passages:
                return finding.Searcher(reader, passages, finding.Query("kiwi", "not embedded")).among

    first, second = project.agent(), project.agent()
    project.put("Company/Plan.md", "## Price\nKiwis cost $4.\n## Margin\nKiwis earn $1.\n")
    assert scope_of(first) is scope_of(second)
    project.grant(f"agent:{second.id}", "Company/Plan.md#Margin", "none")
    assert len(scope_of(first).numbers) == len(scope_of(second).numbers) + 1


def test_lanes_share_a_backlog_from_its_newest_end_and_leave_nothing_for_the_cursor(project):
    fill(project, project.owner, "Company/Bulk.md", 2, 50)
    with project.database() as conn:
        assert vectors.install(conn)
        waiting = [passage.number for passage in vectors.pending(conn, project.id, MODEL, 100)]
        lanes = [vectors.in_lane(conn, Lane(project.id, n, 3), 100) for n in range(3)]
        assert sorted(passage.number for lane in lanes for passage in lane) == sorted(waiting)
        newest = lanes[0][0]
        assert vectors.in_lane(conn, Lane(project.id, 0, 3, newest.seq, newest.number), 100) == lanes[0][1:]
        for lane in lanes:
            vectors.save(conn, project.id, MODEL, lane, [vector(passage.text) for passage in lane])
        assert vectors.in_lane(conn, Lane(project.id, 0, 1), 100) == []
        assert all(passage.embedded for passage in vectors.pending(conn, project.id, MODEL, 100))
