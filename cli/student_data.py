"""`mastery student export`, `erase` and `restore`."""

from mastery.cli import erasing
from mastery.cli.connection_options import LOCAL_KAFKA, ConnectionOptions
from mastery.cli.output import Json, print_json


def export(student: str, /, *, json: Json = True, kafka: ConnectionOptions = LOCAL_KAFKA) -> None:
    """Print, as JSON, a student's submissions, mastery, rejected inputs and erasures.

    Parameters
    ----------
    student
        The student's id.
    """
    from mastery.streams.stored import student_record

    print_json(student_record(kafka.connection(), student))


def erase(
    student: str,
    /,
    *,
    course: str | None = None,
    yes: erasing.Yes = False,
    json: Json = False,
    kafka: ConnectionOptions = LOCAL_KAFKA,
) -> None:
    """Erase a student, and drop what they submit from now on.

    Parameters
    ----------
    student
        The student's id.
    course
        Erase them from this course alone. Default: from every course.
    """
    what = f"{student!r} from {'every course' if course is None else repr(course)}"
    # Scripts erase students as a matter of routine.
    erasing.confirm(what, yes, if_unasked=True)
    erasing.send(
        kafka, {"type": "erase", "student": student, "course": course}, f"erase {what}", json
    )


def restore(
    student: str,
    /,
    *,
    course: str | None = None,
    json: Json = False,
    kafka: ConnectionOptions = LOCAL_KAFKA,
) -> None:
    """Accept an erased student's submissions again. What was erased stays gone.

    Parameters
    ----------
    student
        The student's id.
    course
        Lift only an erasure from this course. Default: lift them all.
    """
    event = {"type": "restore", "student": student, "course": course}
    erasing.send(kafka, event, f"accept submissions from {student!r} again", json)
