"""Finds credentials in text, so that they are refused or redacted and never stored.

Anyone who can write reaches these patterns, so each must run in linear time: a repeat is bounded,
or cannot cross the start of another match, or ends the match. Each opens with a literal, which lets
`re` skip over ordinary prose.
"""

from collections.abc import Iterator

from commonbrain.core.rules.secrets import columns, formats, named, syntax
from commonbrain.core.rules.secrets.finding import Finding

REDACTED = "[redacted]"


def findings(text: str) -> Iterator[Finding]:
    """Yields every credential in a text, in no order. Some may overlap."""
    # This one capital becomes two characters in lower case, which would move every later position.
    lowered = text.replace("İ", "i").lower()
    yield from formats.findings(text)
    yield from syntax.findings(text, lowered)
    yield from named.findings(text, lowered)
    yield from columns.findings(text, lowered)


def first(text: str) -> Finding | None:
    """Gives the credential that starts first, if there is one."""
    return min(findings(text), key=lambda finding: finding.start, default=None)


def find(text: str) -> str | None:
    """Names the kind of the first credential, such as "an npm token". It never quotes it."""
    finding = first(text)
    return finding.kind if finding else None


def redact(text: str) -> tuple[str, int]:
    """Puts `[redacted]` in place of each credential, and also gives how many there were."""
    [redacted], count = redact_across([text])
    return redacted, count


def _merged_spans(text: str) -> list[tuple[int, int]]:
    """Gives the start and end of each credential, in order. Those that overlap count as one."""
    spans: list[tuple[int, int]] = []
    for start, end, *_ in sorted(findings(text)):
        if spans and start < spans[-1][1]:
            earlier_start, earlier_end = spans.pop()
            spans.append((earlier_start, max(earlier_end, end)))
        else:
            spans.append((start, end))
    return spans


def redact_across(pieces: list[str]) -> tuple[list[str], int]:
    """Redacts the pieces of one text, such as its pages. A credential may span several."""
    spans = _merged_spans("\n".join(pieces))
    # The spans that are still to come, with the next one last.
    ahead = spans[::-1]
    redacted = []
    offset = 0
    for piece in pieces:
        kept, position = [], 0
        while ahead and ahead[-1][0] < offset + len(piece):
            start, end = ahead[-1]
            kept.append(piece[position : max(start - offset, 0)])
            position = max(end - offset, 0)
            if position > len(piece):
                break
            ahead.pop()
        redacted.append(REDACTED.join([*kept, piece[position:]]))
        offset += len(piece) + 1
    return redacted, len(spans)
