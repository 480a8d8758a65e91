"""An answer is dated, current and whole, or says that there is none. Embeddings are off."""

import json
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from commonbrain.core.notes.rules import company_files
from commonbrain.search.store import index, upgrading
from tests.search.test_search import hits, paths, postings
from tests.support.clients import PULSE, Project, ok
from tests.support.commands import Shell
from tests.support.servers import eventually
from tests.support.visitors import visitor

TEN_NOTES = """Refunds are issued within 14 days of the return reaching our warehouse.
We use PostgreSQL 16 for the orders service. Backups run nightly.
The Pro plan costs $12,500 a year, with 20% off for charities.
Deploys to production are frozen on Fridays. Ask Priya for an exception.
Amara Okonkwo is the account manager for Globex. Their contract renews on 4 March 2027.
The staging server cannot send email: use Mailpit to see messages.
Set maxRetryCount to 3, or JIRA-4821 comes back.
The office is closed for repairs on 2027-04-03.
Use pnpm, never npm, in the shop repository.
New hires get a laptop and a budget for their home office.""".splitlines()


def excerpts(who, query, **more):
    return [hit["excerpt"] for hit in hits(who, query, **more)]


def test_a_brain_of_ten_notes_answers_in_any_spelling_or_says_no(project):
    project.put("Company/Notes.md", "".join(f"## {chr(65 + n) * 2}\n{text}\n" for n, text in enumerate(TEN_NOTES)))
    agent = project.agent()
    for query, n in {
        "How long do refunds take?": 0,
        "12500": 2,
        "12.5k": 2,
        "Okankwo": 4,
        "what is on 2027-03-04": 4,
        "max_retry_count": 6,
        "jira4821": 6,
        "JIRA-04821": 6,
        "lpatop": 9,
    }.items():
        answer = agent.search_brain(query=query)
        assert (answer["match"], [hit["excerpt"] for hit in answer["hits"]]) == ("strong", [TEN_NOTES[n]]), query
    assert agent.search_brain(query="Okankwo")["corrected"] == {"okankwo": "Okonkwo"}
    for query in "How long is parental leave?", "Which cloud provider hosts production?", "2027-05-06", "plane":
        answer = agent.search_brain(query=query)
        assert (answer["match"], answer["hits"]) == ("none", []), query
    assert agent.search_brain(query="Who is the account manager for Initech?")["match"] == "weak"


def test_the_handbook_gives_the_figure_that_was_asked_for_in_two_kilobytes(project, data):
    for file in (data / "handbook" / "Benefits and Perks").glob("*.md"):
        project.put(f"Company/{file.name}", file.read_text())
    agent = project.agent()
    for query, figure in (
        ("How much do I get for referring a friend?", "$5,000"),
        ("How long is parental leave?", "12 w"),
    ):
        answer = agent.search_brain(query=query, max_tokens=680)
        assert figure in answer["hits"][0]["excerpt"] and len(json.dumps(answer["hits"])) < 2200


def test_hits_stop_where_the_scores_fall_away(project):
    others = "".join(f"## Day {n}\nThe policy of day {n} is unchanged.\n" for n in range(12))
    project.put("Company/Policies.md", f"## Kiwis\nThe kiwi refund policy is 14 days.\n{others}")
    answer = project.agent().search_brain(query="kiwi refund policy")
    assert (len(answer["hits"]), answer["coverage"]["too_weak"]) == (1, 12)


def test_boilerplate_front_matter_placeholders_and_bare_headings_are_no_hits(project):
    front = "---\ntitle: Quokka handbook\nkind: gotcha\nauthor: wombat\n---\n"
    project.put("Company/A.md", f"{front}## Refund policy\n### Europe\nTwo weeks.\n## Launch\nTBD\n## Numbat\n")
    project.put("Company/B.md", "---\nkind: gotcha\n---\nMangoes bruise.\n")
    agent = project.agent()
    for query in "How the company looks and sounds", "gotcha", "wombat", "launch", "numbat", "nothing recorded yet":
        assert hits(agent, query) == [], query
    assert excerpts(agent, "mangoes") == ["Mangoes bruise."]
    assert excerpts(agent, "refund policy") == excerpts(agent, "quokka") == ["Two weeks."]


def test_a_hit_names_its_last_writer_and_approver_and_an_import_keeps_its_date(project):
    ana = project.person("ana")
    project.put("Company/Old.md", "---\ndate: 2019-05-01\n---\n## One\nKiwi one.\n## Two\nKiwi two.")
    proposed = ana.write("Company/Old.md", "Two", "Kiwi three.", mode="append")
    ok(project.owner.approve_proposal(proposal_id=proposed["proposal_id"]))
    # This only adds a blank line to the section before it.
    ok(project.owner.write("Company/Old.md", "Later", "Mango.", mode="create"))
    found = {hit["heading"]: hit for hit in hits(ana, "kiwi")}
    assert (found["One"]["updated"], found["One"]["by"]) == ("2019-05-01T00:00:00Z", "owner")
    assert (found["Two"]["by"], found["Two"]["approved_by"]) == ("ana", ["owner"])
    assert found["Two"]["updated"] > "2025"
    for zone in "America/Los_Angeles", "Pacific/Auckland":
        [hit] = hits(ana, "kiwi", since="1 May 2019", until="2019-05-01", timezone=zone)
        assert hit["heading"] == "One"
    assert [hit["heading"] for hit in hits(ana, "kiwi", until="2020")] == ["One"]
    assert [hit["heading"] for hit in hits(ana, "kiwi", since="7d")] == ["Two"]


def test_a_day_is_the_askers_day(project):
    project.put("Company/Call.md", "---\ndate: 2021-06-01T23:30:00Z\n---\nThe kiwi call.")
    owner, day = project.owner, {"query": "kiwi", "since": "2021-06-02", "until": "2021-06-02"}
    assert owner.search_brain(**day, timezone="UTC")["hits"] == []
    assert owner.search_brain(**day, timezone="Asia/Tokyo")["hits"]
    assert owner.rest("search_brain", headers={"Time-Zone": "+09:00"}, **day).json()["hits"]
    assert owner.search_brain(**day, timezone="Nowhere")["status"] == "INVALID"


def test_filters_apply_before_ranking(project):
    agent = project.agent("engineering")
    project.put("Company/Noise.md", "".join(f"## {n}\nKiwi kiwi {n}.\n" for n in range(300)))
    shop = ok(agent.remember(text="One kiwi in a long note.", kind="decision", repo="git@github.com:acme/shop.git"))
    blog = ok(agent.remember(text="The blog has a kiwi too.", kind="gotcha", repo="github.com/acme/blog"))
    ok(agent.log_agent_activity(summary="Chose a kiwi for the logo", kind="decision"))
    assert paths(agent, "kiwi", repo="https://github.com/Acme/shop") == [shop["path"]]
    assert sorted(paths(agent, "kiwi", kind="Decisions")) == [company_files.CHANGELOG, shop["path"]]
    assert sorted(paths(agent, "What did we decide in the past week?")) == [company_files.CHANGELOG, shop["path"]]
    assert paths(agent, "", kind="gotcha") == [blog["path"]]
    assert paths(agent, "kiwi", kind="gotcha", repo="acme/shop") == []
    tomorrow = (datetime.now(UTC) + timedelta(days=1)).isoformat()
    assert paths(agent, "kiwi", since=tomorrow) == []


def test_a_replacement_comes_first_even_if_it_shares_no_word_with_the_question(project):
    agent = project.agent()
    old = ok(agent.remember(text="Background jobs run on Celery.", kind="decision"))["path"]
    new = ok(agent.remember(text="Temporal has won: tasks got lost.", kind="decision", replaces=old))["path"]
    answer = agent.search_brain(query="What did we decide about background jobs?")
    assert [(hit["path"], hit.get("replaced_by")) for hit in answer["hits"]] == [(new, None), (old, new)]
    assert answer["match"] == "strong" and paths(agent, "background jobs", limit=1) == [new]
    assert agent.search_brain(query="background jobs", within=old)["match"] == "weak"


def test_a_replaced_line_outdates_only_the_answers_that_rest_on_it(project):
    front = "---\ntitle: A long title that pushes the text far down its section, past its own length\n---\n"
    project.put("Company/Rules.md", f"{front}- Parcels leave daily.\n- Refunds take 14 days.\n")
    owner = project.owner
    [hit] = hits(owner, "refunds")
    new = ok(owner.remember(text="Refunds take 30 days.", replaces=hit["source"], share="Company"))
    found = hits(owner, "How long do refunds take?")
    assert (found[0]["excerpt"], found[1]["replaced_by"]) == ("Refunds take 30 days.", found[0]["path"]), new
    answer = owner.search_brain(query="When do parcels leave?")
    assert (answer["match"], answer["hits"][0]["path"]) == ("strong", "Company/Rules.md")


def test_a_reversal_that_names_nothing_it_replaces_still_comes_first(project):
    agent = project.agent("engineering")
    project.put("Company/Jobs.md", "## Background jobs\nWe decided to run background jobs on Celery.\n")
    ok(agent.log_agent_activity(summary="Background jobs will use Celery", kind="decision"))
    ok(agent.capture_note(text="Celery needs a second worker."))
    ok(agent.log_agent_activity(summary="We are moving off Celery to Temporal", kind="decision"))
    answer = agent.search_brain(query="What did we decide about background jobs?")
    assert "Temporal" in answer["hits"][0]["excerpt"] and answer["match"] == "strong" and len(answer["hits"]) == 3


def test_a_stale_copy_is_marked_and_ranks_below_the_new_text(project):
    project.put("Company/Prices.md", "## Pro plan\nThe Pro plan costs $49 a month.\n")
    project.put("Company/Sales.md", "## Pro plan price\nQuote the Pro plan price: the Pro plan costs $49 a month.\n")
    ok(project.owner.write("Company/Prices.md", "Pro plan", "$59", old_text="$49"))
    agent = project.agent()
    eventually(lambda: any("stale" in hit for hit in hits(agent, "Pro plan price")))
    new, old = hits(agent, "Pro plan price")
    assert (new["path"], old["stale"]["path"], old["stale"]["new"]) == ("Company/Prices.md", "Company/Prices.md", "$59")


def test_what_changed_and_what_is_open_are_listings(project):
    agent = project.agent("engineering")
    project.put("Company/Old.md", "---\ndate: 2019-05-01\n---\nAn old import.")
    for price in "$1", "$2":
        ok(project.owner.write(PULSE, "Pricing Tiers", f"Kiwis cost {price}."))
    fixed = ok(agent.log_agent_activity(summary="The open port is blocked", kind="blocker"))
    ok(agent.log_agent_activity(summary="The licence expired", kind="blocker"))
    ok(agent.close_task(task_ref=f"blocker-{fixed['log_id']}", status="completed", summary="Mended"))
    ok(agent.remember(text="Renew the domain.", kind="task"))
    assert excerpts(agent, "What is still open?") == ["[blocker] The licence expired", "Renew the domain."]
    assert [hit.get("status") for hit in hits(agent, "port", kind="blocker")] == ["done"]
    answer = agent.search_brain(query="What changed last week?")
    listed = [hit["excerpt"] for hit in answer["hits"]]
    assert (listed[0], listed[-1], answer["match"]) == ("Renew the domain.", "Kiwis cost $2.", "strong")
    assert [change["edits"] for change in answer["changes"] if change["path"] == PULSE] == [2]


def test_hidden_text_changes_no_correction_mark_date_or_match(server):
    def answers(hidden):
        project = Project(server)
        agent, ana = project.agent("sales"), project.person("ana")
        front = "---\nkind: decision\nrepo: acme/shop\ndate: 2019-05-01\n---\n" * hidden
        project.put("Company/Plan.md", f"{front}## Open\nOkonkwo chose Celery for background jobs.\n")
        project.grant("role:sales", "Company/Plan.md", "none")
        project.grant("role:sales", "Company/Plan.md#Open", "read")
        if hidden:
            ok(ana.capture_note(text="Okankwo and Initech met Lindqvist."))
            ok(ana.remember(text="We are dropping Celery.", kind="decision", replaces="Company/Plan.md"))
        asked = [{"query": each} for each in ("Okankwo", "Lindquist", "Did Initech decide on background jobs?")]
        asked += [
            {"query": "jobs", **each} for each in ({"kind": "decision"}, {"repo": "acme/shop"}, {"until": "2020"})
        ]
        told = json.dumps([agent.search_brain(**each) | {"retrieval_id": "", "sync": ""} for each in asked])
        return re.sub(r's_\w+@\d+|20[2-9]\d-[^"]+', "", told)

    assert answers(True) == answers(False)


def test_an_index_of_an_earlier_release_is_brought_up_to_date_by_itself(project):
    project.put("Company/A.md", "---\nkind: gotcha\n---\nThe limit is 12,500.\n## Launch\nTBD\n")
    current = postings(project)
    with project.database() as conn, conn.transaction():
        old = [
            ("Company/A.md", 0, "---\nkind: gotcha\n---\nThe limit is 12,500."),
            (PULSE, 1, "What the company sells"),
        ]
        notes = {
            path: index.notes.at(conn, project.id, company_files.Path("Company", path.split("/")[-1]))
            for path, *_ in old
        }
        wanted = [
            index.Wanted(notes[path].id, notes[path].sections[n].id, 1, [index.Passage(0, text)])
            for path, n, text in old
        ]
        index.replace(conn, project.id, wanted)
        conn.execute("DELETE FROM postings WHERE project_id = %s AND term IN ('12500', 'launch')", [project.id])
        conn.execute("UPDATE search_indexes SET outdated_through = last_number WHERE project_id = %s", [project.id])
    project.put("Company/Wake.md", "")
    with project.database() as conn:
        eventually(lambda: not upgrading.outdated_through(conn, project.id), 60)
    assert project.owner.compare_projections()["differences"] == []
    assert postings(project) == current and excerpts(project.owner, "12500") == ["The limit is 12,500."]


def test_an_append_to_a_passage_that_an_earlier_release_counted_leaves_its_postings_right(project):
    project.put("Company/A.md", "- See JIRA-4821")
    with project.database() as conn, conn.transaction(force_rollback=True):
        given = [project.id]
        conn.execute("DELETE FROM postings WHERE project_id = %s AND term = 'jira4821'", given)
        conn.execute("UPDATE passages SET terms = replace(terms, 'jira4821', '') WHERE project_id = %s", given)
        conn.execute("UPDATE search_indexes SET outdated_through = last_number WHERE project_id = %s", given)
        note = index.notes.at(conn, project.id, company_files.Path("Company", "A.md"))
        longer = note.with_sections([replace(note.root, body=f"{note.root.body}- And JIRA-4821 again\n")])
        index.notes_changed(conn, project.id, [(99, index.Revision(note, longer))])
        query = "SELECT number FROM passages WHERE project_id = %s AND note_id = %s"
        [(number,)] = conn.execute(query, [project.id, note.id]).fetchall()
        entries = index.postings.of_terms(conn, project.id, ["jira4821"])["jira4821"]
        assert list(index.postings.ENTRY.iter_unpack(entries)) == [(number, 2)]


def test_the_command_and_the_panel_show_when_who_marks_and_a_plain_no(project, tmp_path):
    old = ok(project.owner.remember(text="Kiwis ship on Monday.", kind="decision"))["path"]
    new = ok(project.owner.remember(text="Kiwis <b>ship</b> on Friday.", kind="decision", replaces=old))["path"]
    shell, browser = Shell(project, tmp_path), visitor(project)
    printed = shell.text("search", "kiwis", "--kind", "decision", "--since", "yesterday")
    assert re.search(r"\d{4}-\d\d-\d\d \d\d:\d\d by owner", printed) and f"[Replaced by {new}]" in printed
    assert shell.text("search", "volcano").startswith("Nothing found.")
    page = browser.text("search", q="kiwis", kind="decision", since="7d")
    assert "Replaced by" in page and "<time" in page and "<b>ship" not in page
    assert "Nothing found" in browser.text("search", q="kiwis", until="2020")
    assert "since is a date" in browser.text("search", q="kiwis", since="soon")
