"""`mastery watch`."""

import re
import sys
from typing import Annotated

from cyclopts import Parameter

from mastery.cli.connection_options import LOCAL_KAFKA, ConnectionOptions
from mastery.cli.termination import interrupt_on_termination
from mastery.streams.consumer import Consumer

# JSON need not escape these control characters, but a terminal would obey them.
_C1_CONTROL = re.compile(rb"\xc2([\x80-\x9f])")


def watch(
    *,
    from_start: Annotated[bool | None, Parameter(negative="--no-from-start")] = None,
    until_idle: float | None = None,
    consumer_group: str | None = None,
    json: Annotated[bool, Parameter(show=False)] = True,
    kafka: ConnectionOptions = LOCAL_KAFKA,
) -> None:
    """Print mastery events as JSON Lines. A skill that is gone has `"deleted": true`.

    Parameters
    ----------
    from_start
        Begin with the oldest event, or with the next to come. Default: the oldest in a new group,
        otherwise the next.
    until_idle
        Exit once caught up, when no event has come for this many seconds.
    consumer_group
        Read in this group, and go on from where it stopped.
    json
        Taken as by the other commands; the events are JSON anyway.
    """
    # A member that is stopped without leaving holds its group up for 45 seconds.
    interrupt_on_termination()
    output = sys.stdout.buffer
    with Consumer(
        kafka.connection(),
        group=consumer_group,
        from_start=from_start,
        until_idle=until_idle,
    ) as consumer:
        for lines in consumer.json_lines():
            if output.isatty():
                lines = _C1_CONTROL.sub(lambda found: b"\\u%04x" % ord(found[1]), lines)
            output.write(lines)
            output.flush()
