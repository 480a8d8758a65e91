"""Finds the colour behind a shape of a slide, in whatever format."""

from collections.abc import Iterable
from typing import NamedTuple

from commonbrain.documents.extraction import colours


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


class Shape(NamedTuple):
    # None for one that may lie anywhere, as one that is turned may.
    box: Box | None
    fill: str


def behind(shape: Shape, drawn: Iterable[Shape], background: str) -> str:
    """Gives the colour behind a shape's text. `drawn` are all the shapes of its slide and of that slide's master."""
    if shape.fill != colours.CLEAR:
        return shape.fill
    if any(other.fill != colours.CLEAR and _may_overlap(shape.box, other.box) for other in drawn):
        return colours.UNKNOWN
    return background


def _may_overlap(one: Box | None, other: Box | None) -> bool:
    if one is None or other is None:
        return True
    return one.left <= other.right and other.left <= one.right and one.top <= other.bottom and other.top <= one.bottom
