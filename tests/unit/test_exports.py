"""Slack, Notion and Confluence exports become notes that read as their pages and threads did."""

import json
from datetime import UTC, datetime

import pytest

from commonbrain.mirrors.rules.files import Choices, File, Unreachable
from commonbrain.mirrors.rules.layouts import layout
from tests.support.exports import MONDAY, TUESDAY, A, B, C, said, slack_export
from tests.support.texts import SECRET


def entries(files, *only):
    return layout([File(name, text, text.encode) for name, text in files.items()], Choices(only))


def texts(files, *only):
    return {each.path: each.read().decode() for each in entries(files, *only) if not (each.skipped or each.problem)}


def test_a_slack_thread_is_whole_across_days_and_dated_by_its_last_reply():
    monday = [
        said(MONDAY, "<@U2> see <#C1> &amp; <https://a.example|this>, ~40~ 55", thread_ts=MONDAY),
        said("1704100000.000001", "<@U2> has joined", subtype="channel_join"),
        said("1704100001.000001", "Build passed", user="B1", bot_id="B1"),
        said("1704100002.000001", "Taken back", subtype="message_deleted"),
        said("1704100003.000001", f"# Key\n{SECRET}", files=[{"name": "a.pdf", "url_private": "https://f?t=x"}]),
    ]
    notes = texts(slack_export({"2024-01-01": monday, "2024-01-02": [said(TUESDAY, "Yes", "U2", thread_ts=MONDAY)]}))
    day, thread = notes.pop("general/2024-01-01.md"), notes.pop("general/2024-01-01-thread-090000-000100.md")
    assert not notes
    assert thread.startswith("---\ndate: 2024-01-02\n") and day.startswith("---\ndate: 2024-01-01\n")
    assert thread.endswith(
        "**Ana** (2024-01-01 09:00 UTC):\n> @Bo see #general & [this](https://a.example), ~~40~~ 55\n\n"
        "**Bo** (2024-01-02 09:00 UTC):\n> Yes\n"
    )
    assert "(2024-01-01-thread-090000-000100.md)" in day and "> # Key\n" in day and "(File: a.pdf)" in day
    assert "[redacted]" in day
    assert not any(word in day for word in (SECRET, "joined", "Build", "Taken", "t=x"))


@pytest.mark.parametrize("root", ["", "old/slack/"])
def test_what_slack_does_not_list_as_public_stays_out_unless_it_is_named(root):
    files = slack_export({"2024-01-01": [said(MONDAY, "Hello")]})
    files["groups.json"] = json.dumps([{"id": "G1", "name": "board"}])
    files |= {f"{name}/2024-01-01.json": json.dumps([said(MONDAY, "Hush")]) for name in ("board", "D1", "mpdm-a--b-1")}
    files["board/attachments/pay.csv"] = "Hush"
    files = {root + name: text for name, text in files.items()}
    assert list(texts(files)) == list(texts(files, "*", f"{root}b*")) == [f"{root}general/2024-01-01.md"]
    assert sum("Private channels" in each.skipped for each in entries(files)) == 3
    assert [path for path, text in texts(files, f"{root}board").items() if "Hush" in text] == [
        f"{root}board/2024-01-01.md"
    ]
    with pytest.raises(Unreachable):
        entries(files | {f"{root}groups.json": "[{"})


def test_a_damaged_slack_day_is_reported_and_costs_no_other():
    files = slack_export({"2024-01-01": [said(MONDAY, "Hello")]}) | {"general/2024-01-02.json": "[{"}
    assert [each.name for each in entries(files) if each.problem] == ["general/2024-01-02.json"]
    assert list(texts(files)) == ["general/2024-01-01.md"]


@pytest.mark.parametrize("folder", [f"Wiki {A}", "Wiki", "Wiki aaaa-aaaa"])
def test_notion_names_lose_their_ids_and_links_follow(folder):
    inside = folder.replace(" ", "%20")
    notes = texts(
        {
            f"Wiki {A}.md": f"[a]({inside}/1)%20Plan%20{C}.md) ![]({inside}/a%20(1).png) [t](Tasks%20{B}.csv)",
            f"{folder}/1) Plan {B}.md": f"[up](https://www.notion.so/Wiki-{A}?pvs=21) [out](Gone%20{'d' * 32}.md)",
            f"{folder}/1) Plan {C}.md": "Twin",
            f"{folder}/a (1).png": "",
            f"Tasks {B}.csv": "Name\n",
            f"Tasks {B}_all.csv": f"Name,Page\nShip,Wiki (Wiki%20{A}.md)\n",
            "other.txt": "",
        }
    )
    assert notes == {
        "Wiki.md": "[a](Wiki/1%29%20Plan%20%282%29.md) ![](Wiki/a%20%281%29.png) [t](Tasks.csv)",
        "Wiki/1) Plan.md": f"[up](../Wiki.md) [out](https://www.notion.so/{'d' * 32})",
        "Wiki/1) Plan (2).md": "Twin",
        "Wiki/a (1).png": "",
        "Tasks.csv": "Name,Page\nShip,Wiki\n",
        "other.txt": "",
    }


def test_a_notion_page_in_html_keeps_its_tasks_marks_and_merged_cells():
    body = (
        '<head><title>x</title></head><h1>Plan</h1><ul><li><div class="checkbox checkbox-on"></div>Ship</li></ul>'
        f'<p><del>40</del> 10<sup>6</sup> &lt;dir&gt;<em> </em><a href="Next%20{B}.html">on</a></p>'
        '<table><tr><th colspan="2">A</th></tr><tr><td rowspan="2">b|c</td><td>1</td></tr><tr><td>2</td></tr></table>'
    )
    assert texts({f"Plan {A}.html": body, f"Next {B}.html": ""})["Plan.md"] == (
        "# Plan\n\n- [x] Ship\n\n~~40~~ 10<sup>6</sup> \\<dir> [on](Next.md)\n\n"
        "| A | A |\n| --- | --- |\n| b\\|c | 1 |\n| b\\|c | 2 |\n"
    )


def confluence_page(title, body, *ancestors):
    crumbs = "".join(f'<li><a href="{name}">Ops</a></li>' for name in ("index.html", *ancestors))
    return (
        f'<ol id="breadcrumbs">{crumbs}</ol><span id="title-text"> Ops : {title} </span><div id="content">'
        f'<div class="page-metadata">Created by Ana, last modified on Mar 23, 2021</div>{body}</div>'
        '<div id="footer">Generated on Jan 26, 2023</div>'
    )


def test_a_confluence_space_keeps_its_tree_links_dates_and_the_names_of_attachments():
    attached = '<div class="greybox"><a href="attachments/2/9.csv">rates.csv</a></div>'
    files = {
        "OPS/index.html": '<div class="aui-page-panel"><h1 id="title-heading"></h1><h2 class="pageSectionTitle">',
        "OPS/Home_1.html": confluence_page("Home", '<a href="2.html#top">down</a>'),
        "OPS/2.html": confluence_page(
            "In/out", f'<a href="/wiki/spaces/OPS/pages/1/Home">up</a>{attached}', "Home_1.html"
        ),
        "OPS/attachments/2/9.csv": "a,b",
        "OPS/styles/site.css": "",
    }
    notes = texts(files)
    assert set(notes) == {"OPS/Home.md", "OPS/Home/In-out.md", "OPS/Home/In-out/rates.csv"}
    page = notes["OPS/Home/In-out.md"]
    assert page.startswith("# In/out\n") and "[up](../Home.md)" in page and "(In-out/rates.csv)" in page
    assert "[down](Home/In-out.md)" in notes["OPS/Home.md"] and "Generated" not in page
    assert {f"{each.date:%F}" for each in entries(files) if each.path.endswith(".md")} == {"2021-03-23"}


def test_only_the_current_version_of_a_confluence_attachment_comes_and_every_link_leads_to_it():
    listed = "".join(f'<a href="attachments/1/{number}.csv">rates.csv</a>' for number in (100, 99))
    links = '<a href=" /wiki/download/attachments/1/rates.csv?api=v2">get</a> <a href="/wiki/display/~ana">Ana</a>'
    notes = texts(
        {
            "index.html": '<div class="aui-page-panel"><h1 id="title-heading"></h1><h2 class="pageSectionTitle">',
            "Home_1.html": confluence_page("Home", f'{links}<div class="greybox">{listed}</div>'),
            "attachments/1/100.csv": "Pro,49",
            "attachments/1/99.csv": "Pro,59",
        }
    )
    assert set(notes) == {"Home.md", "Home/rates.csv"} and notes["Home/rates.csv"] == "Pro,59"
    assert "[get](Home/rates.csv) Ana" in notes["Home.md"] and "attachments/" not in notes["Home.md"]


def test_what_a_confluence_page_strikes_out_or_hides_by_a_style_is_not_read_as_current():
    body = '<p><span style="text-decoration: line-through;">$40</span> $55<span style="display:none">numbat</span></p>'
    index = '<div class="aui-page-panel"><h1 id="title-heading"></h1><h2 class="pageSectionTitle">'
    assert texts({"index.html": index, "Home_1.html": confluence_page("Home", body)})["Home.md"].endswith(
        "~~$40~~ $55\n"
    )


def test_confluences_xml_export_is_refused_with_the_way_that_works():
    [refused] = entries({"entities.xml": "<a/>", "exportDescriptor.properties": "", "attachments/1/2/1": ""})
    assert "HTML" in refused.problem


@pytest.mark.parametrize("old, new", [("Alpha", "Beta"), ("Beta", "Alpha")])
def test_an_export_unpacked_over_an_older_one_gives_a_renamed_pages_newer_text(old, new):
    index = '<div class="aui-page-panel"><h1 id="title-heading"></h1><h2 class="pageSectionTitle">'
    confluence = {
        "index.html": f'{index}<a href="{new}_1.html">{new}</a>',
        f"{old}_1.html": confluence_page(old, "Pro costs 49"),
        f"{new}_1.html": confluence_page(new, "Pro costs 59"),
    }
    notion = [
        File(f"{old} {A}.md", "1", lambda: b"Pro costs 49", datetime(2024, 1, 1, tzinfo=UTC)),
        File(f"{new} {A}.md", "2", lambda: b"Pro costs 59", datetime(2024, 2, 1, tzinfo=UTC)),
    ]
    for found in entries(confluence), layout(notion, Choices(())):
        [note] = [each for each in found if not each.skipped]
        assert note.path == f"{new}.md" and b"59" in note.read()
