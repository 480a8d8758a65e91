"""Clients who remember, change a price, edit a mirrored folder and import, and one who looks for what is private."""

import string
from collections import Counter

from tests.support import mirrors, reviewing
from tests.support.clients import ok
from tests.support.drill.client import PATIENCE_SECONDS
from tests.support.servers import eventually

MIRRORED, IMPORTED = "Company/Mirrored", "Company/Imported"
FILES = 6


def word_for(number):
    """Letters alone, so that search takes it for one word and the review for no value."""
    return "".join(string.ascii_lowercase[int(digit)] for digit in f"{number:06}")


class Knowledge:
    def __init__(self, project, client_of, folder):
        self.project, self.folder = project, folder
        self.kept, self.shared, self.imports, self.price, self.edits = {}, [], {}, 49, 0
        self.files = {f"Page {word_for(n)}.md": f"Words of {word_for(n)}.\n" for n in range(FILES)}
        self.source = mirrors.Source(project.owner, mirrors.write(folder, self.files), MIRRORED, every_seconds=2)
        reviewing.priced(project)
        project.person("cy")
        self.keeper = client_of(project.agent(person="cy"))
        self.importer = client_of(project.person("flo", roles=["admin"]))
        self.jobs = [
            (self.keep, self.keeper),
            (self.share, client_of(project.agent())),
            (self.reprice, client_of(project.person("di", roles=["admin"]))),
            (self.edit_source, client_of(project.person("ed", roles=["admin"]))),
            (self.bring, self.importer),
            (self.pry, client_of(project.agent("admin"))),
        ]

    def keep(self, client, key):
        marker = f"privy{word_for(len(self.kept))}"
        self.kept[marker] = ok(client("remember", text=f"The quokka answers to {marker}.", idempotency_key=key))["path"]

    def share(self, client, key):
        word = f"common{word_for(len(self.shared))}"
        ok(client("remember", text=f"A quokka was seen at {word}.", share="Company", idempotency_key=key))
        self.shared.append(word)

    def reprice(self, client, key):
        edit = {"file_name": reviewing.PRICING, "heading": "Plans", "compact_summary": "A new price"}
        prices = {"old_text": f"${self.price}", "patch_content": f"${self.price + 1}"}
        ok(client("update_brain_section", **edit, **prices, idempotency_key=key))
        self.price += 1

    def edit_source(self, client, key):
        """Edits a file, renames it, or removes it and adds another."""
        self.edits += 1
        name, new_name = client.random.choice(sorted(self.files)), f"Page {word_for(FILES + self.edits)}.md"
        text = f"Words of {word_for(FILES + self.edits)}.\n"
        edit, rename, swap = {name: text}, {new_name: self.files[name], name: None}, {new_name: text, name: None}
        changed = client.random.choice([edit, rename, swap])
        mirrors.write(self.folder, changed)
        self.files = {name: text for name, text in (self.files | changed).items() if text}
        if client.random.random() < 0.3:
            ok(client("sync_source", source_id=self.source.id, idempotency_key=key))

    def bring(self, client, key):
        """Imports a note and a document, once the last import has ended."""
        if self.imports and client("get_import", import_id=list(self.imports)[-1])["state"] != "current":
            return
        word = word_for(len(self.imports))
        archive = mirrors.zipped({f"Note {word}.md": f"Noted {word}.\n", f"File {word}.txt": f"Filed {word}.\n"})
        import_id = ok(client("begin_import", name=f"{word}.zip", into=IMPORTED, idempotency_key=key))["import_id"]
        ok(client.insist(lambda caller: mirrors.send_part(caller, import_id, archive)))
        self.imports[import_id] = word

    def pry(self, client, key):
        ok(client("search_brain", query="What does the quokka answer to?"))
        ok(client("get_context", prompt="What does the quokka answer to?", session=key))
        for path in list(self.kept.values())[-1:]:
            # The path holds the marker, and a refusal may repeat what it was asked.
            answer = client.insist(lambda caller, path=path: {"status": caller.read(path)["status"]})
            assert answer["status"] == "NOT_FOUND"

    def notes(self, folder):
        """Each note's text by its name, without what an import puts in front."""
        query = """SELECT concat(n.space, '/', n.inside) AS path, string_agg(s.body, '') AS text
                   FROM notes n JOIN sections s ON (s.project_id, s.note_id) = (n.project_id, n.id)
                   WHERE n.project_id = %s AND starts_with(concat(n.space, '/', n.inside), %s) AND NOT s.deleted
                   GROUP BY n.project_id, n.id"""
        with self.project.database() as conn:
            found = conn.execute(query, [self.project.id, f"{folder}/"]).fetchall()
        return {note.path.removeprefix(f"{folder}/"): note.text.rpartition("---\n")[2].strip() for note in found}

    def check_memories(self):
        private = Counter(self.notes("People/cy").values())
        assert private == Counter(f"The quokka answers to {marker}." for marker in self.kept), private
        shared = Counter(self.notes("Company/Notes").values())
        assert shared == Counter(f"A quokka was seen at {word}." for word in self.shared), shared

    def check_files(self):
        assert self.source.sync()["state"] == "current"
        wanted = {name: text.strip() for name, text in self.files.items()}
        eventually(lambda: self.notes(MIRRORED) == wanted, PATIENCE_SECONDS)
        for import_id in self.imports:
            ended = mirrors.ended(lambda id=import_id: self.importer("get_import", import_id=id), PATIENCE_SECONDS)
            assert ended["state"] == "current" and set(mirrors.outcomes(ended).values()) == {"added"}, ended
        wanted = Counter(f"{verb} {word}." for word in self.imports.values() for verb in ("Noted", "Filed"))
        assert Counter(self.notes(IMPORTED).values()) == wanted, self.notes(IMPORTED)

    def check_review(self):
        owner = self.project.owner
        assert f"${self.price} per month" in owner.read(reviewing.PRICING)["content"]
        assert "Quote 49 dollars" in owner.read(reviewing.SCRIPT)["content"], "a fix landed that nobody approved"
        stale = reviewing.stale(owner)
        assert stale == [(reviewing.SCRIPT, "$49", f"${self.price}")], (stale, self.price)

        def fixes():
            return [each for each in reviewing.waiting(owner) if each["agent_id"] == "system"]

        eventually(lambda: len(fixes()) <= 1, PATIENCE_SECONDS)

    def check(self):
        self.check_memories()
        self.check_files()
        self.check_review()
        return {
            "memories": len(self.kept) + len(self.shared),
            "new prices": self.price - 49,
            "edits at a source": self.edits,
            "imports": len(self.imports),
        }
