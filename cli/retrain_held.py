"""`mastery model held`."""

from pathlib import Path

from mastery.cli.connection_options import LOCAL_KAFKA, ConnectionOptions
from mastery.cli.output import Json, print_json, results, say
from mastery.cli.printable import printable
from mastery.schemas import InputError


def held(
    *,
    course: str | None = None,
    out: Path | None = None,
    json: Json = False,
    kafka: ConnectionOptions = LOCAL_KAFKA,
) -> None:
    """List the models that retraining has held back, or save one to look at and publish.

    Parameters
    ----------
    course
        Only this course's.
    out
        Write the held model to this file, for `mastery model show` and `mastery model publish`.
    """
    from mastery.streams import model_topic

    connection = kafka.connection()
    log = model_topic.read_model_log(connection)
    waiting = [each for name, each in sorted(log.held.items()) if course in (None, name)]
    nothing = "no model is held" + (f" for course {course!r}" if course else "")
    if out:
        if len(waiting) != 1:
            raise InputError(
                "several models are held: choose with --course" if waiting else nothing
            )
        model_topic.open_model(connection, waiting[0].place).save(out)
        say(printable(f"Wrote {out}. `mastery model publish` of that file makes it live."))
    rows = [
        {"course": place.course, "held_at": place.published_at, "reason": reason}
        for place, reason in waiting
    ]
    if json:
        print_json(rows)
        return
    lines = ["{course}, since {held_at:%F %T} UTC: {reason}".format_map(row) for row in rows]
    for line in lines or [f"{nothing[0].upper()}{nothing[1:]}."]:
        results.print(printable(line), soft_wrap=True)
