"""Uploading, sharing, reading and replacing documents."""

import codecs
import io
import os
import signal

import docx

from commonbrain.core.rules import secrets
from tests.support.clients import HTTP, Project, ok
from tests.support.commands import Shell
from tests.support.servers import Server, eventually
from tests.support.uploads import add, download, pdf, send, settled

KEY = "sk-ant-api03-" + "Zq7vT2mXw9Lp4Rk8Nc3Hs6Jd1Bf5Gy0A" * 3


def snippets(who, query):
    return [hit["snippet"] for hit in ok(who.search_documents(query=query))["hits"]]


def finished(project):
    with project.database() as conn:
        query = "SELECT FROM uploads WHERE project_id = %s AND NOT finished"
        eventually(lambda: not conn.execute(query, [project.id]).rowcount)


def test_an_uploaded_pdf_is_listed_announced_found_by_page_and_read_in_parts(project):
    agent = project.agent()
    file = pdf([[f"Page {n} says little of note."] * 5 + ["Refunds take 14 days."] * (n == 3) for n in range(1, 6)])
    doc_id = add(project.owner, "Terms.pdf", file, title="Our terms")["doc_id"]
    [listed] = agent.list_documents()["documents"]
    assert (listed["doc_id"], listed["title"], listed["file"]) == (
        doc_id,
        "Our terms",
        "Company/Documents/Terms.pdf.md",
    )
    me = agent.whoami()
    assert (me["documents"], me["document_count"]) == ([{"doc_id": doc_id, "title": "Our terms"}], 1)
    assert [(each["type"], each["actor"]) for each in agent.news()] == [("document_added", "admin/owner")]

    [hit] = agent.search_brain(query="How long do refunds take?")["hits"]
    assert (hit["doc_id"], hit["page"]) == (doc_id, 3)
    [hit] = agent.search_documents(query="refunds")["hits"]
    assert agent.read_document(doc_id=doc_id, offset=hit["offset"])["content"].startswith(hit["snippet"])
    text, offset = "", 0
    while offset is not None:
        part = agent.read_document(doc_id=doc_id, offset=offset, max_chars=200)
        text, offset = text + part["content"], part["next_offset"]
    assert len(text) == part["total_chars"] == listed["chars"] and "<!-- page 3 -->" in text
    assert download(agent, doc_id).content == file
    assert agent.write(listed["file"], "", "forged", mode="append")["status"] == "FORBIDDEN"


def test_a_document_does_not_exist_for_those_it_is_not_shared_with(project):
    sales, ops, named = project.agent("sales"), project.agent("ops"), project.agent("ops", "hermes")
    ops.news()
    upload = add(project.owner, "quota.txt", "The kiwi quota is 40.", access="role:sales,hermes")
    doc_id = upload["doc_id"]

    def sees(who):
        signs = [
            who.list_documents()["documents"],
            who.whoami()["documents"],
            snippets(who, "kiwi"),
            who.search_brain(query="quota")["coverage"]["matched"],
            "content" in who.read_document(doc_id=doc_id),
            download(who, doc_id).is_success,
        ]
        [all_agree] = set(map(bool, signs))
        return all_agree

    assert (sees(sales), sees(named), sees(ops), ops.news()) == (True, True, False, [])
    assert ops.read_document(doc_id=doc_id) == ops.read_document(doc_id="n_0")
    assert ops.get_upload(upload_id=upload["upload_id"])["status"] == "NOT_FOUND"
    assert sales.share_document(doc_id=doc_id, access=["everyone"])["status"] == "FORBIDDEN"
    assert sales.remove_document(doc_id=doc_id)["status"] == "FORBIDDEN"
    add(project.owner, "quota.txt", "The kiwi quota is 50.")
    assert (sees(sales), sees(ops)) == (True, False)
    ok(project.owner.share_document(doc_id=doc_id, access=["role:ops"]))
    assert (sees(sales), sees(ops)) == (False, True)
    ok(project.owner.share_document(doc_id=doc_id, access=["everyone"]))
    assert (sees(sales), sees(ops)) == (True, True)
    ok(project.owner.remove_document(doc_id=doc_id))
    assert not sees(ops)


def test_an_upload_that_could_not_be_filed_is_refused_before_it_is_stored(project):
    agent, admin = project.agent("sales"), project.agent("admin")
    project.person("ana")
    project.agent("sales", "aide", person="ana")
    project.put("Company/Documents/page.md", "A note")
    for who, name, more, status in (
        (agent, "a.txt", {"into": "Company"}, "FORBIDDEN"),
        (agent, "a.txt", {"into": "People/ana"}, "FORBIDDEN"),
        (agent, "a.txt", {"access": "everyone"}, "FORBIDDEN"),
        (admin, "a.txt", {"access": "role:sales"}, "FORBIDDEN"),
        (project.owner, "a.txt", {"access": "role:slaes"}, "INVALID"),
        (project.owner, "a.txt", {"access": "aide"}, "INVALID"),
        (project.owner, "../a.txt", {}, "INVALID"),
        (project.owner, "a.exe", {}, "INVALID"),
        (project.owner, "page.md", {}, "CONFLICT"),
        (project.owner, f"{KEY}.txt", {}, "SECRET_DETECTED"),
    ):
        assert send(who, name, "unfiledword", **more)["status"] == status, (name, more)
    assert send(project.owner, "a.txt", b"unfiledword" * 5_000_000)["status"] == "TOO_LARGE"
    assert project.tables_holding("unfiledword") == []
    assert add(agent, "a.txt", "Mine")["file"] == f"Agents/{agent.id}/Documents/a.txt.md"


def test_a_new_version_replaces_the_old_in_one_step(project):
    owner, agent = project.owner, project.agent()
    first = add(owner, "list.txt", "".join(f"Kiwi {n} is old.\n\n" for n in range(30_000)))
    upload, seen = send(owner, "list.txt", "".join(f"Kiwi {n} is new.\n\n" for n in range(30_000))), []

    def look():
        found = " ".join(snippets(agent, "kiwi"))
        seen.append(("old" in found, "new" in found))
        return seen[-1][1]

    eventually(look)
    assert set(seen) <= {(True, False), (False, True)}
    assert settled(owner, upload)["doc_id"] == first["doc_id"]
    finished(project)
    with project.database() as conn:
        for table, where in ("passages", "text LIKE '%%old%%'"), ("postings", "term = 'old'"):
            assert not conn.execute(f"SELECT FROM {table} WHERE project_id = %s AND {where}", [project.id]).rowcount
    assert [each["type"] for each in agent.news()] == ["document_added", "document_updated"]


def test_undoing_a_version_brings_back_the_one_before_with_its_original(project):
    owner = project.owner
    doc_id = add(owner, "a.txt", "A kiwi")["doc_id"]
    add(owner, "a.txt", "A mango")
    finished(project)
    log_id = owner.whoami()["latest_log_id"]
    ok(owner.undo(log_id=log_id, expected_etag=owner.preview_undo(log_id=log_id)["etag"]))
    assert (snippets(owner, "kiwi mango"), download(owner, doc_id).content) == (["A kiwi"], b"A kiwi")


def test_an_upload_is_not_doubled_and_overwrites_nothing_unseen(project):
    owner, ana = project.owner, project.person("ana", roles=["admin"])
    keyed = {"headers": {"idempotency-key": "k1"}}
    first = send(owner, "a.txt", "one", **keyed)
    assert (
        send(owner, "a.txt", "one", **keyed)["upload_id"]
        == send(owner, "a.txt", "one")["upload_id"]
        == first["upload_id"]
    )
    assert send(owner, "a.txt", "two", **keyed)["status"] == "INVALID"
    etag = settled(owner, first)["etag"]
    assert send(owner, "a.txt", "one")["changed"] is False
    refused = send(ana, "a.txt", "two")
    assert (refused["status"], refused["current_etag"]) == ("CONFLICT", etag)
    assert send(ana, "a.txt", "one", access="role:sales")["current_etag"] == etag
    add(ana, "a.txt", "two", expected_etag=etag)
    assert send(owner, "a.txt", "three", expected_etag=etag)["status"] == "CONFLICT"
    assert add(ana, "a.txt", "two", sensitivity="confidential")["doc_id"] == first["doc_id"]
    for upload in [send(ana, "a.txt", "slow " * 200_000), send(ana, "a.txt", "last")]:
        settled(ana, upload)
    assert ana.read_document(doc_id=first["doc_id"])["content"].endswith("last\n\n")
    assert ana.list_documents()["documents"][0]["sensitivity"] == "confidential"


def test_a_file_that_cannot_be_read_fails_with_the_reason_and_leaves_the_old_version(project):
    owner = project.owner
    add(owner, "a.pdf", pdf([["The kiwi terms."]]))
    failed = settled(owner, send(owner, "a.pdf", "hellofake"))
    assert failed["state"] == "failed" and "not really a .pdf" in failed["reason"]
    assert snippets(owner, "kiwi") == ["The kiwi terms."] and project.tables_holding("hellofake") == []
    assert [each["reason"] for each in owner.list_documents()["uploads"]] == [failed["reason"]]
    assert "uploads" not in project.agent().list_documents()


def test_credentials_are_redacted_the_uploader_is_told_and_the_original_is_dropped(project):
    owner = project.owner
    straddling = add(owner, "notes.txt", "word " * 310 + f"The kiwi key is {KEY} today.")
    unseen = add(owner, "page.html", f"<p>Mango</p><script>key = '{KEY}'</script>")
    word = docx.Document()
    word.add_comment(word.add_paragraph("Papaya").runs, text=f"Use {KEY}")
    word.save(commented := io.BytesIO())
    for upload in straddling, unseen, add(owner, "memo.docx", commented.getvalue()):
        assert upload["redacted"] == 1 and "not kept" in upload["message"]
        assert download(owner, upload["doc_id"]).status_code == 404
    assert "The kiwi key is [redacted] today." in owner.read_document(doc_id=straddling["doc_id"])["content"]
    assert project.tables_holding(KEY[20:40]) == []


def test_a_credential_that_runs_over_a_page_is_redacted_on_both():
    lines = [KEY[13:77], KEY[20:84]]
    pages = [
        "",
        f"Before\n-----BEGIN PRIVATE KEY-----\n{lines[0]}",
        f"{lines[1]}\n-----END PRIVATE KEY-----\nAfter",
        "End",
    ]
    assert secrets.redact_across(pages) == (["", "Before\n[redacted]", "[redacted]\nAfter", "End"], 1)


def test_erasure_reaches_every_version_its_original_and_an_upload_under_way(project):
    owner = project.owner
    keyed = {"headers": {"idempotency-key": "k1"}}
    add(owner, "zebrafile.txt", "quaggaword", **keyed)
    path = add(owner, "zebrafile.txt", "okapiword")["file"]
    ok(send(owner, "zebrafile.txt", "".join(f"tapirword {n}\n" for n in range(100_000))))
    ok(owner.erase_note(file_name=path))
    assert send(owner, "zebrafile.txt", "quaggaword", **keyed)["status"] == "NOT_FOUND"
    add(owner, "other.txt", "Still works.")
    for word in "quaggaword", "okapiword", "tapirword", "zebrafile":
        assert project.tables_holding(word) == []


def test_a_form_uploads_as_a_body_does(project):
    form = {"files": {"upload": ("prices.csv", b"Plan;Price\r\nPro;59\r\n")}, "data": {"access": "role:sales"}}
    post = {"url": f"{project.owner.url}/api/v1/documents?project={project.id}", "headers": project.owner.headers}
    assert settled(project.owner, HTTP.post(**post, **form).json())["state"] == "ready"
    assert snippets(project.agent("sales"), "pro") == ["| Plan | Price |\n| --- | --- |\n| Pro | 59 |"]
    post["headers"] = post["headers"] | {"content-type": "multipart/form-data; boundary=x"}
    assert HTTP.post(**post, content=b"no form").json()["status"] == "INVALID"


def test_the_command_adds_a_folder_and_one_bad_file_stops_no_other(project, tmp_path):
    shell, folder = Shell(project, tmp_path), tmp_path / "Sales"
    (folder / "2027").mkdir(parents=True)
    table = "Plan,Price\nKäse,59\n"
    (folder / "clean.csv").write_text(table)
    (folder / "2027" / "saved.csv").write_bytes(table.replace(",", ";").replace("\n", "\r\n").encode("utf-16"))
    (folder / "a.pdf").write_text("hello")
    (folder / "photo.heic").write_bytes(codecs.BOM_UTF8)
    (folder / "link.txt").symlink_to(folder / "clean.csv")
    with open(folder / "huge.txt", "wb") as huge:
        huge.truncate(51 * 2**20)
    done = shell.run("docs", "add", folder, "--roles", "sales", "--wait")
    assert done.returncode == 1 and done.stdout.count(": ready") == 2
    for cause in "not really a .pdf", "photo.heic: left out", "symbolic link", "50 MiB":
        assert cause in done.stderr
    sales = project.agent("sales")
    texts = [sales.read_document(doc_id=each["doc_id"])["content"] for each in sales.list_documents()["documents"]]
    assert len(texts) == 2 and len({text.partition("\n")[2] for text in texts}) == 1
    assert "names nobody" in shell.fails("docs", "add", folder, "--roles", "")
    shell.text("docs", "share", "clean.csv", "--roles", "ops")
    shell.text("docs", "rm", "2027/saved.csv", "--yes")
    listed = shell.text("docs", "list")
    assert sales.list_documents()["documents"] == [] and "role:ops" in listed and "failed" in listed


def test_an_outage_uses_up_none_of_an_uploads_tries(project):
    with project.outage("INSERT", "passages"):
        upload = ok(send(project.owner, "kiwi.txt", "Kiwis ripen in May."))
        assert settled(project.owner, upload)["state"] == "ready"
    with project.database() as conn:
        assert conn.execute("SELECT attempts FROM uploads WHERE id = %s", [upload["upload_id"]]).fetchone() == (2,)


def test_an_upload_completes_once_though_the_worker_dies_under_it():
    with Server() as server:
        project = Project(server)
        upload = ok(send(project.owner, "long.txt", "".join(f"Line {n} of the kiwi log.\n" for n in range(150_000))))
        eventually(lambda: project.owner.get_upload(upload_id=upload["upload_id"]).get("progress"))
        os.kill(server.pid("worker"), signal.SIGKILL)
        assert settled(project.owner, upload)["state"] == "ready"
        assert [each["type"] for each in project.owner.news()].count("document_added") == 1
        assert project.owner.search_brain(query="149999")["coverage"]["matched"] == 1
        with project.database() as conn:
            assert not conn.execute("SELECT FROM passages GROUP BY section_id, start HAVING count(*) > 1").rowcount


def test_the_public_documents_give_what_they_hold(project, data, tmp_path):
    done = Shell(project, tmp_path).run("docs", "add", data / "documents", "--wait")
    agent = project.agent()
    for name, words in {
        "test.pdf": "contemporaneous exploration",
        "test.docx": "314b0a30-5b04-470b-b9f7-eed2c2bec74a",
        "test.pptx": "2cdda5c8-e50e-4db4-b5f0-9722a649f455",
        "test.xlsx": "6ff4173b-42a5-4784-9b19-f49caff4d93d",
        "test_blog.html": "high cost can easily prevent",
        "test_mskanji.csv": "佐藤太郎",
    }.items():
        hit = agent.search_brain(query=words)["hits"][0]
        assert hit["path"].endswith(f"/{name}.md") and words in " ".join(hit["excerpt"].split())
    assert done.returncode == 0, done.stderr
    scanned = agent.search_brain(query="medical patient")["hits"][0]
    assert scanned["path"].endswith("/MEDRPT-2024-PAT-3847_medical_report_scan.pdf.md")
    assert len(agent.list_documents()["documents"]) == 9
