"""`mastery model publish`, `list` and `rollback`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter
from msgspec.structs import replace
from rich.table import Table

from mastery.cli.connection_options import LOCAL_KAFKA, ConnectionOptions
from mastery.cli.output import Json, print_json, results, say
from mastery.models.model import Model
from mastery.schemas.submission import DEFAULT_COURSE

if TYPE_CHECKING:
    from mastery.streams.model_log import Published


def publish(
    model: Path,
    /,
    *,
    course: str | None = None,
    json: Json = False,
    kafka: ConnectionOptions = LOCAL_KAFKA,
) -> None:
    """Publish a model. The workers switch to it, and recompute every student of its course.

    Parameters
    ----------
    model
        The model file.
    course
        Publish to this course, not to the one that the model was trained for.
    """
    from mastery.streams import model_topic
    from mastery.streams.stored import has_submissions

    loaded, connection = Model.load(model), kafka.connection()
    loaded = replace(loaded, course=course or loaded.course)
    _report(model_topic.publish(connection, loaded), json)
    if not has_submissions(connection, loaded.course):
        say(f"Course {loaded.course!r} has no submissions yet. If you expected some, see --course.")


def list_(
    *, course: str | None = None, json: Json = False, kafka: ConnectionOptions = LOCAL_KAFKA
) -> None:
    """List the published versions, oldest first.

    Parameters
    ----------
    course
        List only this course's.
    """
    from mastery.streams import model_topic

    connection = kafka.connection()
    in_use = {current.published for current in model_topic.current_models(connection).values()}
    versions = [v for v in model_topic.published_versions(connection) if course in (None, v.course)]
    if json:
        print_json([_fields(version) | {"current": version in in_use} for version in versions])
        return
    table = Table("course", "version", "published (UTC)", "checksum", "", box=None)
    for version in versions:
        notes = ["current"] * (version in in_use)
        notes += [f"rollback to {version.rollback_to}"] * bool(version.rollback_to)
        time = f"{version.published_at:%Y-%m-%d %H:%M:%S}"
        table.add_row(
            version.course, str(version.version), time, version.sha256[:8], ", ".join(notes)
        )
    results.print(table if versions else "No model has been published.")


def rollback(
    to: Annotated[int | None, Parameter(name="--to")] = None,
    *,
    course: str = DEFAULT_COURSE,
    json: Json = False,
    kafka: ConnectionOptions = LOCAL_KAFKA,
) -> None:
    """Publish an earlier version again, as a new one.

    Parameters
    ----------
    to
        The version to go back to. Default: the one before the model in use.
    course
        Whose model.
    """
    from mastery.streams import model_topic

    _report(model_topic.roll_back(kafka.connection(), course, to), json)


def _report(published: "Published", json: bool) -> None:
    if json:
        print_json(_fields(published))
        return
    repeats = f", the same as version {published.rollback_to}" if published.rollback_to else ""
    results.print(f"Published version {published.version} of {published.course!r}{repeats}.")


def _fields(published: "Published") -> dict[str, object]:
    names = ("course", "version", "published_at", "rollback_to", "sha256")
    return {name: getattr(published, name) for name in names}
