"""How Markdown is cut into sections, and how an edit stays inside one."""

import json
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from commonbrain.core.notes.rules import editing, markdown, paths
from commonbrain.core.notes.rules.note import Note
from commonbrain.core.notes.rules.revising import Revision
from commonbrain.core.notes.rules.visible_note import VisibleNote
from commonbrain.core.rules import diffs
from commonbrain.core.rules.refusal import Refusal

LINES = ["", "text", "more", "# A", "## A", "## B", "### B", "### C #", "===", "---", "```", "~~~", "````", "- item"]
LINES += ["    code", "> # quoted", "<div>", "<!--", "-->", "title: x", "  ## Indented", "#", "## 価格", "[a]: /b", " "]
documents = st.lists(st.sampled_from(LINES), max_size=12).map("\n".join)


def view_of(text, hidden=()):
    note = Note.new(paths.note("a.md"), text, "ana") if isinstance(text, str) else text
    return VisibleNote(note, lambda section: section.title not in hidden)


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


@pytest.mark.parametrize("day", ["## {}\n### Notes\n", "## {}\n### Team\n#### Notes\n", "## Day\n### Notes\n"])
def test_addressing_every_twin_looks_at_each_only_a_few_times(day, monkeypatch):
    view, looks, above = view_of("".join(map(day.format, range(300)))), [], VisibleNote.above
    monkeypatch.setattr(VisibleNote, "above", lambda self, section: looks.append(1) or above(self, section))
    assert [view.find(view.address(each)) for each in view.headings] == view.headings
    assert len(looks) < 10 * len(view.headings)


def test_block_quotes_may_follow_each_other_with_no_blank_line():
    for quote in "> # quoted\nreply\n", "> # quoted\nreply\n\n", "> quoted\nreply\n":
        assert len(markdown.split("# Top\n" + quote * 1000)) == 2


@pytest.mark.parametrize("heading", ["# a\n", "a\n=\n"])
def test_a_new_note_with_a_flood_of_headings_is_refused_before_it_is_parsed(heading):
    with pytest.raises(Refusal, match="at most 5000 headings"):
        Note.new(paths.note("Company/a.md"), heading * 50_001, "intake")


@pytest.mark.parametrize("line", ["Pro is $49", "Pro is $49 ", "Pro is $49\t", "Pro is $49\r"])
def test_appending_to_anothers_line_does_not_make_it_ones_own_to_overwrite(line):
    view = view_of(f"## Price\n\n{line}\n")
    view = view_of(editing.append(view, view.find("Price"), "Team is $99", "bot"))
    overwritten = editing.replace(view, view.find("Price"), "Free", "bot")
    assert Revision(view.note, overwritten).unseen("bot")
