"""Events at and just past the edges of the contract, for tests that compare two of its readers."""

from hypothesis import strategies as st

from mastery.schemas import limits

_LONGEST = "é" * limits.ID_CHARACTERS
_IDS = ["s1", "007", "NA", 7, None, _LONGEST, _LONGEST + "x", True, ["a"]]
_FLAGS = [True, False, None, "maybe", 2]
_COUNTS = [0, 1, 10, None, -1, 0.5, limits.LARGEST_COUNT, limits.LARGEST_COUNT + 1, "many"]
_MOST_SKILLS = list(map(str, range(limits.SKILLS_ON_A_QUESTION)))
_VALUES = {
    **dict.fromkeys(("student", "question", "course", "event_id"), _IDS),
    **dict.fromkeys(("group", "assignment", "period"), _IDS),
    **dict.fromkeys(("correct", "assisted", "void"), _FLAGS),
    **dict.fromkeys(("tests_passed", "tests_total", "revision"), _COUNTS),
    "timestamp": ["2020-09-14T10:03:00Z", "2020-09-14T10:03:00.25+02:00", None, "soon"],
    "score": [0, 0.9, 1, None, 7, -0.1, "good"],
    "skills": [[], ["a", 1, "a"], None, [""], [None], _MOST_SKILLS, [*_MOST_SKILLS, "x"]],
    "type": [None, "submission", "erase", "restore", "erase_course", "restore_course", "login"],
    "student_hash": ["a" * 72, "A" * 72, None],
}
_STARTS = [
    {"student": "s1", "question": "q1", "correct": True},
    {"student": "s1", "question": "q1", "event_id": "e1", "tests_passed": 1, "tests_total": 1},
    {"student": "s1", "event_id": "e1", "void": True},
    {"type": "erase", "student": "s1"},
    {"type": "erase", "student_hash": "a" * 72},
    {"type": "erase_course", "course": "py101"},
]


def _changed(start, changes, dropped):
    return {name: value for name, value in (start | dict(changes)).items() if name != dropped}


EVENTS = st.builds(
    _changed,
    st.sampled_from(_STARTS),
    st.lists(st.sampled_from([(name, v) for name in _VALUES for v in _VALUES[name]]), max_size=3),
    st.sampled_from(list(_VALUES)),
)
