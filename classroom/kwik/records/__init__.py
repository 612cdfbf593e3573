"""Read bar-brawl records, and answers to them, in the notations people keep them in."""

from .answers import parse_answers, read_answers
from .reader import parse_record, read_record
from .record import Choices, Record

__all__ = ["Choices", "Record", "parse_answers", "parse_record", "read_answers", "read_record"]
