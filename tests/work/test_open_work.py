"""Listing and closing tasks and blockers."""

from tests.support.clients import ok
from tests.support.visitors import visitor


def open_ids(caller, **more):
    return [item["id"] for item in ok(caller.list_open_work(**more))["items"]]


def blocker(agent, summary="Staging is down"):
    return f"blocker-{ok(agent.log_agent_activity(summary=summary, kind='blocker'))['log_id']}"


def test_close_task_closes_a_task_note_and_it_is_no_longer_due(project):
    agent = project.agent("ops")
    undated = ok(agent.capture_note(text="Tidy the wiki", kind="task"))["path"]
    path = ok(agent.capture_note(text="Renew it", title="Certificate", due="2999-01-01"))["path"]
    first, second = ok(agent.list_open_work())["items"]
    assert (first["id"], first["text"], first["by"], second["id"]) == (path, "Certificate: Renew it", agent.id, undated)
    assert "closed" not in ok(agent.close_task(summary="Half way", status="partial", task_ref=path))
    assert open_ids(agent, limit=1) == [path] and open_ids(agent, offset=1) == [undated]
    assert ok(agent.close_task(summary="Renewed for a year", status="completed", task_ref=path))["closed"] == path
    assert open_ids(agent) == [undated]
    note = agent.read(path)
    assert note["state"] == "done" and "due" not in note and "Renewed for a year" in note["content"]
    assert ok(agent.close_work(item=path))["changed"] is False
    assert "closed" not in ok(agent.close_task(summary="A ticket", status="completed", task_ref="#12"))


def test_a_teams_task_is_listed_and_closed_under_its_grants(project):
    lee, outsider = project.person("lee", leads=["web"]), project.agent("ops")
    agent, path = project.agent(person="lee", tools=["core"]), "Teams/web/Migrate.md"
    ok(lee.write_file(file_name=path, content="---\nkind: task\nrepo: acme/shop\n---\nMigrate the cart\n"))
    assert open_ids(agent, repo="git@github.com:acme/shop.git") == [path]
    assert open_ids(agent, repo="github.com/acme/blog") == open_ids(outsider) == []
    assert outsider.close_work(item=path)["status"] == "NOT_FOUND"
    assert agent.close_task(summary="Done", status="completed", task_ref="Teams/web/Typo.md")["status"] == "NOT_FOUND"
    proposed = agent.close_task(summary="Migrated", status="completed", task_ref=path)
    assert proposed["status"] == "PENDING_APPROVAL" and open_ids(lee) == [path]
    ok(lee.approve_proposal(proposal_id=proposed["proposal_id"]))
    assert open_ids(lee) == []


def test_a_repositorys_short_name_lists_its_tasks(project):
    agent = project.agent("ops")
    path = ok(agent.remember(text="Migrate the cart", kind="task", repo="git@github.com:acme/shop.git"))["path"]
    assert open_ids(agent, repo="acme/shop") == open_ids(agent, repo="shop") == [path]
    assert open_ids(agent, repo="hop") == []


def test_a_blocker_is_open_until_it_is_closed_and_again_if_that_is_undone(project):
    ops, sales = project.agent("ops"), project.agent("sales")
    item = blocker(ops)
    assert [(each["id"], each["text"]) for each in sales.list_open_work()["items"]] == [(item, "Staging is down")]
    assert sales.close_work(item=item)["status"] == "PENDING_APPROVAL"
    closed = ok(ops.close_task(summary="The disk was full", status="completed", task_ref=item))
    assert open_ids(sales) == []
    assert f"Closed {item} as done: The disk was full" in sales.read("AGENT_CHANGELOG.md", "ops")["content"]
    preview = ok(project.owner.preview_undo(log_id=closed["log_id"]))
    ok(project.owner.undo(log_id=closed["log_id"], expected_etag=preview["etag"]))
    assert open_ids(sales) == [item]
    ok(project.owner.close_work(item=item))
    # The same trouble again on the same day is a new blocker, not a duplicate.
    again = blocker(ops)
    assert open_ids(sales) == [again]


def test_a_hidden_blocker_leaks_through_neither_the_list_nor_a_refusal(project):
    item, sales = blocker(project.agent("ops")), project.agent("sales")
    project.grant("role:sales", "AGENT_CHANGELOG.md#ops", "none")
    assert open_ids(sales) == []
    hidden, missing = sales.close_work(item=item), sales.close_work(item="blocker-999999")
    assert (hidden["status"], hidden["error"]) == (missing["status"], missing["error"])


def test_a_person_closes_in_the_panel(project):
    item, browser = blocker(project.agent("ops"), "Staging is <b>down</b>"), visitor(project)
    ok(project.owner.capture_note(text="Renew the lease", due="2999-01-01"))
    page = browser.text("work")
    assert "Staging is &lt;b&gt;down" in page and "Renew the lease" in page
    assert browser.post("work", item=item, ending="done").status_code == 303
    assert "Staging" not in browser.text("work")


def test_a_person_lists_and_closes_with_the_command(project, brain):
    item = blocker(project.agent("ops"))
    assert "Staging is down" in brain.text("work")
    assert brain.text("close", item, "Restarted") == f"Closed {item}.\n"
    assert brain.text("work") == "Nothing is open.\n"


def test_a_remembered_task_is_open_once_though_it_was_shared_and_closes_by_either_path(project):
    lee = project.person("lee", leads=["web"])
    agent = project.agent(person="lee", tools=["core"])
    saved = ok(agent.remember(text="Migrate the cart to the new API", kind="task", share="Teams/web"))
    assert open_ids(agent) == [saved["path"]]
    ok(lee.approve_proposal(proposal_id=saved["proposal_id"]))
    [shared] = open_ids(agent)
    assert shared.startswith("Teams/web/")
    assert ok(lee.close_work(item=saved["path"]))["closed"] == shared
    assert open_ids(agent) == []


def test_a_blocker_that_a_note_has_replaced_is_not_open(project):
    ops = project.agent("ops")
    blocker(ops)
    [hit] = ok(ops.search_brain(query="staging"))["hits"]
    ok(ops.remember(text="Staging is back up", replaces=hit["source"], share="private"))
    assert open_ids(ops) == []


def test_a_search_for_what_is_still_open_gives_no_fixed_blocker_and_no_closed_task(project):
    ops = project.agent("ops")
    fixed = blocker(ops, "The payment port is still not open")
    blocker(ops, "Staging is down")
    done = ok(ops.capture_note(text="Open the new office", kind="task"))["path"]
    for item in fixed, done:
        ok(ops.close_task(summary="Seen to", status="completed", task_ref=item))
    [hit] = ok(ops.search_brain(query="What is still open?"))["hits"]
    assert "Staging is down" in hit["excerpt"]
