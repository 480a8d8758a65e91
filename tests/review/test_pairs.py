"""Conflicts and near-duplicates join the same list, and are settled in one step."""

import asyncio
import json

from temporalio.client import Client

from commonbrain.core.rules.jobs import BACKGROUND_QUEUE, Job
from commonbrain.review.store.pairs import alike
from tests.support.clients import ok
from tests.support.model_server import ModelServer, Reply, choose
from tests.support.reviewing import approved, reviewed

POLICY = "We refund any order within the trial, in full, to the card that paid for it, and ask for no {}.\n"


def pairs(caller, kind):
    return [{item["path"], item["other"]["path"]} for item in reviewed(caller)[kind]]


def test_a_near_duplicate_is_listed_for_readers_of_both_and_keeping_one_trashes_the_other(project):
    owner, ana, bo = project.owner, project.person("ana"), project.person("bo")
    project.put("Company/Refunds.md", POLICY.format("reason"))
    project.put("Company/Money back.md", "# Money back\n\n" + POLICY.format("receipt"))
    project.put("Company/Travel.md", "Book every trip through the agency, and keep the receipt for the card.\n")
    ok(ana.write_file(file_name="People/ana/Mine.md", content=POLICY.format("reason")))
    assert pairs(ana, "duplicates") == [{"Company/Refunds.md", "Company/Money back.md"}]
    assert reviewed(bo)["duplicates"][0]["identical"] is False
    project.grant("person:bo", "Company/Money back.md#Money back", "none")
    assert pairs(bo, "duplicates") == []

    [item] = reviewed(owner)["duplicates"]
    ok(owner.settle_review_item(item_id=item["id"], verdict="keep"))
    assert owner.read(item["other"]["path"])["status"] == "NOT_FOUND" and ok(owner.read(item["path"]))
    assert pairs(owner, "duplicates") == [] and owner.count_review()["yours_to_settle"] == 0


def test_a_twin_is_found_among_thousands_of_notes_from_one_template(project):
    template, sketch = [1, 2, 3], [1, 2, 3, 4, 5, 6, 7, 8]
    query = """INSERT INTO sketch_hashes SELECT %(project)s, 'note' || n, unnest(%(sketch)s), n, %(sketch)s
               FROM generate_series(%(first)s::int, %(last)s::int) n"""
    with project.database() as conn, conn.transaction(force_rollback=True):
        conn.execute(query, {"project": project.id, "sketch": template, "first": 1, "last": 5100})
        conn.execute(query, {"project": project.id, "sketch": sketch, "first": 5101, "last": 5102})
        assert alike(conn, project.id, "note5102", sketch)[:2] == ["note5101", "note1"]


def test_facts_that_disagree_and_declared_contradictions_are_conflicts(project):
    owner = project.owner
    project.put("Company/A.md", "Refunds are instant.\n")
    project.put("Company/B.md", "Refunds wait for finance.\n")
    first, second = (
        approved(project, owner.propose_fact(statement=f"The refund limit is {limit}.", evidence=["Company/A.md"]))[
            "path"
        ]
        for limit in ("$100", "$200")
    )
    approved(
        project,
        owner.propose_link(from_path="Company/A.md", to_path="Company/B.md", kind="contradicts", reason="Speed"),
    )
    assert pairs(owner, "conflicts") == [{"Company/A.md", "Company/B.md"}, {first, second}]
    [link] = owner.get_links(path="Company/B.md")["links"]
    ok(owner.remove_link(link_id=link["link_id"]))
    [item] = reviewed(owner)["conflicts"]
    ok(owner.settle_review_item(item_id=item["id"], verdict="keep"))
    assert owner.get_fact(path=item["other"]["path"])["state"] == "retracted" and pairs(owner, "conflicts") == []


async def judge(project):
    temporal, job = await Client.connect(project.server.temporal_address), Job("Judging", project.id, project.id)
    await temporal.execute_workflow("Judging", job, id=job.workflow_id, task_queue=BACKGROUND_QUEUE)


def test_a_model_judges_close_pairs_that_it_may_see_and_must_quote_both(project):
    owner = project.owner
    allowed, banned = "Contractors may use personal laptops.", "Contractors never use personal laptops."
    project.put("Company/Laptops.md", f"{allowed}\n")
    project.put("Company/Security.md", f"{banned} Lock screens.\n")
    project.put("Company/Dogs.md", "Dogs are welcome in the Berlin office kitchen.\n")
    project.put("Company/Pets.md", "Dogs stay out of the Berlin office kitchen.\n")
    secret = "Contractors smuggle personal laptops."
    ok(owner.capture_note(text=secret, path="Company/Audit.md", sensitivity="confidential"))

    def respond(call):
        texts = [passage["text"] for passage in json.loads(call.material).values()]
        quotes = [text.partition(" Lock")[0] if "laptops" in text else f"Not so: {text}" for text in texts]
        return Reply({"conflict": True, "first_quote": quotes[0], "second_quote": quotes[1], "reason": "Opposites."})

    with ModelServer() as model:
        choose(project, model, "openai")
        model.respond = respond
        for _ in range(2):
            asyncio.run(judge(project))
        assert len(model.calls) == 2 and not any("smuggle" in call.material for call in model.calls)
    [item] = reviewed(owner)["conflicts"]
    assert (item["found_by"], item["excerpt"], item["other"]["excerpt"]) == ("model", banned, allowed)
    assert banned in owner.read("Company/Security.md")["content"]
    ok(owner.settle_review_item(item_id=item["id"], verdict="keep_other"))
    assert owner.read("Company/Security.md")["content"] == "Lock screens.\n" and pairs(owner, "conflicts") == []
