"""A hosted app that can refresh gets short-lived tokens, which rotate and end together."""

from types import SimpleNamespace

import pytest

from api.oauth import signing
from commonbrain.settings import Settings
from tests.support.clients import HTTP, Caller, ok, together
from tests.support.hosted_apps import CALLBACK, App
from tests.support.visitors import visitor

REFRESHING = {"grant_types": ["authorization_code", "refresh_token"]}


@pytest.fixture
def connected(server, project):
    app, ana = App(server, **REFRESHING), project.person("ana")
    return SimpleNamespace(app=app, ana=ana, first=app.exchange(app.code(visitor(project, ana))))


def works(project, token):
    return "error" not in Caller(project.server.url, token, agent=True).whoami()


def age(project, column, interval):
    with project.database() as conn:
        query = f"UPDATE tokens SET {column} = {column} - %s::interval WHERE project_id = %s"
        conn.execute(query, [interval, project.id])


def test_a_token_lasts_an_hour_and_the_next_is_the_same_agent_with_the_same_key(project, connected):
    first = connected.first
    assert (first["token_type"], first["expires_in"]) == ("Bearer", 3600) and works(project, first["access_token"])
    assert not works(project, first["refresh_token"])
    assert connected.app.refresh(first["access_token"])["error"] == "invalid_grant"
    age(project, "expires_at", "61 minutes")
    assert not works(project, first["access_token"])

    second = connected.app.refresh(first["refresh_token"], scope="any")
    assert works(project, second["access_token"]) and second["refresh_token"] != first["refresh_token"]
    assert len([each for each in connected.ana.list_keys()["keys"] if each["person"]]) == 1
    for token in second["access_token"], second["refresh_token"]:
        assert not project.tables_holding(token)
        assert connected.ana.capture_note(text=f"Mine is {token}")["status"] == "SECRET_DETECTED"


def test_refreshes_that_race_get_the_same_tokens(project, connected):
    answers = together(*[lambda: connected.app.refresh(connected.first["refresh_token"])] * 4)
    [(access, refresh)] = {(each["access_token"], each["refresh_token"]) for each in answers}
    assert works(project, access) and works(project, connected.first["access_token"])
    assert works(project, connected.app.refresh(refresh)["access_token"])


def test_a_refresh_token_that_comes_back_later_revokes_its_family_and_the_person_hears(project, connected):
    app, first = connected.app, connected.first
    third = app.refresh(app.refresh(first["refresh_token"])["refresh_token"])
    age(project, "used_at", "121 seconds")
    hosted = Caller(project.server.url, third["access_token"], agent=True)
    offer = hosted.remember(text="Invoices go to the new account.", share="Company")["proposal_id"]
    stranger = App(project.server, **REFRESHING)
    assert stranger.refresh(first["refresh_token"])["error"] == "invalid_grant" and works(
        project, third["access_token"]
    )

    assert app.refresh(first["refresh_token"])["error"] == "invalid_grant"
    assert not works(project, third["access_token"]) and app.refresh(third["refresh_token"])["error"] == "invalid_grant"
    assert "used twice" in connected.ana.news(include_low=True)[-1]["summary"]
    assert project.owner.approve_proposal(proposal_id=offer)["proposal_status"] == "superseded"


@pytest.mark.parametrize("ending", ["key", "person", "time", "access_token", "refresh_token"])
def test_no_token_outlives_its_key(project, connected, ending):
    [key] = [each for each in connected.ana.list_keys()["keys"] if each["person"]]
    if ending == "key":
        ok(connected.ana.revoke_key(key_id=key["key_id"]))
    elif ending == "person":
        ok(project.owner.remove_person(person_id="ana"))
    elif ending == "time":
        with project.database() as conn:
            conn.execute("UPDATE credentials SET expires_at = now() WHERE id = %s", [key["key_id"]])
    else:
        assert HTTP.post(f"{project.server.url}/oauth/revoke", data={"token": connected.first[ending]}).is_success
    assert not works(project, connected.first["access_token"])
    assert connected.app.refresh(connected.first["refresh_token"])["error"] == "invalid_grant"


def test_a_client_that_never_asked_to_refresh_gets_a_token_that_lasts(server, project):
    silent, earlier = App(server), App(server)
    assert silent.registered["grant_types"] == ["authorization_code"]
    # As the first release signed a registration.
    settings = Settings(sealing_key=(server.home / "sealing.key").read_text().strip())
    earlier.registered = {"client_id": signing.sign(settings, "client", ["Chat", [CALLBACK], "none", "abc"])}
    for app in silent, earlier:
        given = app.exchange(app.code(visitor(project)))
        assert "refresh_token" not in given and given["expires_in"] > 89 * 86_400
        assert works(project, given["access_token"])
