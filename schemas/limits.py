"""The stated limits. Each is well above what real platforms send; docs/events.md lists them."""

from datetime import UTC, datetime, timedelta

ID_CHARACTERS = 512
SKILLS_ON_A_QUESTION = 64
SUBMISSION_BYTES = 256 * 1024
SUBMISSIONS_IN_A_RECORD = 20_000
HISTORY_OF_A_STUDENT = 250_000
COURSES = 10_000
LARGEST_COUNT = 2**31 - 2
EARLIEST_TIME = datetime(1970, 1, 1, tzinfo=UTC)
# A wrong time zone is off by less than this; a wrong clock, usually by far more.
TIME_AHEAD = timedelta(hours=26)
