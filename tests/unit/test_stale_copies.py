"""Which edits change a value, and which other texts then give the old one for the same thing."""

from dataclasses import replace

import pytest

from commonbrain.core.notes.rules import paths, terms
from commonbrain.core.notes.rules.note import Note
from commonbrain.review.rules import amounts, copies, edits, scope, sentences, swaps, values


def read(text):
    note = Note.new(paths.note("Company/Page.md"), text + "\n", "ana")
    return [sentence for section in note.sections for sentence in sentences.of_section(section)]


def mended(before, after, other, brain=()):
    """The other text with each stale copy mended, or None if it has none. `brain` holds the rest of the notes."""
    text = other
    for made in edits.changed_values(read(before), read(after)):
        change = swaps.weighed(made, lambda value: sum(swaps.is_given(value, note) for note in [other, *brain]))
        found = copies.find(change, read(other))
        for _, old, new in copies.mended(change, found):
            text = text.replace(old, new)
        if found:
            # The index must lead to it too.
            assert any(each <= terms.terms_in(other) for each in values.index_terms(change.old))
    return text if text != other else None


PRO = "The Pro plan costs {} per month."


@pytest.mark.parametrize(
    ("sentence", "old", "new", "other", "written", "fixed"),
    [
        (PRO, "$49", "$59", "Quote {} for Pro.", "$49", "$59"),
        (PRO, "$49", "$59", "Our Pro tier is {}/mo, billed by card.", "$49.00", "$59"),
        (PRO, "$49", "$59", "Pro is {} a month.", "49 dollars", "$59"),
        (PRO, "$49", "$59", "Tell customers that the Pro plan is {}.", "USD 49", "$59"),
        (PRO, "$49", "$59", "| Plan | Price |\n|---|---|\n| Team | $49 |\n| Pro | {} |", "$49", "$59"),
        (PRO, "$49", "$59", "## Pro\n\n{} a month.", "$49", "$59"),
        (PRO, "$49", "$59", "Pro is {}, and the keyboard is $49.", "$49", "$59"),
        ("- Pro: {}/month", "$49", "$59", "When a lead asks about cost, say Pro is {} per month.", "$49", "$59"),
        ("## Pro\n\n{}/month", "$49", "$59", "The Pro plan is {} a month.", "$49", "$59"),
        ("The referral bonus is {}.", "$5,000", "$6,000", "Refer a friend and get a {} bonus.", "$5k", "$6,000"),
        ("The travel budget is {}.", "€12,500", "€15,000", "We have {} for travel.", "12500 EUR", "€15,000"),
        ("Parental leave is {}.", "12 weeks", "16 weeks", "You get {} of parental leave.", "twelve weeks", "16 weeks"),
        ("Refunds take {}.", "14 days", "30 days", "A refund arrives within {}.", "two weeks", "30 days"),
        ("The trial lasts {}.", "14 days", "30 days", "Offer the {} free trial.", "14-day", "30-day"),
        ("The discount for schools is {}.", "20%", "25%", "Schools get {} off.", "20 percent", "25%"),
        ("The API allows {} requests a minute.", "100", "250", "Keep API calls under {} requests.", "100", "250"),
        ("Postgres listens on port {}.", "5432", "6432", "Connect to Postgres on {}.", "5432", "6432"),
        ("We deploy on Python {}.", "3.11", "3.12", "Install Python {} first.", "3.11", "3.12"),
        ("The launch is on {}.", "2027-03-04", "2027-04-01", "We launch on {}.", "March 4th, 2027", "2027-04-01"),
        ("The audit is on {}.", "4 March", "9 March", "Be ready for the audit by {}.", "2027-03-04", "9 March"),
        ("Standup is at {}.", "9:30am", "10am", "Join standup at {} daily.", "09:30", "10am"),
        ("Demos are on {}.", "Tuesday", "Thursday", "Come to the demos on {}.", "Tuesday", "Thursday"),
        ("See {}.", "https://a.io/x/", "https://b.io/y", "[Guide]({})", "http://www.a.io/x", "https://b.io/y"),
        ("Write to {}.", "help@acme.com", "care@acme.com", "Stuck? <{}>", "Help@acme.com", "care@acme.com"),
        ("Ask in {}.", "#it-help", "#helpdesk", "Laptop broken? Post in {}.", "#it-help", "#helpdesk"),
        ("Call {}.", "(415) 555-0134", "(415) 555-0199", "Phone: {}", "415.555.0134", "(415) 555-0199"),
        ("We are at {}.", "12 Main Street", "9 Dock Road", "Ship it to {}, Leeds.", "12 Main St", "9 Dock Road"),
        ("{} owns billing.", "Ana", "Bo", "For billing questions, ask {}.", "Ana", "Bo"),
        ("Our CRM is {}.", "Salesforce", "HubSpot", "Log each call in the CRM, {}.", "Salesforce", "HubSpot"),
        ("The security lead is {}.", "Ana Ruiz", "Bo Chen", "Security issues go to {}.", "Ana Ruiz", "Bo Chen"),
        ("```\nMAX_UPLOAD={}\n```", "25", "50", "Set `MAX_UPLOAD={}` first.", "25", "50"),
        ("プロプランは月額{}です。", "4900円", "5900円", "プロプランの料金は{}。", "4,900円", "5900円"),
    ],
)
def test_a_copy_is_found_and_mended_however_it_is_spelt(sentence, old, new, other, written, fixed):
    assert mended(sentence.format(old), sentence.format(new), other.format(written)) == other.format(fixed)


@pytest.mark.parametrize(
    ("sentence", "old", "new", "other"),
    [
        (PRO, "$49", "$59", "The keyboard costs $49."),
        (PRO, "$49", "$59", "The Team plan costs $49 per month."),
        (PRO, "$49", "$59", "The Pro plan has 49 customers."),
        (PRO, "$49", "$59", "The Pro plan costs €49 per month."),
        (PRO, "$49", "$59", "The Pro plan costs $490 per year."),
        (PRO, "$49", "$59", "The Pro plan was $49 at launch."),
        (PRO, "$49", "$59", "Pro went from $49 to $59."),
        (PRO, "$49", "$59", "- 2024-03-01: set the Pro plan to $49"),
        ("## Pro\n\n{} a month.", "$49", "$59", "## Team\n\n$49 a month."),
        ("Parental leave is {}.", "12 weeks", "16 weeks", "Sick leave is 12 weeks."),
        ("Refunds take {}.", "30 days", "14 days", "Logs are kept for 30 days."),
        ("Refunds take {}.", "30 days", "14 days", "We handle 30 refunds a week."),
        ("The staging database uses port {}.", "5432", "6432", "The production database uses port 5432."),
        ("## Berlin office\n\nOpens at {}.", "9am", "8am", "## Paris office\n\nOpens at 9am."),
        ("{} owns billing.", "Ana", "Bo", "Ana runs the book club."),
        ("For invoices, write to {}.", "ana.ruiz@acme.com", "bo.chen@acme.com", "Book club: ana.ruiz@acme.com"),
        ("Tech {} buys laptops.", "Portfolio", "Operations", "Ask the Innovation Portfolio about laptops."),
        ("## Pricing Tiers\n\n- Pro: {}", "$49", "$59", "## Pricing Tiers\n\n- Team: $49"),
        ("Go to step {} of the setup.", "2", "3", "Step 2 of the setup is long."),
    ],
)
def test_the_same_value_about_something_else_or_in_the_past_is_no_copy(sentence, old, new, other):
    assert mended(sentence.format(old), sentence.format(new), other) is None


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Pro costs $1,200 a year.", "A year of Pro is 1200 USD."),
        ("Refunds take 14 days.", "Refunds take two weeks."),
        ("Submit the form by 4 March 2027.", "Send your form by 2027-03-04."),
        ("Employees must ask first.", "Staff must ask first."),
        ("Use HRLinks for leave.", "Use HR Links for leave."),
        ("Ask the General Services Administration first.", "Ask the GSA first."),
        ("## Getting Started\n\nRead on.", "## First Steps\n\nRead on."),
        ("See http://a.io/x/ now.", "See https://a.io/x now."),
        ("- Pro: $49\n- Team: $99", "- Team: $99\n- Pro: $49"),
        ("- Pro: $49", "- Pro: $49\n- Team: $99"),
        ("Pro costs $49. Team costs $99.", "Team costs $99."),
    ],
)
def test_rewording_changes_no_value(before, after):
    assert edits.changed_values(read(before), read(after)) == []


@pytest.mark.parametrize("after", ["We now charge $59 for Pro.", "The Pro plan costs $59 per month, up from $49."])
def test_a_value_is_followed_into_a_rewritten_sentence(after):
    assert mended(PRO.format("$49"), after, "Quote $49 for Pro.") == "Quote $59 for Pro."


def test_two_rows_that_shared_a_price_change_apart():
    before, after = "- Pro: $49\n- Team: $49", "- Pro: $59\n- Team: $69"
    assert mended(before, after, "Team is $49. Pro is $49.") == "Team is $69. Pro is $59."


def test_a_huge_edit_gives_a_bounded_number_of_changes():
    before, after = ("\n".join(f"- Widget w{n}x costs ${n + more}" for n in range(3000)) for more in (100, 9000))
    assert len(edits.changed_values(read(before), read(after))) == edits.MOST_CHANGES


@pytest.mark.parametrize("name", ["Company/Meetings/Kickoff.md", "Company/2024-03-01 call.md", "Changelog", "May 2024"])
def test_a_dated_name_or_a_log_is_a_record(name):
    assert copies.is_record(name) and not copies.is_record("Company/Pricing.md")


VACATION = "Full-time employees get {} of paid vacation."
REFUNDS = "## Refunds\n\nCustomers can request a full refund within {} of purchase."
OPENING = "- [HQ {}](https://a.io/{}) is open until {}"


@pytest.mark.parametrize(
    ("sentence", "old", "new", "other", "written", "fixed"),
    [
        (VACATION, "20 days", "25 days", "You have {} vacation days a year.", "20", "25"),
        (REFUNDS, "30 days", "14 days", "Refunds are possible for {} after they buy.", "30 days", "14 days"),
        ("Invoices are due within {}.", "30 days", "45 days", "Invoices are net {}.", "30", "45"),
        ("Pull requests need {} approvals.", "2", "3", "- Required approvals: {}", "2", "3"),
        ("{} owns billing.", "Ana", "Bo", "- {}: billing", "Ana", "Bo"),
        ("{} owns billing.", "Ana", "Bo", "{} can help with billing.", "Ana", "Bo"),
        (
            "Use {}.",
            "[Pages](https://builder.a.io)",
            "[b.io Pages](https://b.io/pages)",
            "Deploy to <{}>.",
            "https://builder.a.io",
            "https://b.io/pages",
        ),
    ],
)
def test_a_copy_is_found_in_other_wording(sentence, old, new, other, written, fixed):
    assert mended(sentence.format(old), sentence.format(new), other.format(written)) == other.format(fixed)


@pytest.mark.parametrize(
    ("sentence", "old", "new", "other"),
    [
        (VACATION, "20 days", "25 days", "Employees must give 20 days of notice."),
        (VACATION, "20 days", "25 days", "Full-time employees get 20 days of paid sick leave."),
        (REFUNDS, "30 days", "14 days", "Customers must pay invoices within 30 days."),
        ("Starter is {} a seat, billed annually.", "$12", "$15", "Storage is $12, billed annually."),
        ("The {} team files access tickets.", "Talent", "People", "The Talent team finds candidates."),
        ("Read the Interview {} slides.", "Training", "Primer", "See the Sales Training slides."),
        ("Hiring at ACME has {} stages.", "three", "two", "ACME has three rules."),
        ("Open the Slack channel of {}.\n\nABC pays.", "ABC", "XYZ", "Clients join a Slack channel on ABC projects."),
        ("## {}. Review the form\n\nSign it.", "3", "4", "Review the form 3 times."),
        ("Benefits get {} reviews.", "3", "4", "## 3. Review your benefits\n\nSign them."),
        (OPENING.format("Product Lead", "p", "{}"), "4 May", "9 May", OPENING.format("Web Designer", "w", "4 May")),
    ],
)
def test_everyday_words_and_parts_of_names_do_not_make_a_copy(sentence, old, new, other):
    assert mended(sentence.format(old), sentence.format(new), other) is None


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("- [#ux](https://a.io/1)\n- [#web](https://a.io/2)", "- [#web](https://a.io/3)\n- [#ux](https://a.io/4)"),
        (OPENING.format("Product Lead", "p", "4 May"), OPENING.format("Web Designer", "w", "9 May")),
        ("Plan the end of FY26 reviews.", "Plan the end of year reviews."),
    ],
)
def test_moving_or_replacing_an_entry_changes_no_value(before, after):
    assert edits.changed_values(read(before), read(after)) == []


@pytest.mark.parametrize(
    ("sentence", "old", "new", "other"),
    [
        ("{} words of the story.", "First", "Later", "First words of the story."),
        ("{} files go to the archive.", "Large", "Small", "Large files go to the archive."),
        ("Last updated: {}", "2027-03-04", "2027-03-09", "Last updated: 2027-03-04"),
        ("The review closes on {}.", "14 November 2026", "14 November 2027", "Close the review by 14 November."),
        ("Releases come monthly from {}.", "March 2026", "March 2027", "We launched monthly releases in March 2026."),
        ("Managers explain each rating of {}.", "1", "2", "Managers explain things in a 1:1."),
        ("The survey covers {} services.", "12", "13", "The survey has 12 questions."),
        ("The next release is {}.", "5.3", "5.3.1", "In the 5.3 release, gRPC is always on."),
        ("Order a [laptop]({}).", "https://it.io", "https://it.io/order", "Report faults at https://it.io."),
        ("Send your card form to {}.", "travel@acme.com", "ana.ruiz@acme.com", "Flights: travel@acme.com"),
        ("Select the {} tab of your benefits.", "Summary", "Save", "Your benefits are on the Summary Report."),
        ("**{} tickets** by mail.", "Get", "Receive", "[Get tickets](https://a.io) by mail."),
    ],
)
def test_stamps_narrower_values_and_plain_words_leave_no_copy(sentence, old, new, other):
    assert mended(sentence.format(old), sentence.format(new), other) is None


def test_a_year_that_another_has_moved_up_to_is_not_outdated():
    plans = "Close the {} plan.\n\nThen draft goals for {}."
    changes = edits.changed_values(read(plans.format("FY25", "FY26")), read(plans.format("FY26", "FY27")))
    assert [change.old.text for change in changes] == ["FY25"]


def test_mending_a_wrong_link_leaves_its_right_use_in_the_note_alone():
    page = "## Bots\n\n[Coffee bot](https://a.io/1)\n\n## Forms\n\n[Leave form]({})\n\n## Leave\n\nSend the [form](https://a.io/1)."
    before, after = (
        [replace(sentence, note_id="n_1") for sentence in read(page.format(link))]
        for link in ("https://a.io/1", "https://a.io/2")
    )
    [change] = edits.changed_values(before, after)
    assert change.is_universal
    assert [copy.sentence.text for copy in copies.find(change, after)] == ["Send the [form](https://a.io/1)."]


THROUGHOUT = "{0} staff get a laptop.\n\nTell {0} when you travel.\n\nAll {0} doors lock at night.\n\nThank {0} often."


@pytest.mark.parametrize(
    ("sentence", "old", "new", "other", "in_use"),
    [
        (THROUGHOUT, "ACME", "GLOBEX", "The ACME blog is public.", "GLOBEX owns the building."),
        ("For leave, write to {}.", "talent@acme.com", "hr@acme.com", "Apply at talent@acme.com.", "Pay: hr@acme.com"),
        ("Ask in Slack: {}", "#talent", "#legal", "Refer friends in Slack: #talent", "Contracts go to #legal."),
        ("Book rooms with {} first.", "Office", "Desk", "Tell Office about rooms, chairs and lamps.", "The office."),
    ],
)
def test_a_value_that_other_notes_show_to_be_a_thing_of_its_own_is_not_renamed(sentence, old, new, other, in_use):
    edit = sentence.format(old), sentence.format(new)
    assert mended(*edit, other) == other.replace(old, new)
    assert mended(*edit, other, [in_use] * 2) is None


def test_a_channel_that_is_named_after_the_old_one_is_a_rename_though_it_is_in_use():
    in_use = ["Lint rules: #dev-frontend"] * 2
    assert mended("Ask in #frontend.", "Ask in #dev-frontend.", "Demos: #frontend", in_use) == "Demos: #dev-frontend"


def test_renamed_initials_stay_in_the_title_of_something_else():
    edit = THROUGHOUT.format("ACME"), THROUGHOUT.format("GLOBEX")
    assert mended(*edit, "Read the ACME Style Guide. ACME pays.") == "Read the ACME Style Guide. GLOBEX pays."


def test_a_link_that_got_another_label_is_stale_only_in_the_same_statement():
    edit = "Staff edit drafts in [Quill](https://pages.io).", "Staff edit drafts in the [Quill app](https://app.io)."
    assert mended(*edit, "We host public sites with [Quill](https://pages.io).") is None
    assert mended(*edit, "Edit drafts in [Quill](https://pages.io).") == "Edit drafts in [Quill](https://app.io)."


def test_a_mailbox_that_many_notes_give_is_stale_only_for_the_matter_that_was_handed_over():
    edit = [f"To get a software licence or a login, email {box}@acme.com." for box in ("office", "it")]
    others = ["Desks: office@acme.com"] * 2
    assert mended(*edit, "Book parking with office@acme.com.", others) is None
    assert mended(*edit, "Software licences: office@acme.com", others) == "Software licences: it@acme.com"
    renamed = [f"Our support address is {box}@acme.com." for box in ("office", "care")]
    assert mended(*renamed, "Book parking with office@acme.com.", others) == "Book parking with care@acme.com."


def test_initials_that_give_way_to_an_ordinary_word_are_not_renamed():
    edit = "Client budgets: ask the PM", "Client budgets: ask the Manager"
    assert mended(*edit, "A PM has hard talks about client deadlines.", ["Tell your manager."] * 2) is None


def test_notes_of_one_pattern_each_have_their_own_figures_but_share_a_link():
    def role(path, salary=54000, link="https://a.io/apply"):
        text = f"## Summary\n\nSalary: £{salary}\n\n## Duties\n\nDesign.\n\n## Applying\n\nSee [jobs]({link}).\n"
        return Note.new(paths.note(f"Company/{path}.md"), text, "ana")

    before, after = role("Roles/Designer"), role("Roles/Designer", 58000, "https://b.io/apply")
    changes = edits.changed_values(read(before.text), read(after.text))
    assert [scope.bears_on(change, after, role("Roles/Researcher")) for change in changes] == [False, True]
    assert all(scope.bears_on(change, after, role("Adverts/Designer")) for change in changes)


def test_one_word_in_passing_does_not_make_a_common_value_a_copy():
    edit = [
        f"Developers rotate through support tickets and alerts each sprint for {time}."
        for time in ("two weeks", "one week")
    ]
    assert mended(*edit, "A sprint is two weeks.") is None
    assert mended(*edit, "Developers do support for two weeks.") == "Developers do support for one week."


def test_a_figure_left_in_the_edited_note_is_a_copy_only_of_the_same_statement_or_name():
    page = """## Top-up\n\nWe top parental leave up to {} of normal Gold salary.\n\n## State\n
The government pays parents 90% of salary for early leave.\n\n## FAQ\n\nOn Gold you get 90%."""
    before, after = ([replace(each, note_id="n_1") for each in read(page.format(rate))] for rate in ("90%", "100%"))
    [change] = edits.changed_values(before, after)
    assert [copy.sentence.text for copy in copies.find(change, after)] == ["On Gold you get 90%."]


def test_a_line_of_a_form_is_about_its_heading():
    edit = [f"## Search rewrite\n\n**Status:** {status}" for status in ("Active", "Paused")]
    assert mended(*edit, "## Brand refresh\n\n**Status:** Active") is None
    assert mended(*edit, "## Search rewrite\n\nStatus: Active") == "## Search rewrite\n\nStatus: Paused"


def test_escaping_a_channels_name_changes_nothing():
    assert edits.changed_values(read("Ask in #ops_chat."), read(r"Ask in \#ops\_chat.")) == []


def test_a_heading_that_moves_out_of_a_page_leaves_links_to_the_rest_alone():
    edit = "See [books](https://a.io/guide#books).", "See [books](https://a.io/library)."
    assert mended(*edit, "Read [the guide](https://a.io/guide) on [triage](https://a.io/guide#triage).") is None
    assert mended(*edit, "[Reading](https://a.io/guide#books)") == "[Reading](https://a.io/library)"


@pytest.mark.parametrize(
    ("sentence", "old", "new", "written", "fixed"),
    [
        ("The Atlas service has {} users.", "2 million", "3 million", "2 million", "3 million"),
        ("The Atlas budget is {} in total.", "$900,000", "$1.5 million", "900,000", "1.5 million"),
        ("Refunds are paid within {}.", "14 days", "3 weeks", "14 calendar days", "21 calendar days"),
        ("Refunds are paid within {}.", "30 calendar days", "45 calendar days", "30 days", "45 days"),
        ("Annual leave is {} in all.", "25 days", "28 days", "twenty-five days", "28 days"),
        ("The Atlas licence costs {}.", "490", "590", "$490", "$590"),
    ],
)
def test_a_fix_keeps_the_size_and_the_measure_of_an_amount(sentence, old, new, written, fixed):
    assert mended(sentence.format(old), sentence.format(new), sentence.format(written)) == sentence.format(fixed)


@pytest.mark.parametrize("longer", ["twenty-five", "twenty five"])
def test_the_end_of_a_number_in_words_is_no_number_of_its_own(longer):
    assert mended("Notice is five days.", "Notice is seven days.", f"Notice is {longer} days.") is None


def test_a_number_of_days_is_never_put_before_weeks():
    assert amounts.with_number("2 weeks", "20") == "20 days"
