"""The options for reading a log."""

from dataclasses import dataclass
from typing import Literal

from mastery.schemas.log_rows import Spelling

Format = Literal[
    "plain",
    "assistments",
    "datashop-steps",
    "datashop-transactions",
    "kdd",
    "progsnap2",
    "moodle",
    "matrix",
    "xapi",
    "caliper",
]


@dataclass(frozen=True, kw_only=True)
class Reading(Spelling):
    """The options of `read_log`; docs/input.md describes each.

    A log that is read `for_sending` will join others for good, and so must be told from them.
    """

    course: str | None = None
    default_course: str | None = None
    source: str | None = None
    format: Format | None = None
    skill_model: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    skip_bad_rows: bool = False
    for_sending: bool = False
