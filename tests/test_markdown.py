"""Sections: how Markdown is cut into them, addressed and edited."""

import json
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brain.rules import diffs, editing, markdown, paths
from brain.rules.notes import Note
from brain.rules.refusal import Refusal
from brain.rules.view import View
from tests.clients import PULSE, ok

LINES = ["", "text", "more", "# A", "## A", "## B", "### B", "### C #", "===", "---", "```", "~~~", "````", "- item"]
LINES += ["    code", "> # quoted", "<div>", "<!--", "-->", "title: x", "  ## Indented", "#", "## 価格", "[a]: /b", " "]
documents = st.lists(st.sampled_from(LINES), max_size=12).map("\n".join)


def view_of(text, hidden=()):
    note = Note.new(paths.note("a.md"), text, "ana") if isinstance(text, str) else text
    return View(note, lambda section: section.title not in hidden)


def shape(blocks):
    return [(each.level, each.title, markdown.trim(each.body)) for each in blocks]


class TopHeadings(HTMLParser):
    def __init__(self):
        super().__init__()
        self.depth, self.levels = 0, []

    def handle_starttag(self, tag, _):
        self.depth += tag in ("li", "blockquote")
        if not self.depth and tag in ("h1", "h2", "h3", "h4", "h5", "h6"):
            self.levels.append(int(tag[1]))

    def handle_endtag(self, tag):
        self.depth -= tag in ("li", "blockquote")


def test_headings_agree_with_every_commonmark_example(data):
    examples = json.loads((data / "commonmark" / "examples.json").read_text())
    for example in examples:
        expected = TopHeadings()
        expected.feed(example["html"])
        assert [block.level for block in markdown.split(example["markdown"])[1:]] == expected.levels, example
    assert len(examples) > 600


@settings(max_examples=400)
@given(documents | st.text("#=-`~ \t\r\n\x0b\x85\u2028a>"))
def test_splitting_then_joining_gives_the_same_text(text):
    assert "".join(block.head + block.body for block in markdown.split(text)) == text


@settings(max_examples=300)
@given(documents)
def test_every_section_has_an_address_and_writing_it_back_changes_nothing(text):
    view = view_of(text)
    for section in view.headings:
        assert view.find(view.address(section)) == section
        assert editing.replace(view, section, view.content(section), "bob") == view.note


@settings(max_examples=1000)
@given(documents, documents, st.integers(0, 9), st.sampled_from(["replace", "append", "create", "delete"]))
def test_an_edit_is_refused_or_stays_inside_its_section(text, patch, number, mode):
    view = view_of(text + "\n\n## Last\n")
    section = [view.root, *view.headings][number % (len(view.headings) + 1)]
    try:
        if mode == "create":
            after = editing.create(view, f"{view.address(section)} > New" if section.level else "New", patch, "bob")[0]
        elif mode == "delete" and section.level:
            after = editing.delete(view, section)
        else:
            after = (editing.append if mode == "append" else editing.replace)(view, section, patch, "bob")
    except Refusal:
        return
    assert shape(markdown.split(after.text)) == shape(after.sections)
    for other in view.note.sections:
        if section.id not in view.note.chains[other.id]:
            assert shape([after.by_id[other.id]]) == shape([other])
            assert after.chains[other.id] == view.note.chains[other.id]


@settings(max_examples=500)
@given(documents, documents)
def test_a_whole_file_write_keeps_what_its_writer_cannot_see(text, new):
    view = view_of(f"{text}\n\n## Secret\n\nhidden\n\n## Last\n", hidden={"Secret"})
    try:
        after = editing.replace(view, view.root, new, "bob", complete=True)
    except Refusal:
        return
    assert shape(markdown.split(after.text)) == shape(after.sections)
    assert [s.own for s in after.sections if s.title == "Secret"] == [
        s.own for s in view.note.sections if s.title == "Secret"
    ]


@given(*[st.lists(st.sampled_from("abcde"), max_size=6).map("\n".join)] * 2)
def test_reverting_an_edit_restores_the_text(before, after):
    assert diffs.revert(before, after, after) == before


@pytest.mark.parametrize("text", ["~~~\n# build\n~~~\n", "````\n```\n# build\n```\n````\n", "<!--\n# build\n-->\n"])
def test_a_hash_inside_a_block_is_no_heading(text):
    assert [section.title for section in view_of(f"## A\n{text}").headings] == ["A"]


@pytest.fixture
def owner(project):
    return project.owner


def test_reading_a_section_and_writing_it_back_logs_nothing(project, owner):
    log_id = project.put("a", "## A\nx\n### B\ny")["log_id"]
    read = owner.read("a", "A")
    assert (read["content"], read["children"]) == ("x\n### B\ny", ["B"])
    assert "log_id" not in ok(owner.write("a", "A", read["content"], expected_etag=read["etag"]))
    assert (owner.read("a")["content"], owner.whoami()["latest_log_id"]) == ("## A\nx\n### B\ny", log_id)


def test_a_replace_keeps_the_children_that_it_leaves_out_and_drops_its_own_heading(project, owner):
    project.put("a", "## Plan\nold\n\n### Step\none\n")
    ok(owner.write("a", "Plan", "## Plan\nnew"))
    assert owner.read("a")["content"] == "## Plan\nnew\n\n### Step\none\n"


def test_a_near_miss_lists_candidates_and_makes_no_twin(project, owner):
    project.put("a", "## Intro\n## Risks #q3\nx\n")
    missed = owner.write("a", "Risks", "new")
    assert (missed["status"], missed["available"][0]) == ("NOT_FOUND", "Risks #q3")
    assert owner.read("a")["content"] == "## Intro\n## Risks #q3\nx\n"


@pytest.mark.parametrize(
    "patch", ["```python\nopen", "<!-- open", "x\n## Pricing Tiers\n- Free", "Pricing Tiers\n---\n- Free"]
)
@pytest.mark.parametrize("mode", ["replace", "append"])
def test_a_patch_cannot_reach_outside_its_section(project, patch, mode):
    marketing = project.agent("marketing")
    before = marketing.read(PULSE)["content"]
    assert marketing.write(PULSE, "Mission & Positioning", patch, mode)["status"] == "INVALID"
    assert marketing.read(PULSE)["content"] == before


def test_headings_of_one_name_are_told_apart_by_their_parents(project, owner):
    project.put("a", "## Services\n### Billing\none\n## Deployments\n### Billing\ntwo\n")
    for result in owner.read("a", "Billing"), owner.write("a", "Billing", "x"):
        assert (result["status"], result["candidates"]) == (
            "AMBIGUOUS",
            ["Services > Billing", "Deployments > Billing"],
        )
    ok(owner.write("a", "Deployments > Billing", "three"))
    assert [owner.read("a", f"{parent} > Billing")["content"] for parent in ("Services", "Deployments")] == [
        "one",
        "three",
    ]


def test_headings_in_any_script_are_separate_sections(project, owner):
    for heading in "採用", "価格", "🚀", "🎉":
        ok(owner.write("a", heading, f"about {heading}", "create"))
    assert [owner.read("a", each["slug"])["content"] for each in owner.read("a")["sections"]] == [
        f"about {heading}" for heading in ("採用", "価格", "🚀", "🎉")
    ]


@pytest.mark.parametrize("title", ["Re: budget", "2027-01-05"])
def test_front_matter_is_kept_as_written_whatever_saved_the_file(project, owner, title):
    text = f"---\ntitle: {title}\n---\n\n## A\nx\n"
    project.put("a", "\ufeff" + text.replace("\n", "\r\n"))
    ok(owner.write("a", "A", "y"))
    read = owner.read("a")
    assert (read["content"], len(read["sections"])) == (text.replace("x", "y"), 1)


def test_the_first_append_takes_the_place_of_the_placeholder(owner):
    assert owner.read(PULSE, "Pricing Tiers")["content"].startswith("- (no")
    ok(owner.write(PULSE, "Pricing Tiers", "- Pro", "append"))
    assert owner.read(PULSE, "Pricing Tiers")["content"] == "- Pro"


@pytest.mark.parametrize("day", ["## {}\n### Notes\n", "## {}\n### Team\n#### Notes\n", "## Day\n### Notes\n"])
def test_addressing_every_twin_looks_at_each_only_a_few_times(day, monkeypatch):
    view, looks, above = view_of("".join(map(day.format, range(300)))), [], View.above
    monkeypatch.setattr(View, "above", lambda self, section: looks.append(1) or above(self, section))
    assert [view.find(view.address(each)) for each in view.headings] == view.headings
    assert len(looks) < 10 * len(view.headings)


def test_block_quotes_that_would_take_quadratic_time_are_refused_with_the_cure():
    with pytest.raises(Refusal, match="blank line"):
        markdown.split("# Top\n" + "> # quoted\nreply\n" * 1000)
    for fine in "> # quoted\nreply\n\n", "> quoted\nreply\n":
        assert len(markdown.split("# Top\n" + fine * 1000)) == 2


@pytest.mark.parametrize("heading", ["# a\n", "a\n=\n"])
def test_a_new_note_with_a_flood_of_headings_is_refused_before_it_is_parsed(heading):
    with pytest.raises(Refusal, match="at most 5000 headings"):
        Note.new(paths.note("Company/a.md"), heading * 50_001, "intake")
