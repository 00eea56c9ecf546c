"""A log's columns, and the headings under which other people's files keep them."""

import re
from collections.abc import Iterable, Mapping, Sequence

from mastery.schemas.decoding import shown
from mastery.schemas.errors import InputError

COLUMNS = {
    "course": "str",
    "student": "str",
    "question": "str",
    "event_id": "str",
    "timestamp": "datetime64[us, UTC]",
    "correct": "boolean",
    "score": "float64",
    "tests_passed": "float64",
    "tests_total": "float64",
    "assisted": "bool",
    "skills": "object",
    "revision": "int64",
    "void": "bool",
    "group": "str",
    "assignment": "str",
    "period": "str",
    "type": "str",
    "student_hash": "str",
}
OUTCOMES = ("correct", "score", "tests_passed")

# Best first. A bare `id` is no event id: it often restarts in each file, and would drop attempts.
_OTHER_NAMES = {
    "course": "course_id",
    "student": "student_id user_id learner_id anon_student_id user learner username",
    "question": "question_id problem_id item_id exercise_id qid problem item exercise problem_name",
    "timestamp": "datetime submitted_at answered_at event_time created_at start_time time date",
    "correct": "is_correct correctness success",
    "score": "grade mark marks points",
    "tests_passed": "passed_tests",
    "tests_total": "total_tests",
    "skills": "skill skill_name skill_names skill_id skill_ids kc kcs knowledge_component",
    "group": "group_id class class_id",
    "assignment": "assignment_id",
    "period": "term semester",
    # These two shape the log, and are not kept in it.
    "max_score": "max_points points_possible out_of",
    "order": "order_id",
}
FIELDS = (*COLUMNS, "max_score", "order")
_LISTED = 12
_FROM_FULL_WIDTH = dict(
    enumerate(range(ord("!"), ord("~") + 1), ord("\N{FULLWIDTH EXCLAMATION MARK}"))
)


def plain(heading: object) -> str:
    """Reduce a heading to what is left whatever its letter case, width and spacing."""
    return re.sub(r"[\W_]+", "", narrow(heading)).casefold()


def narrow(heading: object) -> str:
    """Spell a heading's full-width letters and signs, as East Asian keyboards type, in ASCII."""
    return str(heading).translate(_FROM_FULL_WIDTH)


NAMES = {
    field: [plain(name) for name in (field, *_OTHER_NAMES.get(field, "").split())]
    for field in FIELDS
}


def find(headings: Iterable[str], *names: str) -> str | None:
    """Return the heading that has the first of these names, if any has."""
    by_name: dict[str, list[str]] = {}
    for heading in headings:
        by_name.setdefault(plain(heading), []).append(heading)
    for name in names:
        same = by_name.get(plain(name), [])
        if len(same) == 1:
            return same[0]
        if same.count(name) == 1:
            return name
        if same:
            raise InputError(f"the columns {listed(same)} have the same name: rename one")
    return None


def chosen(headings: Sequence[str], wanted: Mapping[str, str]) -> dict[str, str | None]:
    """Resolve `--column FIELD=HEADING`. An empty heading leaves the field unread."""
    found: dict[str, str | None] = {}
    for name, heading in wanted.items():
        field = next((field for field in FIELDS if plain(name) in NAMES[field]), None)
        if field is None:
            raise InputError(f"--column: {shown(name)} is not one of {', '.join(FIELDS)}")
        found[field] = find(headings, heading) if heading else None
        if heading and found[field] is None:
            raise InputError(f"there is no column {shown(heading)}, only {listed(headings)}")
    return found


def match(headings: Sequence[str], wanted: Mapping[str, str]) -> dict[str, str]:
    """Return each field's heading: the one that was asked for, or else one with a usual name."""
    found = chosen(headings, wanted)
    free = [heading for heading in headings if heading not in found.values()]
    found = {field: find(free, *NAMES[field]) for field in FIELDS if field not in found} | found
    return {field: heading for field in FIELDS if (heading := found[field]) is not None}


def listed(names: Iterable[object]) -> str:
    """List names in a message."""
    quoted = [shown(name) for name in names]
    more = f" and {len(quoted) - _LISTED:,} more" if len(quoted) > _LISTED else ""
    return (", ".join(quoted[:_LISTED]) or "none") + more
