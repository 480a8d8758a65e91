"""Cutting text into passages and excerpts, whatever the text."""

from hypothesis import given
from hypothesis import strategies as st

from commonbrain.core.db.cache import Cache
from commonbrain.core.notes.rules import passages, terms
from commonbrain.core.notes.rules.note import Section
from commonbrain.facts.rules.handles import Source
from commonbrain.search.rules import excerpts

PIECES = [
    "kiwi ",
    "A sentence. ",
    "\n",
    "\n\n",
    "报销。",
    "😀",
    '"\\',
    "\x01",
    "x" * 90,
    "| a | b |\n",
    "|---|---|\n",
    " " * 40,
]
texts = st.lists(st.tuples(st.sampled_from(PIECES), st.integers(1, 70)), max_size=25).map(
    lambda runs: "".join(piece * times for piece, times in runs)
)


@given(texts)
def test_passages_hold_all_of_a_text_in_order(text):
    pieces = list(passages.cut(text))
    ends = [start for start, _ in pieces[1:]] + [len(text)]
    assert bool(pieces) == bool(text.strip()) and all(start == 0 for start, _ in pieces[:1])
    for (start, piece), end in zip(pieces, ends, strict=False):
        own = text[start:end].strip()
        assert piece in (own, passages.table_top(piece) + own) and len(own) <= passages.CHARS


@given(texts, texts)
def test_an_append_leaves_earlier_passages_as_they_are(text, more):
    old, new = Section("s", 2, "T", "", text), Section("s", 2, "T", "", text.rstrip() + more)
    since = passages.unchanged_before(old, new)
    before, after = ([each for each in passages.of_section(s, "") if each.start < since] for s in (old, new))
    assert before == after


@given(texts, st.integers(40, 900))
def test_an_excerpt_fits_and_is_never_empty(text, most):
    for _, piece in passages.cut(text):
        shown = excerpts.excerpt(piece, terms.sought("kiwi sentence"), most)
        assert shown and excerpts.size(shown) <= most


def test_an_excerpt_of_a_table_is_its_header_and_the_row_asked_for():
    table = "| Name | City |\n|---|---|\n" + "".join(f"| Person {n} | Town{n} |\n" for n in range(400))
    [piece] = [piece for _, piece in passages.cut(table) if "Town333" in piece]
    shown = excerpts.excerpt(piece, terms.sought("town333"), 70)
    assert shown == "| Name | City |\n|---|---|\n| Person 333 | Town333 |"


def test_a_source_handle_reads_back():
    for source in Source("COMPANY_PULSE.md#a@b", 7), Source("s_1f.3", 12, 1600):
        assert Source.parse(str(source)) == source
    assert Source.parse("s_1f") is None


def test_a_note_too_large_to_remember_pushes_no_other_out():
    cache = Cache(10)
    cache.put("small", 1, "kept", 5)
    assert cache.put("large", 1, "given back", 11) == "given back"
    assert (cache.get("small", 1), cache.get("large", 1)) == ("kept", None)


SPELT = ["3 March", " 2027", "12,500", ".5k", "retryCount", "_id", "a", "'t", "é", "ＡＢ", "报销", " ", "\n", "x" * 99]


@given(st.lists(st.sampled_from(SPELT), max_size=60).map("".join))
def test_a_passage_counted_in_pieces_has_the_terms_of_its_whole_text(text):
    assert passages.Passage(0, text).counted == terms.count(text)
