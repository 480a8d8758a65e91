"""Reads the zip file that `brain export` wrote."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from commonbrain.core.access.rules.policy import Level, Policy, Principal
from commonbrain.core.notes.rules import company_files, markdown, paths
from commonbrain.core.notes.rules.kinds import Kind, Sensitivity
from commonbrain.core.notes.rules.markdown import Block
from commonbrain.core.notes.rules.paths import COMPANY, Path
from commonbrain.core.rules.refusal import Refusal
from commonbrain.documents import rules as document_rules
from commonbrain.imports.readers import computer_brain
from commonbrain.imports.readers.packed import UNPACKED_BYTES, Packed, Zipped
from commonbrain.imports.rules.access import Guard, OldAccess
from commonbrain.imports.rules.old_products import OldNote, UploadArguments, plain_slug
from commonbrain.imports.rules.report import Report
from commonbrain.memories.rules.exported import ExportedOld, ExportedSuccessor, fingerprint

MARK = ".commonbrain/export.json"

_NO_LONGER_TRUE = ("retracted", "superseded", "ended")
_KINDS_KEPT: dict[str, Kind] = {
    "page": "page",
    "capture": "capture",
    "task": "task",
    "evidence": "evidence",
}


class _File(BaseModel):
    path: str
    id: str | None = None
    kind: str = "page"
    sensitivity: Sensitivity = "normal"
    due: datetime | None = None
    # Only a fact has one.
    state: str | None = None
    hidden_from_some: bool = False
    # Only an admin's export has them.
    guards: list[Guard] | None = None
    original: str | None = None
    replaces: list[ExportedOld] = []


class _Space(BaseModel):
    owner: str | None = None
    second_person: bool = False
    levels: dict[str, Level]


class Owner(BaseModel):
    subject: str
    # A space, a folder, a note or `NOTE#heading`.
    target: str


class _Manifest(BaseModel):
    format: Literal[1]
    files: list[_File]
    project_id: str = ""
    log_id: int = Field(0, ge=0, lt=2**63)
    exported_at: datetime | None = None
    roles: list[str] = []
    spaces: dict[str, _Space] = {}
    owners: list[Owner] = []


@dataclass(frozen=True)
class Document:
    """A file in the zip, the arguments of its upload, and the path that those give it."""

    member: str
    upload: UploadArguments
    path: str
    access: OldAccess
    old_id: str | None


@dataclass(frozen=True)
class Export:
    project_id: str
    log_id: int
    exported_at: datetime | None
    owners: list[Owner]
    # Roles with their levels on Company, and shared spaces with their grants.
    roles: dict[str, Level] = field(default_factory=dict)
    spaces: dict[str, dict[str, Level]] = field(default_factory=dict)
    # The seven company files, by name.
    files: dict[str, list[Block]] = field(default_factory=dict)
    file_access: dict[str, OldAccess] = field(default_factory=dict)
    notes: list[OldNote] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)
    successors: list[ExportedSuccessor] = field(default_factory=list)


class _ExportReader:
    """Fills an `Export` from the manifest's files, one at a time."""

    def __init__(
        self,
        packed: Packed,
        manifest: _Manifest,
        policy: Policy,
        importer: Principal,
        report: Report,
        with_documents: bool,
    ):
        self.with_documents = with_documents
        self.packed = packed
        self.manifest = manifest
        self.policy = policy
        self.importer = importer
        self.report = report
        self.export = Export(manifest.project_id, manifest.log_id, manifest.exported_at, manifest.owners)
        # By each file's path in the export, its path here.
        self._paths_here: dict[str, str] = {}
        company = manifest.spaces.get(COMPANY, _Space(levels={})).levels
        for role in manifest.roles:
            self.export.roles[role] = company.get(f"role:{role}", Level.NONE)

    def add(self, file: _File) -> None:
        """Adds a file to the import. One from another's private space goes under the importer's `Imported`."""
        if file.state in _NO_LONGER_TRUE:
            self.report.skip(file.path, f"This fact is {file.state}. As a page it would pass for current.")
            return
        path = paths.note(file.path)
        access = self._access(file, path)
        why = ""
        if paths.is_private(path.space) and path.space != self.importer.home:
            why = "It was in someone else's private space. "
            path = paths.note(f"{self.importer.home}/Imported/{path}")
            access = OldAccess(space_levels={}, space_owner=self.importer.id)
        elif path.space not in self.policy.spaces:
            self._need_space(path.space)
        if file.kind == "document":
            path = self._add_document(file, path, access)
        elif path.space == COMPANY and path.inside in company_files.FILES:
            self._add_company_file(file, path.inside, access)
        else:
            self._add_note(file, path, access)
        if str(path) != file.path:
            self.report.alter(file.path, f"{why}Its path here is {path}.")
        self._paths_here[file.path] = str(path)

    def add_replacements(self) -> None:
        """Adds what the notes replace, under the paths that both ends have here."""
        files = {file.path: file for file in self.manifest.files}
        for note in self.export.notes:
            olds = [old for old in files[note.name].replaces if old.path in self._paths_here]
            if olds:
                moved = [replace(old, path=self._paths_here[old.path]) for old in olds]
                self.export.successors.append(ExportedSuccessor(note.path, fingerprint(note.text), moved))

    def _access(self, file: _File, path: Path) -> OldAccess:
        space = self.manifest.spaces.get(path.space)
        if file.guards is None or space is None:
            return OldAccess(unknown=file.hidden_from_some)
        if file.kind == "document" and any(guard.heading is not None for guard in file.guards):
            # Its text is read again from the original, into new headings.
            return OldAccess(unknown=True)
        return OldAccess(file.guards, space.levels, space.owner, self.manifest.roles)

    def _need_space(self, space_id: str) -> None:
        """Adds a space that the project lacks to those that the import makes."""
        if space_id in self.export.spaces:
            return
        levels = self.export.spaces[space_id] = {}
        space = self.manifest.spaces.get(space_id)
        if space:
            levels |= space.levels
            if space.owner:
                levels[f"person:{space.owner}"] = Level.WRITE
            if space.second_person:
                self.report.alter(
                    space_id, "It no longer needs a second person to approve. Turn that on when it has two."
                )
        elif space_id.startswith("Teams/"):
            levels[f"team:{space_id.removeprefix('Teams/')}"] = Level.WRITE

    def _text(self, file: _File) -> str:
        return self.report.redact(file.path, self.packed.required_text(file.path))

    def _add_document(self, file: _File, path: Path, access: OldAccess) -> Path:
        member = file.original or file.path
        name = member.rpartition("/")[2]
        into = str(path).rpartition("/")[0]
        # An upload over HTTP cannot put a document at the top of its space.
        path = paths.note(f"{into}/{name}") if self.with_documents else document_rules.path(name, into)
        upload: UploadArguments = {"name": name, "into": into, "sensitivity": file.sensitivity}
        self.export.documents.append(Document(member, upload, str(path), access, file.id))
        return path

    def _add_company_file(self, file: _File, name: str, access: OldAccess) -> None:
        """Adds a company file's authored sections and their access, without the generated ones."""
        blocks = markdown.split(self._text(file))
        # If the export lists no roles, any heading of the changelog may be a role's generated one.
        roles = self.manifest.roles or [plain_slug(block.title) for block in blocks if block.title != "Agent Notes"]
        kept = computer_brain.authored_blocks(name, blocks, roles)
        self.export.files[name] = kept
        dropped = {block.title for block in blocks} - {block.title for block in kept}
        guards = [guard for guard in access.guards if guard.heading not in dropped]
        self.export.file_access[name] = replace(access, guards=guards)

    def _add_note(self, file: _File, path: Path, access: OldAccess) -> None:
        """Adds a file as a note. One whose kind cannot be kept becomes a page, and the report says so."""
        text = self._text(file)
        kind: Kind = "page"
        if file.kind in _KINDS_KEPT:
            kind = _KINDS_KEPT[file.kind]
        elif file.kind == "rule" and file.path.startswith(f"{self.importer.home}/"):
            kind = "rule"
        else:
            self.report.alter(file.path, f"It was a {file.kind}, and is a page here.")
        note = OldNote(file.path, str(path), text, kind, file.sensitivity, file.due, access, file.id)
        self.export.notes.append(note)


def read(data: Zipped, policy: Policy, importer: Principal, report: Report, *, with_documents: bool) -> Export:
    """Reads an export, and decides where each file goes in the project with this policy.

    Without `with_documents`, the sender uploads the documents afterwards.
    """
    packed = Packed(data, MARK, "an export of Commonbrain")
    try:
        manifest = _Manifest.model_validate_json(packed.required_text(MARK, UNPACKED_BYTES // 4))
    except ValidationError:
        raise Refusal("INVALID", f"{MARK} is damaged, or is from a later release.") from None
    export_reader = _ExportReader(packed, manifest, policy, importer, report, with_documents)
    for file in manifest.files:
        try:
            export_reader.add(file)
        except Refusal as refusal:
            report.refuse(file.path, str(refusal))
    export_reader.add_replacements()
    report.skip("People, keys, links and history", "They move with `brain backup` and `brain restore`.")
    return export_reader.export
