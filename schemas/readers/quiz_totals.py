"""A quiz's total, reported beside its questions, would count them a second time."""

from collections.abc import Callable, Iterable

from mastery.schemas.submission import Submission


def total_among(events: Iterable[object]) -> Callable[[object], bool]:
    """Return a test of whether an event is the total of answers that are among these."""
    quizzes = {(e.student, e.assignment) for e in events if isinstance(e, Submission)}
    return lambda event: (
        isinstance(event, Submission)
        and event.question != event.assignment
        and (event.student, event.question) in quizzes
    )
