from datetime import UTC, datetime

import pytest

from commonbrain.analysis.rules import remotes
from commonbrain.core.notes.rules import about
from commonbrain.core.notes.rules.about import About
from commonbrain.core.rules import repos


@pytest.mark.parametrize(
    "origin",
    [
        "github.com/acme/shop",
        "git@github.com:acme/shop.git",
        "github.com:acme/shop",
        "git@github.com-work:acme/shop.git",
        "github-work:acme/shop.git",
        "ssh://git@github-work/acme/shop.git",
        "https://GitHub.com/Acme/Shop.git/",
        "https://ana:p@ss/w0rd@github.com/acme/shop",
        "ssh://git@ssh.github.com:443/acme/shop.git",
        "git+https://www.github.com/acme/shop#main",
        "https://github.com/acme/shop/tree/main/docs",
    ],
)
def test_every_spelling_of_an_origin_is_one_repository(origin):
    assert repos.normalised(origin) == "github.com/acme/shop"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("git@ssh.dev.azure.com:v3/acme/web/shop", "https://acme@dev.azure.com/acme/web/_git/shop"),
        ("ssh://git@git.acme.test:7999/web/shop.git", "https://git.acme.test/scm/web/shop.git"),
        ("git@gitlab.com:acme/web/shop.git", "https://gitlab.com/acme/web/shop/-/tree/main"),
        ("file:///srv/git/shop.git", "/srv/git/shop/.git"),
    ],
)
def test_other_forges_have_one_form_too(one, other):
    assert repos.normalised(one) == repos.normalised(other) == repos.normalised(repos.normalised(one))


def test_a_checkout_behind_an_ssh_alias_has_its_forges_address():
    assert remotes.address("git@github-work:acme/shop.git") == "https://github.com/acme/shop.git"


def test_a_short_name_fits_its_repository_and_no_other():
    assert repos.same("acme/shop", "git@github.com:acme/shop.git")
    assert not repos.same("github.com/other/shop", "github.com/acme/shop")
    assert repos.same("github-tools/shop", "git@github.com:github-tools/shop.git")
    assert not repos.same("hop", "github.com/acme/shop")
    assert not repos.same("", "github.com/acme/shop")


def test_front_matter_says_what_a_note_is_about_even_beside_a_line_that_is_not_yaml():
    text = (
        "---\ntitle: a: b: [\nType: Decision # why\nrepo: 'git@github.com:acme/shop.git'\n"
        'date: 2021-03-04T10:00:00+02:00\nsource: "https://wiki.test/a#b"\nstatus: Superseded by 7\n---\nText\n'
    )
    date = datetime(2021, 3, 4, 8, tzinfo=UTC)
    assert about.of_text(text) == About("decision", "github.com/acme/shop", date, "https://wiki.test/a#b", "superseded")


@pytest.mark.parametrize(
    "text", ["kind: decision\n", '---\ndate: soon\nkind: [a]\nsource: "\\u0000"\n---\n', "## Status\n\nRejected\n"]
)
def test_other_text_says_nothing(text):
    assert about.of_text(text) == About()


@pytest.mark.parametrize(
    "top",
    [
        "Date: 2020-01-02\n\n## Status\n\nAccepted\n\nSuperseded by [7](0007.md)\n",
        "* Status: superseded by [7](0007.md)\n* Date: 2020-01-02\n",
        "**Status:** ~~Accepted~~ Superseded\n\n**Date**: 2020-01-02\n",
    ],
)
def test_a_decision_record_needs_no_front_matter(top):
    said = about.of_text(f"# 3. Use MySQL\n\n{top}\n## Decision\n\nWe use MySQL.\n")
    assert said == About(kind="decision", date=datetime(2020, 1, 2, tzinfo=UTC), status="superseded")


def test_written_front_matter_reads_back_and_keeps_other_keys():
    text = about.with_front_matter(
        "---\nkind:\n  - a\ntags: [x]\n---\nText\n", {"kind": "gotcha", "source": 'a "b": #c'}
    )
    assert about.of_text(text) == About(kind="gotcha", source='a "b": #c')
    assert text.endswith("tags: [x]\n---\nText\n")
    assert "- a" not in text
