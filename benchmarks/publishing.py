"""How long a large upload, import or rebuild holds up other writes: python -m benchmarks.publishing DATA"""

import argparse
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.search import Material
from commonbrain.core.rules.limits import MIB
from tests.conftest import UNLIMITED
from tests.support.clients import HTTP, PULSE, Project, ok
from tests.support.servers import Server, eventually
from tests.support.uploads import send

HOUR = 3600


def prose(material, size):
    paragraphs = []
    while (size := size - len(paragraph := material.passage() + "\n\n")) > 0:
        paragraphs.append(paragraph)
    return "".join(paragraphs)


def waits(project, name, work):
    """Does the work while an agent writes five times a second, and prints the slowest write."""
    agent, taken, began = project.agent("sales"), [], time.perf_counter()
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        while not working.done():
            sent = time.perf_counter()
            while agent.write(PULSE, "Open Decisions", f"- {sent}", "append")["status"] == "UNCONFIRMED":
                pass
            taken.append(1000 * (time.perf_counter() - sent))
            time.sleep(0.2)
        working.result()
    print(
        f"{name}: {time.perf_counter() - began:.0f} s. "
        f"{len(taken)} other writes took {statistics.median(taken):.0f} ms, and {max(taken):.0f} ms at most",
        flush=True,
    )


def wait_for_uploads(project):
    with project.database() as conn:
        query = "SELECT FROM uploads WHERE project_id = %s AND NOT finished"
        eventually(lambda: not conn.execute(query, [project.id]).rowcount, HOUR)


def upload(project, name, text):
    upload_id = ok(send(project.owner, name, text, into="Company"))["upload_id"]
    wait_for_uploads(project)
    assert project.owner.get_upload(upload_id=upload_id)["state"] == "ready"


def mirror(project, folder):
    source_id = ok(project.owner.add_source(address=str(folder), into="Company/Mirror"))["source_id"]
    while (state := ok(project.owner.get_source_files(source_id=source_id, limit=0))["state"]) != "current":
        assert state != "failing"
        time.sleep(1)


def rebuild(project):
    address = f"{project.server.url}/api/v1/projects/{project.id}/rebuild"
    assert HTTP.post(address, headers=project.owner.headers, timeout=HOUR).json()["intact"]


def time_upload(server, material, given):
    project, text = Project(server), prose(material, given.mib * MIB).encode()
    waits(project, f"{given.mib} MiB of text", partial(upload, project, "large.txt", text))
    return project


def time_document(server, material, given):
    """Times the upload, and then what else can be done to so large a document."""
    project = time_upload(server, material, given)
    owner, path = project.owner, "Company/Documents/renamed.txt.md"
    first = owner.get_history(file_name="Company/Documents/large.txt.md")["revisions"][0]["log_id"]

    def change(operation, **arguments):
        assert operation(**arguments)["status"] in ("ok", "UNCONFIRMED")
        wait_for_uploads(project)

    waits(project, "Renaming it", partial(change, owner.move_note, path="Company/Documents/large.txt.md", to=path))
    waits(project, "Replacing it", partial(upload, project, "renamed.txt", "Nothing is left."))
    etag = ok(owner.preview_restore(path=path, log_id=first))["etag"]
    waits(project, "Restoring it", partial(change, owner.restore_version, path=path, log_id=first, expected_etag=etag))
    waits(project, "Erasing it", partial(change, owner.erase_note, file_name=path))


def time_manual(server, material, _given):
    project = Project(server)
    for version in "A manual of 2,000 sections", "Its next version":
        text = "".join(f"## Page {n}\n\n{prose(material, 2000)}" for n in range(2000))
        waits(project, version, partial(upload, project, "manual.md", text))


def time_mirror(server, material, given):
    project = Project(server)
    with tempfile.TemporaryDirectory() as folder:
        for n in range(given.files):
            Path(folder, f"{n}.md").write_text(f"# Note {n}\n\n{material.passage()}\n")
        waits(project, f"{given.files:,} files", partial(mirror, project, folder))
    return project


def time_rebuild(server, material, given):
    """Times the mirror, and then rebuilds of what it brought."""
    project = time_mirror(server, material, given)
    waits(project, "A rebuild of them", partial(rebuild, project))
    with project.database() as conn:
        for table in "passages", "postings", "mentions":
            conn.execute(f"DELETE FROM {table} WHERE project_id = %s", [project.id])
    waits(project, "A rebuild of their lost index", partial(rebuild, project))


PARTS = {
    "upload": time_upload,
    "document": time_document,
    "manual": time_manual,
    "mirror": time_mirror,
    "rebuild": time_rebuild,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds cranfield/")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=PARTS,
        default=["document", "manual", "rebuild"],
        help="the parts to run; document begins with upload, and rebuild with mirror",
    )
    parser.add_argument("--mib", type=int, default=50, help="the size of the upload")
    parser.add_argument("--files", type=int, default=10_000, help="how many notes are mirrored")
    given = parser.parse_args()
    material = Material(given.data)
    with Server(**UNLIMITED) as server:
        for part in given.only:
            PARTS[part](server, material, given)


if __name__ == "__main__":
    main()
