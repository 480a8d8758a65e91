"""The text of a document, in reading order. The readers and their libraries load only in a child process."""

from adapters.extraction.formats import MAX_BYTES, SUFFIXES
from adapters.extraction.process import extract
from adapters.extraction.result import Extracted, Part, Unreadable
from adapters.extraction.unseen import unseen

__all__ = ["MAX_BYTES", "SUFFIXES", "Extracted", "Part", "Unreadable", "extract", "unseen"]
