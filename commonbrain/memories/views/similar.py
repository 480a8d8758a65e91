"""Finds the current text that a new memory nearly repeats or contradicts, among what its author may read."""

from commonbrain.core.access.views.reader import Reader
from commonbrain.core.ledger.views import marks
from commonbrain.core.notes.rules.replacing import Spot
from commonbrain.core.rules import repos
from commonbrain.core.rules.embedding import Embedded
from commonbrain.core.rules.text import one_line
from commonbrain.memories.rules import similarity
from commonbrain.memories.views.answers import Similar
from commonbrain.search.views.best_hits import BestHit, best_hits
from commonbrain.search.views.finding import Query

_CANDIDATES = 12
_MOST_SHOWN = 3
_EXCERPT_CHARS = 300


def to(reader: Reader, text: str, embedded: Embedded | str, repo: str, own_ids: set[str]) -> list[Similar]:
    """Gives the likest first. `own_ids` are the notes that hold the memory itself."""
    hits = best_hits(reader, Query(text, embedded), _CANDIDATES).hits
    scored = []
    for hit in hits:
        # Not by its marks: one line of a passage may have been replaced, and another still hold.
        if hit.marks.get("state", "current") == "current" and hit.passage.note_id not in own_ids:
            alike = similarity.resemblance(text, hit.passage.text, hit.passage.heading, hit.closeness)
            if alike.score >= similarity.LEAST_SCORE:
                scored.append((alike, hit))
    scored.sort(key=lambda pair: -pair[0].score)
    spots = [_spot(reader, hit, alike.sentence) for alike, hit in scored]
    replaced = marks.of_spots(reader, spots)
    shown: list[Similar] = []
    for (alike, hit), spot in zip(scored, spots, strict=True):
        if spot in replaced or _is_for_another_repo(reader, hit, repo):
            continue
        if len(shown) < _MOST_SHOWN:
            shown.append(_shown(reader, hit, alike.sentence))
    return shown


def _spot(reader: Reader, hit: BestHit, sentence: str) -> Spot:
    passage = hit.passage
    if passage.activity:
        return Spot(passage.note_id, passage.section_id, entry=passage.seq)
    view = reader.views([passage.note_id]).get(passage.note_id)
    start = passage.start
    if view and passage.section_id in view.readable:
        start = max(start, view.note.by_id[passage.section_id].body.find(sentence, start))
    return Spot(passage.note_id, passage.section_id, start, start + len(sentence))


def _is_for_another_repo(reader: Reader, hit: BestHit, repo: str) -> bool:
    """Tells whether both name a repository, and not the same. Two repositories may well decide differently."""
    view = reader.views([hit.passage.note_id]).get(hit.passage.note_id) if repo else None
    if view is None or view.note.id not in view.readable or not view.note.about.repo:
        return False
    return not repos.same(repo, view.note.about.repo)


def _shown(reader: Reader, hit: BestHit, sentence: str) -> Similar:
    if not hit.passage.activity:
        reader.served.sections[hit.passage.section_id] = hit.passage.note_id
    written = hit.written.shown()
    return {
        "path": hit.where["path"],
        "excerpt": one_line(sentence, _EXCERPT_CHARS),
        "updated": written["updated"],
        "by": written["by"],
        "source": hit.source,
    }
