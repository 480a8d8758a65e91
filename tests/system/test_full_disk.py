"""A full disk is reported everywhere, and the server recovers by itself once there is room."""

import os

import psycopg
import pytest

from tests.support import disks
from tests.support.clients import HTTP, PULSE, Project, ok
from tests.support.commands import Shell
from tests.support.servers import Server, eventually


@pytest.fixture
def small_disk():
    with disks.small(200) as disk:
        if not disk:
            pytest.skip("This user may not mount a small disk.")
        yield disk


def says_so_and_recovers(project, sales, disk, tmp_path):
    server, words = project.server, "disk is full"
    refused = eventually(
        lambda: (
            (r := sales.write(PULSE, "Shipped Recently", " ".join(map(str, range(5000))), "append")).get("error") and r
        )
    )
    assert words in refused["error"]
    health = eventually(lambda: (reply := HTTP.get(f"{server.url}/healthz")).status_code == 503 and reply)
    assert words in health.text and words in server.log
    refused = sales.write(PULSE, "Shipped Recently", "- later", "append", idempotency_key="k")
    assert refused["status"] == "UNAVAILABLE" and words in refused["error"]
    ok(sales.read(PULSE))
    ok(sales.get_context(prompt="What has shipped?", session="one"))
    brain = Shell(project, tmp_path)
    doctor = brain.run("doctor")
    assert doctor.returncode == 1 and words in doctor.stderr and words in brain.run("status").stdout
    (disk / "filler").unlink()
    server.wait_healthy()
    eventually(lambda: sales.write(PULSE, "Shipped Recently", "- later", "append", idempotency_key="k").get("log_id"))
    assert sales.read(PULSE, "Shipped Recently")["content"].count("- later") == 1
    assert "There is room again" in server.log and brain.run("doctor").returncode == 0


def test_the_homes_disk_fills(small_disk, tmp_path):
    with Server(small_disk / "home") as server:
        project = Project(server)
        sales = project.agent("sales")
        disks.fill(small_disk)
        eventually(lambda: "disk is full" in server.log)
        says_so_and_recovers(project, sales, small_disk, tmp_path)


def test_the_disk_of_a_database_elsewhere_fills(server, small_disk, tmp_path):
    (space := small_disk / "tables").mkdir()
    os.chown(space, (server.home / "postgres/data").stat().st_uid, -1)
    with psycopg.connect(server.database_url, autocommit=True) as conn:
        conn.execute(f"CREATE TABLESPACE small LOCATION '{space}'")
        conn.execute("CREATE DATABASE small TABLESPACE small")
        try:
            with Server(DATABASE_URL=server.database_url.replace("@/brain", "@/small")) as other:
                project = Project(other)
                sales = project.agent("sales")
                disks.fill(small_disk)
                says_so_and_recovers(project, sales, small_disk, tmp_path)
        finally:
            conn.execute("DROP DATABASE small WITH (FORCE)")
            conn.execute("DROP TABLESPACE small")
