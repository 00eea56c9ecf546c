"""`mastery send`."""

from rich.progress import BarColumn, MofNCompleteColumn, Progress

from mastery.cli.connection_options import LOCAL_KAFKA, ConnectionOptions
from mastery.cli.log_options import LogOptions, LogPath
from mastery.cli.output import Json, notes, print_json, say
from mastery.reports.page import counted
from mastery.schemas import MasteryError
from mastery.schemas.log_columns import listed
from mastery.streams.admin import reach
from mastery.streams.connection import Connection
from mastery.streams.model_topic import published_versions
from mastery.streams.producer import Producer


def send(
    log: LogPath,
    /,
    *,
    json: Json = False,
    kafka: ConnectionOptions = LOCAL_KAFKA,
    reading: LogOptions | None = None,
) -> None:
    """Send a log's submissions to Kafka. Sending a log again counts nothing twice."""
    connection = kafka.connection()
    # Before the log is read, which can take a while.
    reach(connection)
    rows = (reading or LogOptions()).read_file(log, for_sending=True).log
    submissions = rows[rows["type"].isna()]
    courses = sorted(submissions["course"].unique())
    bar = Progress(
        "Sending",
        BarColumn(),
        MofNCompleteColumn(),
        console=notes,
        transient=True,
        disable=not notes.is_terminal,
    )
    with bar, Producer(connection) as producer:
        task = bar.add_task("", total=len(rows))
        producer.send_log(rows, progress=lambda count: bar.advance(task, count))
    _mention_missing_models(connection, courses)
    topic, others = connection.topics.submissions, len(rows) - len(submissions)
    if json:
        print_json(
            {
                "topic": topic,
                "submissions": len(submissions),
                "erasures": others,
                "courses": courses,
            }
        )
    else:
        erasures = f" and {counted(others, 'erase or restore event')}" if others else ""
        print(f"Sent {counted(len(submissions), 'submission')}{erasures} to {topic}")


def _mention_missing_models(connection: Connection, courses: list[str]) -> None:
    try:
        modelled = {published.course for published in published_versions(connection)}
    except MasteryError as error:
        # A sender may have no right to read the models, and its submissions are safe already.
        say(f"Could not check that each course has a model: {error}")
        return
    if missing := [course for course in courses if course not in modelled]:
        elsewhere = f" There are models for {listed(sorted(modelled))}." if modelled else ""
        say(
            f"No model is published for course {listed(missing)}, so the default parameters "
            f"apply until one is.{elsewhere}"
        )
