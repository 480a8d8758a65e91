"""The one access function: which grant wins, and what no grant can change."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from commonbrain.core.access.rules import reporting
from commonbrain.core.access.rules.policy import Level, Space
from commonbrain.core.notes.rules import paths
from commonbrain.core.notes.rules.note import Note
from tests.support.policies import COMPANY, HEADING, NOTE, SUBHEADING, TEAM, access, grant

PULSE = ("COMPANY_PULSE.md", "Company")
CHANGELOG = ("AGENT_CHANGELOG.md", "Company")


def level(name, chain, *rows, label="normal"):
    return access(name, *rows).level(chain, label).word


def test_with_no_grant_there_is_no_access():
    assert level("bo", NOTE) == "none"
    assert level("owner", ("n_x", "Teams/unknown")) == "none"


def test_the_narrowest_target_wins_and_covers_what_is_beneath_it():
    rows = [grant("everyone", NOTE, "read"), grant("everyone", HEADING, "none")]
    levels = [level("ana", chain, *rows) for chain in ((TEAM,), NOTE, HEADING, SUBHEADING)]
    assert levels == ["write", "read", "none", "none"]


@pytest.mark.parametrize(
    ("narrower", "wider"), [("person:ana", "team:core"), ("team:core", "role:sales"), ("role:sales", "everyone")]
)
@pytest.mark.parametrize(("wins", "loses"), [("none", "write"), ("write", "none")])
def test_on_one_target_the_narrowest_subject_wins(narrower, wider, wins, loses):
    assert level("ana", NOTE, grant(narrower, NOTE, wins), grant(wider, NOTE, loses)) == wins


def test_between_equal_subjects_the_lower_level_wins():
    both = replace(COMPANY.principals["bo"], roles=("sales", "ops"))
    assert level("bo", NOTE, both, grant("role:sales", NOTE, "write"), grant("role:ops", NOTE, "read")) == "read"


def test_a_persons_agent_writes_at_home_and_proposes_where_its_person_writes():
    assert [level("anas", (space,)) for space in ("People/ana", TEAM)] == ["write", "propose"]
    assert level("anas", NOTE, grant("agent:anas", NOTE, "write")) == "write"


@pytest.mark.parametrize(
    ("space", "as_person", "as_agent"),
    [
        ("Company", "write", "write"),
        (TEAM, "read", "read"),
        ("Clients/acme", "read", "none"),
        ("People/ana", "none", "none"),
        ("Agents/seller", "none", "none"),
    ],
)
def test_what_the_admin_role_reaches_with_no_grant(space, as_person, as_agent):
    assert (level("owner", (space,)), level("boss", (space,))) == (as_person, as_agent)


@pytest.mark.parametrize(
    ("label", "readers"),
    [("normal", ["ana", "local", "anas"]), ("confidential", ["ana", "local"]), ("restricted", ["ana"])],
)
def test_a_label_keeps_a_note_from_hosted_models_or_from_all_agents(label, readers):
    assert [name for name in ("ana", "local", "anas") if level(name, NOTE, label=label) != "none"] == readers


def test_a_removed_person_and_their_agents_reach_nothing():
    removed = replace(COMPANY.principals["ana"], removed=True)
    assert {level(name, ("People/ana",), removed) for name in ("ana", "anas")} == {"none"}


def test_nobody_writes_the_log_and_only_a_human_admin_writes_the_policy():
    log, policy = ("COMPANY_LOG.md", "Company"), ("ACCESS_PERMISSIONS.md", "Company")
    assert [level("owner", log), level("owner", policy), level("boss", policy)] == ["read", "write", "read"]


def test_in_a_second_person_space_nobody_has_more_than_propose():
    guarded = Space(TEAM, second_person=True)
    assert [level(name, NOTE, guarded) for name in ("lead", "ana", "bo")] == ["propose", "propose", "none"]


def test_a_hidden_heading_is_left_out_of_a_note_with_all_beneath_it():
    note = Note.new(paths.note(f"{TEAM}/Plan.md"), "## Open\n\n## Pay\n\n### Bonus\n", "lead")
    denial = grant("person:ana", note.chains[note.sections[2].id], "none")
    assert [section.title for section in access("ana", denial).view(note).headings] == ["Open"]
    assert access("bo").view(note) is None


@pytest.mark.parametrize(
    ("space", "deciders"), [("Company", ["owner"]), (TEAM, ["owner", "lead"]), ("People/ana", ["ana"])]
)
def test_only_people_decide_for_a_space(space, deciders):
    assert [name for name in COMPANY.principals if access(name).stewards(space)] == deciders


random_grants = st.lists(
    st.builds(
        grant,
        st.sampled_from(["everyone", "role:sales", "role:member", "team:core", "person:ana", "agent:anas"]),
        st.sampled_from([(TEAM,), NOTE, HEADING, SUBHEADING]),
        st.sampled_from([each.word for each in Level]),
    ),
    max_size=8,
)


@given(random_grants)
def test_no_grants_give_an_agent_more_than_its_person(rows):
    for chain in (TEAM,), NOTE, HEADING, SUBHEADING:
        assert access("anas", *rows).level(chain) <= access("ana", *rows).level(chain)


@pytest.mark.parametrize("rows", [[], [grant("person:bo", ("People/ana",), "read")]])
def test_the_spaces_to_look_in_are_those_that_can_be_read(rows):
    for name in COMPANY.principals:
        who = access(name, *rows)
        assert who.spaces == [space for space in COMPANY.spaces if who.reads((space,))], name


@pytest.mark.parametrize(
    ("name", "rows", "expected"),
    [
        ("seller", [], "write"),
        ("helper", [], "propose"),
        ("anas", [], "propose"),
        ("seller", [grant("role:sales", PULSE, "read")], "read"),
        ("seller", [grant("agent:seller", CHANGELOG, "read")], "read"),
        ("seller", [grant("role:sales", CHANGELOG, "none")], "none"),
        ("helper", [grant("role:member", reporting.department_chain("member"), "write")], "write"),
        ("seller", [Space("Company", second_person=True)], "propose"),
    ],
)
def test_who_may_log_activity(name, rows, expected):
    assert reporting.level(access(name, *rows)).word == expected
