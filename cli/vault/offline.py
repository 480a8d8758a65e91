"""Reads and keyword search from a clone, for while the server is away."""

import threading
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np

from adapters.bridge.outbox import Outbox
from brain.rules import excerpts, limits, passages, paths, ranking, starters, terms
from brain.rules.notes import Note
from brain.rules.passages import Passage
from brain.rules.paths import COMPANY
from brain.rules.refusal import Refusal, Result
from brain.rules.text import check_no_secret, fold, stamp
from brain.rules.view import View, slug
from cli.vault.clone import SERVED, Clone

_LEAST_EXCERPT_BYTES = 500


@dataclass(frozen=True)
class Placed:
    """A passage, the key of its note's path, and what a hit says of where it is."""

    passage: Passage
    key: str
    where: Result


def _name(path: paths.Path) -> str:
    return path.inside if path.space == COMPANY and path.inside in starters.FILES else str(path)


class Shelf:
    """The notes of one served commit. Unsent edits in the folder are not the brain's yet, and are left out."""

    def __init__(self, clone: Clone, commit: str) -> None:
        self.commit = commit
        files = {path: each.id for path, each in clone.git.files(commit).items() if "/" in path}
        texts = zip(map(paths.note, files), clone.blobs(list(files.values())), strict=True)
        self.texts = {path.key: (path, data.decode()) for path, data in texts}

    def view(self, key: str) -> View:
        if key not in self.texts:
            raise Refusal("NOT_FOUND", "No such note in the clone. get_brain_index lists those that it has.")
        return View(Note.new(*self.texts[key], ""), lambda _: True)

    @cached_property
    def placed(self) -> list[Placed]:
        return [
            Placed(passage, key, {"path": _name(path), "heading": view.address(section)})
            for key, (path, _) in self.texts.items()
            for view in [self.view(key)]
            for section in view.note.sections
            if section.own and section.own != starters.EMPTY
            for passage in passages.of_section(section, passages.name_of(view.note))
        ]


def _best(among: list[Placed], query: str, limit: int, room: int) -> list[Result]:
    """As the server ranks by keyword."""
    every, sought = [each.passage for each in among], terms.sought(query)
    vocabulary = {term for each in every for term in each.counted[0]}
    occurrences = []
    for wanted, weight in sought.items():
        forms = set(filter(wanted.matches, vocabulary))
        times = np.array([sum(p.counted[0][term] for term in p.counted[0].keys() & forms) for p in every])
        occurrences.append(ranking.Occurrences(weight, at := np.flatnonzero(times), times[at]))
    columns = [(p.counted[1], hash(each.key), p.asks, p.gist) for each, p in zip(among, every, strict=True)]
    ranked = ranking.rank(ranking.Shelf(*np.array(columns, "i8").reshape(-1, 4).T), occurrences, None, limit)
    weights = dict(zip(sought, ranked.weights, strict=True))
    hits: list[Result] = []
    for n in ranked.at:
        hit = among[n].where | {
            "excerpt": excerpts.excerpt(every[n].text, weights, max(room // 3, _LEAST_EXCERPT_BYTES))
        }
        if (room := room - excerpts.size(hit)) < 0 and hits:
            break
        hits.append(hit)
    return hits


def _outline(view: View) -> list[Result]:
    return [{"heading": view.address(each), "level": each.level, "slug": slug(each.title)} for each in view.outline]


def _inside(key: str, within: str | None) -> bool:
    place = fold(within or "").strip("/")
    return not place or key.startswith(f"{place}/") or key in (place, f"{place}.md", f"company/{place}")


class Offline:
    """Each public method stands in for the tool of its name. No etag is given: nothing may be overwritten on this."""

    def __init__(self, clone: Clone, identity: tuple[str, str], outbox: Outbox) -> None:
        self._clone, self._identity, self._outbox = clone, identity, outbox
        self._shelf: Shelf | None = None
        self._lock = threading.Lock()

    def __call__(self, name: str, arguments: Result) -> Result | None:
        given = {key: value for key, value in arguments.items() if value is not None}
        try:
            if name == "capture_note":
                check_no_secret(given)
                limits.check_size("text", given["text"], limits.PATCH_BYTES)
                return None
            tool = None if name.startswith("_") or given.get("as_of") else getattr(self, name, None)
            if tool is None or not self._clone.exists or not (commit := self._clone.git.tip(SERVED)):
                return None
            with self._lock:
                if self._shelf is None or self._shelf.commit != commit:
                    self._clone.check(*self._identity)
                    self._shelf = Shelf(self._clone, commit)
                return {"status": "ok", **tool(self._shelf, **given), "offline": self._age()}
        except Refusal as refusal:
            return refusal.result | ({} if name == "capture_note" else {"offline": self._age()})
        except (TypeError, ValueError, AttributeError):
            return Refusal("INVALID", f"The arguments do not fit {name}.").result

    def _age(self) -> Result:
        age = max(self._clone.age, 0)
        message = "The server is unreachable. This comes from a local clone, and may be out of date."
        return {
            "as_of": stamp(datetime.fromtimestamp(time.time() - age, UTC)),
            "age_seconds": int(age),
            "message": message,
        }

    def read_brain_file(self, shelf: Shelf, file_name: str, **_: Any) -> Result:
        view = shelf.view(paths.note(file_name).key)
        return {"file": _name(view.note.path), "content": view.content(view.root), "sections": _outline(view)}

    def read_brain_section(self, shelf: Shelf, file_name: str, heading: str, **_: Any) -> Result:
        view = shelf.view(paths.note(file_name).key)
        section = view.find(heading)
        found = {"file": _name(view.note.path), "heading": section.title, "slug": slug(section.title)}
        return found | {"content": view.content(section), "children": [each.title for each in view.children(section)]}

    def get_brain_index(self, shelf: Shelf, within: str = "", after: str = "", limit: int = 20, **_: Any) -> Result:
        keys, limit = sorted(key for key in shelf.texts if key > after and _inside(key, within)), max(int(limit), 1)
        files = [{"file": _name(view.note.path), "sections": _outline(view)} for view in map(shelf.view, keys[:limit])]
        return {"files": files} | ({"next_after": keys[limit - 1]} if len(keys) > limit else {})

    def search_brain(
        self, shelf: Shelf, query: str, limit: int = 10, max_tokens: int = 2000, within: str = "", **_: Any
    ) -> Result:
        queued = [
            Placed(Passage(start, text, title), "", {"path": "", "heading": title, "queued": True})
            for _, each in self._outbox.waiting()
            # The server would not show a labelled note to every agent that may write one.
            if (each.get("sensitivity") or "normal") == "normal"
            for title in [str(each.get("title") or "")]
            for start, text in passages.cut(each["text"])
        ]
        among = [each for each in shelf.placed + queued if _inside(each.key, within)]
        return {"hits": _best(among, query, max(int(limit), 1), int(max_tokens) * excerpts.BYTES_PER_TOKEN)}
