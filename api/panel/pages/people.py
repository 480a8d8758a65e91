"""People, teams, roles and grants."""

from starlette.responses import Response

from api.panel.page import page
from api.panel.pages.agents import id_from, show_key
from api.panel.visit import Visit
from brain.rules import paths, starters
from brain.rules.refusal import Refusal, Result


async def subjects(visit: Visit) -> dict[str, str]:
    """Those to whom something can be granted, with their labels."""
    people = [each for each in (await visit.ask("list_people"))["people"] if not each.get("removed")]
    agents = [each for each in (await visit.ask("list_agents"))["agents"] if each["state"] != "revoked"]
    return {
        "everyone": "Everyone",
        **{f"role:{each['role']}": f"Role: {each['role']}" for each in (await visit.ask("list_roles"))["roles"]},
        **{f"team:{team}": f"Team: {team}" for team in sorted({team for each in people for team in each["teams"]})},
        **{f"person:{each['person_id']}": f"Person: {each['name'] or each['person_id']}" for each in people},
        **{f"agent:{each['agent_id']}": f"Agent: {each['name']}" for each in agents},
    }


@page("GET /people")
async def people(visit: Visit) -> Response:
    lists = await visit.ask("list_people") | await visit.ask("list_roles")
    teams = sorted({team for each in lists["people"] if not each.get("removed") for team in each["teams"]})
    return await visit.render("people.html", **lists, teams=teams)


def _described(visit: Visit) -> Result:
    named = {"name": visit.field("name"), "email": visit.field("email"), "roles": visit.form.getlist("roles")}
    typed = {name: filter(str.strip, visit.field(name).split(",")) for name in ("teams", "leads")}
    return named | {name: list(map(id_from, teams)) for name, teams in typed.items()}


@page("POST /people")
async def add_person(visit: Visit) -> Response:
    person_id = visit.field("person_id").strip() or id_from(visit.field("name"))
    described = {"restore": True} if visit.field("restore") else _described(visit)
    return await show_key(visit, await visit.ask("add_person", person_id=person_id, **described))


async def _managed(visit: Visit, person_id: str) -> Result:
    found = next((each for each in (await visit.ask("list_people"))["people"] if each["person_id"] == person_id), None)
    if found is None or not visit.is_admin:
        raise Refusal("NOT_FOUND", "No such person is yours to manage.")
    return dict(found)


@page("GET /people/{person_id}")
async def person(visit: Visit, person_id: str) -> Response:
    found = await _managed(visit, person_id)
    keys = (await visit.ask("list_keys", include_revoked=True))["keys"]
    theirs = [each for each in reversed(keys) if each["agent_id"] == person_id]
    return await visit.render("person.html", person=found, person_keys=theirs, **await visit.ask("list_roles"))


@page("POST /people/{person_id}")
async def change_person(visit: Visit, person_id: str) -> Response:
    visit.check_shown(await _managed(visit, person_id))
    return visit.done(await visit.ask("set_person", person_id=person_id, **_described(visit)), "Saved.")


@page("POST /people/{person_id}/first-key")
async def first_key(visit: Visit, person_id: str) -> Response:
    return await show_key(visit, await visit.ask("give_first_key", person_id=person_id))


@page("POST /people/{person_id}/remove")
async def remove_person(visit: Visit, person_id: str) -> Response:
    removed = await visit.ask("remove_person", person_id=person_id)
    return visit.done(removed, "Removed. Their keys and their agents' no longer work.", visit.url("people"))


@page("GET /roles")
async def roles(visit: Visit) -> Response:
    return await visit.render("roles.html", **await visit.ask("get_matrix"))


@page("POST /roles")
async def add_role(visit: Visit) -> Response:
    added = await visit.ask("add_role", role=id_from(visit.field("role")), **visit.fields("level"))
    return visit.done(added, "Added the role.")


@page("POST /roles/remove")
async def remove_role(visit: Visit) -> Response:
    return visit.done(await visit.ask("remove_role", role=visit.field("role")), "Removed the role.")


@page("GET /watches")
async def watches(visit: Visit) -> Response:
    targets = [row["target"] for row in (await visit.ask("get_matrix"))["rows"][1:]]
    return await visit.render("watches.html", **await visit.ask("list_roles"), targets=targets)


@page("POST /watches")
async def set_watch(visit: Visit) -> Response:
    chosen = visit.form.getlist("targets")
    saved = await visit.ask("set_watch", role=visit.field("role"), targets=["*"] if "*" in chosen else chosen)
    return visit.done(saved, "Saved.")


@page("GET /rules")
async def rules(visit: Visit) -> Response:
    return await visit.render("rules.html", me=await visit.ask("whoami"), file=f"{paths.COMPANY}/{starters.ACCESS}")


@page("GET /access")
async def access(visit: Visit) -> Response:
    target = visit.field("target").strip() or paths.COMPANY
    spaces = (await visit.ask("list_spaces"))["spaces"]
    try:
        found = await visit.ask("get_access", target=target)
    except Refusal as refusal:
        if refusal.status not in ("NOT_FOUND", "INVALID", "AMBIGUOUS"):
            raise
        found = {}
    name = found.get("target", "")
    inside = paths.note(paths.split_target(name)[0]).space if ".md" in name.lower() else name
    space = next((each for each in spaces if each["space"] == inside), None)
    manages = space and (space["you_decide"] or (visit.is_admin and not paths.is_private(inside)))
    about = {"target": target, "found": found, "spaces": spaces, "space": space, "manages": manages}
    return await visit.render("access.html", **about, subjects=await subjects(visit))


@page("POST /grants")
async def grant(visit: Visit) -> Response:
    which, level = visit.fields("subject", "target"), visit.field("level")
    done = await (visit.ask("set_grant", **which, level=level) if level else visit.ask("remove_grant", **which))
    return visit.done(done, f"{done.get('subject')} has {done.get('level')} on {done.get('target')}.")


@page("POST /spaces")
async def set_space(visit: Visit) -> Response:
    second_person = bool(visit.field("second_person"))
    return visit.done(await visit.ask("set_space", space=visit.field("space"), second_person=second_person), "Saved.")
