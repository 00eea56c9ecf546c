"""`mastery course erase` and `restore`."""

from mastery.cli import erasing
from mastery.cli.connection_options import LOCAL_KAFKA, ConnectionOptions
from mastery.cli.output import Json


def erase(
    name: str,
    /,
    *,
    yes: erasing.Yes = False,
    json: Json = False,
    kafka: ConnectionOptions = LOCAL_KAFKA,
) -> None:
    """Erase every student's record in a course, and drop its submissions from now on.

    Parameters
    ----------
    name
        The course.
    """
    what = f"every student's record in {name!r}"
    erasing.confirm(what, yes, if_unasked=False)
    erasing.send(kafka, {"type": "erase_course", "course": name}, f"erase {what}", json)


def restore(name: str, /, *, json: Json = False, kafka: ConnectionOptions = LOCAL_KAFKA) -> None:
    """Accept an erased course's submissions again. What was erased stays gone.

    Parameters
    ----------
    name
        The course.
    """
    outcome = f"accept submissions to {name!r} again"
    erasing.send(kafka, {"type": "restore_course", "course": name}, outcome, json)
