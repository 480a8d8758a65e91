"""A home with no settings is backed up."""

import asyncio
import shutil
from types import SimpleNamespace

import pytest

from commonbrain.backups.store import archive, backup
from commonbrain.settings import Settings
from tests.support import histories
from tests.support.clients import Project, ok
from tests.support.restoring import restore
from tests.support.servers import Server, eventually
from tests.support.visitors import visitor


def test_a_home_with_no_settings_makes_up_the_days_backup_as_it_starts_and_is_restored_from_it():
    with Server() as server:
        # On a busy machine the first start's own look could come after the project, and be cut off by the stop.
        has_looked = 'WorkflowType = "Backup" AND ExecutionStatus = "Completed"'
        eventually(lambda: asyncio.run(histories.fetch(server, has_looked)))
        project = Project(server)
        project.put("Company/Old.md", "Dodo\n")
        assert "Daily, 14 kept" in visitor(project).text()
        server.stop()
        server.start()
        made = eventually(lambda: project.owner.list_backups()["last"])
        [file] = (server.home / "backups").iterdir()
        assert made["file"] == str(file) and file.stat().st_mode & 0o077 == 0
        with file.open("rb") as opened:
            assert project.id in archive.Archive(opened).manifest["projects"]
        assert "Due within the hour" not in visitor(project).text()
        assert "daily backups" in " ".join(ok(project.owner.erase_note(file_name="Company/Old.md"))["out_of_reach"])
        with project.database() as conn:
            assert not backup.due_here(conn, Settings()) and not backup.due_here(conn, Settings(backup_dir="off"))
            file = file.rename(server.home / "kept.zip")
            assert backup.due_here(conn, Settings()) and not backup.due_here(conn, Settings(backup_dir="off"))
        server.stop()
        (server.home / "owner.key").write_text(rotated := "bm_" + "r" * 40)
        shutil.rmtree(server.home / "postgres")
        done = restore(server.env, file)
        assert done.returncode == 0 and project.id in done.stdout and server.owner_key == rotated


def test_a_backup_does_not_take_the_last_of_a_disk(server, project, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=50_000_000))
    with project.database() as conn, pytest.raises(OSError, match="too little room"):
        backup.into_folder(conn, server.database_url, Settings(backup_dir=tmp_path))
    assert not list(tmp_path.iterdir())
