"""`mastery retrain`."""

import gc
import re
import sys
import time
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from mastery.cli.connection_options import LOCAL_KAFKA, ConnectionOptions
from mastery.cli.output import Json, print_json, results, say
from mastery.cli.printable import printable
from mastery.cli.termination import exit_on_termination
from mastery.schemas import InputError

if TYPE_CHECKING:
    from mastery.batch.retraining import Review
    from mastery.cli.retrain_run import Job

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_LONGEST_INTERVAL = 366 * _SECONDS["d"]
# A run that could not even get through its courses is tried again sooner than the next is due.
_RETRY_SECONDS = 600


def retrain(
    *,
    course: str | None = None,
    every: str | None = None,
    min_new: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 1000,
    dry_run: bool = False,
    json: Json = False,
    kafka: ConnectionOptions = LOCAL_KAFKA,
) -> None:
    """Fit each course's stored histories afresh, and publish the model if it is better.

    One that would take away over 5% of masteries is held for a person: see `mastery model held`.

    Parameters
    ----------
    course
        Retrain only this course.
    every
        Run now and then at this interval, such as 12h or 7d. Otherwise run once, as for cron.
    min_new
        Skip a course with fewer submissions than this since its model was trained.
    dry_run
        Say what would be done, and write nothing to Kafka.
    """
    interval = None if every is None else seconds_in(every)
    exit_on_termination()

    from mastery.cli.retrain_run import Job, explained

    job = Job(kafka.connection(), course, min_new, dry_run)
    if interval is None:
        sys.exit(0 if _run(job, json) else 1)
    while True:
        due = time.monotonic() + interval
        try:
            _run(job, json)
        except BrokenPipeError:
            raise
        except Exception as error:
            say(f"error: {printable(explained(error))}")
            due = min(due, time.monotonic() + _RETRY_SECONDS)
        # Nothing else would free what the run left before the next one.
        gc.collect()
        wait = max(due - time.monotonic(), 0)
        say(f"The next run is at {time.strftime('%F %T %Z', time.localtime(time.time() + wait))}")
        time.sleep(wait)


def seconds_in(interval: str) -> float:
    """Read an interval such as 90m or 7d."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", interval.strip(), re.ASCII)
    seconds = float(match[1]) * _SECONDS[match[2]] if match else 0
    if not 1 <= seconds <= _LONGEST_INTERVAL:
        raise InputError(
            "every: expected a number and one of s, m, h, d or w, such as 7d, from 1s to 366d; "
            f"got {interval!r}"
        )
    return seconds


def _run(job: "Job", json: bool) -> bool:
    from mastery.cli.retrain_summary import review_fields, review_lines

    reviews = []

    def show(review: "Review", version: int) -> None:
        reviews.append(review_fields(review, version))
        if not json:
            results.print(*review_lines(review, version, job.dry_run), sep="\n", soft_wrap=True)

    succeeded = job.run(show)
    if json:
        print_json({"dry_run": job.dry_run, "succeeded": succeeded, "courses": reviews})
    elif not reviews:
        results.print("No course has stored submissions yet.")
    return succeeded
