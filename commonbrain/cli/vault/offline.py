"""Answers reads and keyword searches from a clone, while the server is away."""

import threading
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

import numpy as np

from commonbrain.cli.answers import Answer
from commonbrain.cli.vault.clone import SERVED, Clone
from commonbrain.client.calls import QUEUED_TOOLS
from commonbrain.client.outbox import Outbox
from commonbrain.core.notes.rules import company_files, passages, paths
from commonbrain.core.notes.rules.note import Note
from commonbrain.core.notes.rules.passages import Passage
from commonbrain.core.notes.rules.paths import COMPANY
from commonbrain.core.notes.rules.visible_note import VisibleNote, slug
from commonbrain.core.rules import limits
from commonbrain.core.rules.refusal import Refusal
from commonbrain.core.rules.text import check_no_secret, fold, stamp
from commonbrain.search.rules import asking, excerpts, ranking
from commonbrain.vaults.rules import layout

_LEAST_EXCERPT_BYTES = 500


@dataclass(frozen=True)
class Placed:
    """A passage, the key of its note's path, and what a hit says of where it is."""

    passage: Passage
    key: str
    where: Answer


def _name(path: paths.Path) -> str:
    if path.space == COMPANY and path.inside in company_files.FILES:
        return path.inside
    return str(path)


class Shelf:
    """The notes of one served commit. Unsent edits in the folder are not the brain's yet, and are left out."""

    def __init__(self, clone: Clone, commit: str) -> None:
        self.commit = commit
        served = clone.git.files(commit)
        files = {path: each.id for path, each in served.items() if "/" in path and not layout.is_attachment(path)}
        texts = zip(map(layout.note_path, files), clone.blobs(list(files.values())), strict=True)
        self.texts = {path.key: (path, data.decode()) for path, data in texts}

    def view(self, key: str) -> VisibleNote:
        if key not in self.texts:
            raise Refusal("NOT_FOUND", "No such note in the clone. get_brain_index lists those that it has.")
        return VisibleNote(Note.new(*self.texts[key], ""), lambda _: True)

    @cached_property
    def placed(self) -> list[Placed]:
        """Gives the passages of all the notes, each with its path and heading."""
        found = []
        for key, (path, _) in self.texts.items():
            view = self.view(key)
            for section in view.note.sections:
                if section.own and section.own != company_files.EMPTY:
                    where = {"path": _name(path), "heading": view.address(section)}
                    for passage in passages.of_section(section, passages.name_of(view.note)):
                        if passage.text:
                            found.append(Placed(passage, key, where))
        return found


def _best(among: list[Placed], query: str, limit: int, room: int) -> list[Answer]:
    """Gives the best hits that fit into `room` bytes, ranked by keyword as the server does."""
    every, sought = [each.passage for each in among], asking.asked(query).weights
    vocabulary = {term for each in every for term in each.counted[0]}
    occurrences = []
    for wanted, weight in sought.items():
        forms = set(filter(wanted.matches, vocabulary))
        times = np.array([sum(p.counted[0][term] for term in p.counted[0].keys() & forms) for p in every])
        at = np.flatnonzero(times)
        occurrences.append(ranking.Occurrences(weight, at, times[at]))
    columns = [(p.counted[1], hash(each.key), p.asks, p.gist) for each, p in zip(among, every, strict=True)]
    shelf = ranking.Shelf(*np.array(columns, "i8").reshape(-1, 4).T)
    keywords = ranking.by_keywords(shelf, occurrences)
    ranked = ranking.rank(shelf, keywords, None, limit)
    weights = dict(zip(sought, keywords.weights, strict=True))
    hits: list[Answer] = []
    for n in ranked.at:
        hit = among[n].where | {
            "excerpt": excerpts.excerpt(every[n].text, weights, max(room // 3, _LEAST_EXCERPT_BYTES))
        }
        room -= excerpts.size(hit)
        if room < 0 and hits:
            break
        hits.append(hit)
    return hits


def _outline(view: VisibleNote) -> list[Answer]:
    return [{"heading": view.address(each), "level": each.level, "slug": slug(each.title)} for each in view.outline]


def _inside(key: str, within: str | None) -> bool:
    place = fold(within or "").strip("/")
    return not place or key.startswith(f"{place}/") or key in (place, f"{place}.md", f"company/{place}")


class Offline:
    """Stands in for the server: each public method answers the tool of its name.

    It gives no etag, so that nothing is overwritten on the strength of an old copy.
    """

    def __init__(self, clone: Clone, identity: tuple[str, str], outbox: Outbox) -> None:
        self._clone, self._identity, self._outbox = clone, identity, outbox
        self._shelf: Shelf | None = None
        self._lock = threading.Lock()

    def __call__(self, name: str, arguments: Answer) -> Answer | None:
        """Answers a tool call from the local clone. Gives None if it cannot, or for a capture that may be queued."""
        given = {key: value for key, value in arguments.items() if value is not None}
        try:
            if name in QUEUED_TOOLS:
                check_no_secret(given)
                limits.check_size("text", given["text"], limits.PATCH_BYTES)
                return None
            if name.startswith("_") or given.get("as_of") or not self._clone.exists:
                return None
            tool, commit = getattr(self, name, None), self._clone.git.tip(SERVED)
            if tool is None or not commit:
                return None
            with self._lock:
                if self._shelf is None or self._shelf.commit != commit:
                    self._clone.check(*self._identity)
                    self._shelf = Shelf(self._clone, commit)
                return {"status": "ok", **tool(self._shelf, **given), "offline": self._age()}
        except Refusal as refusal:
            if name in QUEUED_TOOLS:
                return refusal.result
            return refusal.result | {"offline": self._age()}
        except (TypeError, ValueError, AttributeError):
            return Refusal("INVALID", f"The arguments do not fit {name}.").result

    def _age(self) -> Answer:
        age = max(self._clone.age, 0)
        message = "The server is unreachable. This comes from a local clone, and may be out of date."
        return {
            "as_of": stamp(datetime.fromtimestamp(time.time() - age, UTC)),
            "age_seconds": int(age),
            "message": message,
        }

    def read_brain_file(self, shelf: Shelf, file_name: str, **_: object) -> Answer:
        view = shelf.view(paths.note(file_name).key)
        return {
            "file": _name(view.note.path),
            "content": view.content(view.root),
            "sections": _outline(view),
        }

    def read_brain_section(self, shelf: Shelf, file_name: str, heading: str, **_: object) -> Answer:
        view = shelf.view(paths.note(file_name).key)
        section = view.find(heading)
        found = {
            "file": _name(view.note.path),
            "heading": section.title,
            "slug": slug(section.title),
        }
        return found | {
            "content": view.content(section),
            "children": [each.title for each in view.children(section)],
        }

    def get_brain_index(self, shelf: Shelf, within: str = "", after: str = "", limit: int = 20, **_: object) -> Answer:
        keys, limit = (
            sorted(key for key in shelf.texts if key > after and _inside(key, within)),
            max(int(limit), 1),
        )
        files = [{"file": _name(view.note.path), "sections": _outline(view)} for view in map(shelf.view, keys[:limit])]
        if len(keys) > limit:
            return {"files": files, "next_after": keys[limit - 1]}
        return {"files": files}

    def search_brain(
        self,
        shelf: Shelf,
        query: str,
        limit: int = 10,
        max_tokens: int = 2000,
        within: str = "",
        **_: object,
    ) -> Answer:
        """Searches the local notes, and the queued captures that have no label."""
        queued = []
        for _file, capture in self._outbox.waiting():
            # The server would not show a labelled note to every agent that may write one.
            if (capture.get("sensitivity") or "normal") != "normal":
                continue
            title = str(capture.get("title") or "")
            where = {"path": "", "heading": title, "queued": True}
            for start, text in passages.cut(capture["text"]):
                queued.append(Placed(Passage(start, text, title), "", where))
        among = [each for each in shelf.placed + queued if _inside(each.key, within)]
        return {"hits": _best(among, query, max(int(limit), 1), int(max_tokens) * excerpts.BYTES_PER_TOKEN)}
