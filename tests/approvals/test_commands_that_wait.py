"""A command whose change has to wait for someone, or cannot be read, says so in one line."""

from tests.support.clients import ok
from tests.support.commands import Shell

SPACE = "Teams/core"


def test_a_change_of_access_that_needs_a_second_person_is_reported_as_proposed(project, tmp_path):
    lead = project.person("lead", leads=["core"])
    project.person("bo")
    ok(lead.set_space(space=SPACE, second_person=True))
    brain = Shell(project, tmp_path, lead.key)
    assert brain.text("grant", "person:bo", SPACE, "read").startswith("Proposed as pr_")
    assert brain.text("space", "set", SPACE, "--second-person", "no").startswith("Proposed as pr_")


def test_an_argument_that_the_command_itself_refuses_fails_in_one_line(brain):
    assert "such as Engineering = eng" in brain.fails("sso", "set", "--group", "Engineering")
