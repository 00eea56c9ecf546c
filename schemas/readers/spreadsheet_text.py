"""Keeps users' text as text in a spreadsheet, and brings it back unchanged.

A cell that a spreadsheet would run as a formula, or that would lose its outer spaces when read,
is written behind an apostrophe.
"""

from typing import Any

import pyarrow.compute as pc

_SPACES = " \t\r\n\N{NO-BREAK SPACE}"
_AT_RISK = f"^'*[-=+@{_SPACES}]|[{_SPACES}]$"


def guarded(text: Any, *, formulas: bool = True) -> Any:
    """Guard an Arrow array of text. Excel's own format tells text from formulas without help."""
    at_risk = pc.match_substring_regex(text, _AT_RISK)
    if not pc.any(at_risk).as_py():
        return text
    if not formulas:
        at_risk = pc.not_equal(unguarded(text), text)
    return pc.if_else(at_risk, pc.utf8_replace_slice(text, 0, 0, "'"), text)


def unguarded(text: Any) -> Any:
    """Take the guards off an Arrow array of text, and the outer spaces off the other cells."""
    trimmed = pc.utf8_trim(text, _SPACES)
    marked = pc.starts_with(text, "'")
    if not pc.any(marked).as_py():
        return text if trimmed.equals(text) else trimmed
    rest = pc.utf8_slice_codeunits(text, 1)
    return pc.if_else(pc.and_(marked, pc.match_substring_regex(rest, _AT_RISK)), rest, trimmed)
