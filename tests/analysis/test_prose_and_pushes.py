"""A repository's own prose and commands reach agents."""

from tests.support.clients import ok
from tests.support.mirrors import ended
from tests.support.repositories import TECH, Repository

ORIGIN = "git@github.com:acme/shop.git"
RECORD = "# {}\n\nDate: 2020-02-0{}\n\n## Status\n\n{}\n\n## Decision\n\n{}\n"
FILES = {
    "README.md": "# Shop\n\nShop sells tea to offices.\n\n## Testing\n\n```sh\nmake check-all\n```\n",
    "docs/adr/0001-cron.md": RECORD.format("1. Cron", 1, "Superseded by [2](0002-queue.md)", "Jobs run from cron."),
    "docs/adr/0002-queue.md": RECORD.format("2. Queue", 2, "Accepted", "Jobs run on a queue."),
    "vendor/left-pad/README.md": "# Left pad\n\nIt sells tea too.\n",
}


def paths(agent, query):
    return {hit["path"]: hit for hit in ok(agent.search_brain(query=query))["hits"]}


def brief(agent):
    return ok(agent.get_context(prompt="", repo=ORIGIN))["context"]


def test_prose_and_commands_reach_the_brief_and_search_and_only_the_chosen_readers(project, brain, tmp_path):
    repository = Repository(tmp_path / "shop", FILES)
    repository.git("remote", "add", "origin", ORIGIN)
    project.person("ana", leads=["platform"])
    project.grant("person:owner", "Teams/platform", "write")
    agent = project.agent("engineering")
    said = brain.text("analyze", str(repository.folder), "--wait")
    assert "go into Company/Repositories/shop, where they are read by" in said and "3 here" in said

    folder = "Company/Repositories/shop"
    hits = paths(agent, "How do jobs run? From cron?")
    assert hits[f"{folder}/docs/adr/0001-cron.md"]["replaced_by"] == f"{folder}/docs/adr/0002-queue.md"
    assert set(paths(agent, "sells tea")) == {f"{folder}/README.md"}
    told = brief(agent)
    assert "Jobs run on a queue." in told and "make check-all" in told and "cron." not in told

    ok(project.owner.set_grant(subject=f"agent:{agent.id}", target=f"{TECH}#stack", level="none"))
    moved = ok(project.owner.connect_repository(name="shop", docs_into="Teams/platform/Shop"))
    assert "ana" in moved["docs"]["readers"] and agent.id not in moved["docs"]["readers"]
    assert ended(lambda: project.owner.get_source_files(source_id=moved["source_id"]))["files_here"] == 3
    ok(project.owner.disconnect_repository(name="shop"))
    assert "make check-all" not in brief(agent)
    assert moved["source_id"] not in [source["id"] for source in ok(project.owner.list_sources())["sources"]]


def test_connecting_gives_no_new_readers_to_prose_that_a_source_or_an_earlier_connection_has(project, tmp_path):
    owner = project.owner
    mirrored, earlier = (str(Repository(tmp_path / name, {"README.md": "Tea."}).folder) for name in ("a", "b"))
    ok(owner.add_source(address=mirrored, into="People/owner/A"))
    assert "source_id" not in ok(owner.connect_repository(url=mirrored))
    assert "source_id" not in ok(owner.connect_repository(url=earlier, use_model=False))
    assert "source_id" not in ok(owner.connect_repository(url=earlier, renew_secret=True))


def test_namesakes_get_their_owners_names_and_a_missing_path_is_refused(project, tmp_path):
    def connect(url):
        return project.owner.connect_repository(url=str(url), docs_into="")

    for owner in ("acme", "initech"):
        (tmp_path / owner).mkdir()
        Repository(tmp_path / owner / "shop", {})
    names = [ok(connect(tmp_path / owner / "shop"))["repository"] for owner in ("acme", "initech", "initech")]
    assert names == ["shop", "initech-shop", "initech-shop"]
    assert connect(tmp_path / "nowhere")["status"] == connect(tmp_path / "acme")["status"] == "NOT_FOUND"
    assert len(ok(project.owner.list_repositories())["repositories"]) == 2
