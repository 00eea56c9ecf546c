"""What each field of each event means, for the published schemas."""

from mastery.schemas.erasure import CourseErasure, Erasure
from mastery.schemas.mastery_event import Deleted, Key, MasteryEvent
from mastery.schemas.rejection import Rejection
from mastery.schemas.submission import Submission
from mastery.schemas.voiding import Voiding

_KEY = {
    "course": "The course.",
    "student": "The student's id.",
    "skill": "The skill's name, or (general) for questions with no known skill.",
}

MEANINGS: dict[type, dict[str, str]] = {
    Submission: {
        "student": "The student's id. It is opaque text; an integer is read as its digits.",
        "question": "The question's id. Only a void may leave it out.",
        "course": "Each course has its own model and state.",
        "event_id": "Identifies the submission within its student and course.",
        "timestamp": "When the student answered: RFC 3339, with a time zone.",
        "correct": "Whether the answer was right.",
        "score": "The share of full marks.",
        "tests_passed": "How many tests passed. It cannot be above tests_total.",
        "tests_total": "How many tests ran. With 0, the test counts are ignored.",
        "assisted": "The student was shown the answer, so it counts as wrong.",
        "skills": "The platform's tags, used where the model does not know the question.",
        "revision": "A higher revision of an event_id replaces a lower one.",
        "void": "Withdraws the submission with this event_id.",
        "group": "The student's class.",
        "assignment": "The piece of work that the question belongs to.",
        "period": "The term or school year.",
        "type": "May be left out on a submission.",
    },
    Erasure: {
        "type": "erase removes the student and drops their later submissions, until restore. "
        "A backup says erased, which is ignored where the student has been restored.",
        "student": "The student's id.",
        "student_hash": "Stands for the id in a backup, which no longer has it.",
        "course": "Limits the event to one course. Without it, all courses are meant.",
    },
    CourseErasure: {
        "type": "erase_course removes the course and drops its submissions, until restore_course. "
        "A backup says erased_course, which is ignored where the course has been restored.",
        "course": "The course.",
    },
    Voiding: {
        "type": "Withdraws a submission without naming its student, whichever arrives first.",
        "event_id": "The submission's id, which no other student in the course may have used.",
        "course": "The course.",
        "student": "Must be absent. A void that knows its student is a submission with void.",
    },
    Key: _KEY,
    Deleted: _KEY | {"deleted": "Marks a tombstone, as `mastery watch` prints it."},
    MasteryEvent: _KEY
    | {
        "group": "The student's class, if a submission gave one.",
        "responses": "How many responses count toward this skill.",
        "ema": "The exponential moving average of the responses.",
        "streak": "How many of the latest responses were right in a row.",
        "nccr": "Whether the streak has reached the course's N.",
        "bkt": "The probability that the student knows the skill, by Bayesian knowledge tracing.",
        "mastered": "The course's verdict.",
        "first_mastered_at": "The time of the response that first gave mastery.",
        "change": "Whether this event gained or lost mastery.",
        "model": "The version of the model in use.",
        "sequence": "How many of the student's inputs this course has accepted.",
        "cause": "What brought the event about.",
        "event_id": "The id of the submission behind the event.",
        "question": "That submission's question.",
        "timestamp": "That submission's time.",
        "correct": "Whether the response counted as right.",
        "expected": "The chance of a right response, as forecast before it. Null after a rebuild.",
    },
    Rejection: {
        "reason": "Why the input was refused. It starts with the field at fault, if one is.",
        "origin": "Where the input was read.",
        "rejected_at": "When it was refused.",
        "original": "The input, if it is UTF-8 text.",
        "original_base64": "The input, if it is not.",
        "truncated": "Only the input's first mebibyte is here.",
    },
}
