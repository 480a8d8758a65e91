"""Text that the review has found stale, or that a person has rejected, is never sent as plainly current."""

from tests.support.clients import ok
from tests.support.conversations import SHOP, Conversation, note
from tests.support.reviewing import PRICING, change, reviewed

GOTCHA = "Company/Checkout.md"
WARNING = f'likely out of date: "{PRICING}" has changed "$49" to "$59"'


def test_a_stale_value_is_marked_in_a_brief_and_corrected_once_for_those_who_read_the_new_one(project):
    project.put(PRICING, "## Plans\n\nThe Pro plan costs $49 per month.\n")
    project.put(GOTCHA, note("Tests use the real checkout. The Pro plan costs $49 per month there.", kind="gotcha"))
    agent, outsider = project.agent("engineering"), project.agent("marketing")
    project.grant("role:marketing", PRICING, "none")
    talk, outside = Conversation(agent), Conversation(outsider)
    before = outside.ask()
    assert "$49" in talk.ask() and "$49" in before
    change(project.owner)
    [item] = reviewed(project.owner)["stale"]

    told = talk.ask("thanks")
    assert "## Corrections" in told and WARNING in told and "real checkout" not in told
    again = talk.ask("thanks", missed=True)
    assert "## Corrections" in again and WARNING in again
    assert talk.ask("thanks") == ""
    fresh = Conversation(agent)
    assert fresh.ask().count(WARNING) == 1 and fresh.ask() == ""
    assert outside.ask() == "" and Conversation(outsider).ask() == before

    ok(project.owner.settle_review_item(item_id=item["id"], verdict="dismiss"))
    assert "out of date" not in Conversation(agent).ask()


def test_a_rejected_offer_is_quoted_to_its_author_with_who_rejected_it(project):
    project.person("ana")
    agent = project.agent("member", person="ana")
    offered = ok(agent.remember(text="Tabs, not spaces.", kind="convention", repo=SHOP, share="Company"))
    assert "rejected" not in Conversation(agent).ask()
    ok(project.owner.reject_proposal(proposal_id=offered["proposal_id"], reason="The formatter decides that."))
    assert "private: owner rejected the offer to share it\n  > Tabs, not spaces." in Conversation(agent).ask()
