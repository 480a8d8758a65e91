"""Template filters that call people, agents and spaces by their names, and not their ids."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from jinja2 import pass_context
from jinja2.runtime import Context

from api.panel import wording
from commonbrain.core.access.rules.policy import EVERYONE, OWNER, REMOTE, SYSTEM, Policy

_BUILT_IN = {OWNER: "Owner", SYSTEM: "Commonbrain", REMOTE: "The backup remote"}
_WORDED_BY_THE_SERVER = (
    "access_changed", "agent_joined", "agent_revoked", "key_reissued", "person_joined", "person_changed",
    "person_removed", "system", "undo",
)  # fmt: skip
_LEVELS = {
    "no grant": "no rule of their own here",
    "none": "no access",
    "read": "may read",
    "propose": "may propose changes",
    "write": "may write",
    "decide": "may decide for it",
}
_LEVEL = "|".join(_LEVELS)
_GRANT_DIFF = re.compile(
    rf"-(?P<subject>everyone|(?:role|team|team-agents|person|agent):[^\n:]+): (?P<old>{_LEVEL})\n"
    rf"\+(?P=subject): (?P<new>{_LEVEL})"
)
_ID_OR_SUBJECT = re.compile(r"(?<![\w/#:.-])(?:[a-z-]+:)?\w[\w-]*(?![\w/:-]|\.\w)")


def name(policy: Policy, principal_id: str) -> str:
    """Gives a person's or an agent's name. One who has none goes by their id."""
    who = policy.principals.get(principal_id)
    return (who and who.name) or _BUILT_IN.get(principal_id, principal_id)


def subject(policy: Policy, text: str) -> str:
    """Names whom a grant is to, such as `team:sales`."""
    kind, _, subject_id = text.partition(":")
    if kind == EVERYONE:
        return "everyone"
    if kind in ("person", "agent"):
        return name(policy, subject_id)
    if kind == "team-agents":
        return f"the agents of the team {subject_id}"
    return f"the {kind} {subject_id}"


def space(policy: Policy, path: str) -> str:
    """Gives a path with the name of its private space's holder in place of their id."""
    top, _, rest = path.partition("/")
    holder, slash, inside = rest.partition("/")
    if top not in ("People", "Agents") or not holder:
        return path
    return f"{top}/{name(policy, holder)}{slash}{inside}"


def named(policy: Policy, summary: str) -> str:
    """Puts names in place of the ids in a line that the server wrote. Authors' own words are not for this."""

    def replacement(found: re.Match[str]) -> str:
        word = found[0]
        if word.startswith(("person:", "agent:", "role:", "team:", "team-agents:")):
            return subject(policy, word)
        if word in policy.principals and word not in policy.roles and f"Teams/{word}" not in policy.spaces:
            return name(policy, word)
        return word

    return _ID_OR_SUBJECT.sub(replacement, summary)


def headline(policy: Policy, entry: Mapping[str, Any]) -> str:
    """Says in one line what an entry of the feed did."""
    kind, summary = entry["type"], entry["summary"]
    if kind.startswith("activity_"):
        return str(summary).removeprefix(f"[{kind.removeprefix('activity_')}] ")
    if kind == "undo" and re.fullmatch(r"Undid change \d+", summary):
        return f"Undid “{entry['undid']}”" if entry["undid"] else "Undid an earlier change"
    title, proposal_id = entry["proposal_title"], entry.get("proposal_id")
    if proposal_id and summary.startswith(proposal_id):
        proposal = f"“{title}”" if title else "A proposal"
        return proposal + named(policy, summary.removeprefix(proposal_id))
    if kind.startswith("proposal_"):
        request = named(policy, summary.partition(". ")[0])
        return f"{request}: “{title}”" if title else request
    if kind == "note_erased":
        return re.sub(r"\b[a-z]+_[0-9a-f]{16}$", "a proposal" if " pr_" in summary else "a task", summary)
    if kind in _WORDED_BY_THE_SERVER:
        return named(policy, summary)
    return str(summary)


def grant_change(policy: Policy, diff: str) -> str:
    """Puts the diff of a grant into words. Any other diff stays as it is."""
    found = _GRANT_DIFF.fullmatch(diff)
    if found is None:
        return diff
    who = wording.sentence(subject(policy, found["subject"]))
    return f"-{who}: {_LEVELS[found['old']]}\n+{who}: {_LEVELS[found['new']]}"


def _as_filter(function: Callable[[Policy, Any], str]) -> Callable[[Context, Any], str]:
    @pass_context
    def with_policy(context: Context, value: object) -> str:
        return function(context["visit"].caller.policy, value)

    return with_policy


FILTERS = {
    function.__name__: _as_filter(function) for function in (name, subject, space, named, headline, grant_change)
}
