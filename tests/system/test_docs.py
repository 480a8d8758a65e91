"""The manual keeps up with the code."""

import re

from api.operation import OPERATIONS
from commonbrain.cli.command import COMMANDS
from commonbrain.settings import Settings
from scripts import reference
from tests.support.servers import ROOT


def test_the_reference_pages_are_current():
    for name, text in reference.pages().items():
        assert (reference.FOLDER / name).read_text() == text, "run scripts/reference"


def test_every_operation_command_and_setting_is_described():
    assert all(each.description for each in OPERATIONS.values()) and all(each.help for each in COMMANDS)
    assert all(field.description for field in Settings.model_fields.values())


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_every_link_between_pages_leads_to_a_file_and_a_heading():
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / (file or page.name)
            assert target.exists(), f"{page.name} links to {file}"
            assert not anchor or anchor in anchors_of(target), f"{page.name} links to {file}#{anchor}"
