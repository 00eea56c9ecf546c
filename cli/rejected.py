"""`mastery rejected`."""

from collections.abc import Iterable

import msgspec

from mastery.cli.connection_options import LOCAL_KAFKA, ConnectionOptions
from mastery.cli.output import Json, print_json, say
from mastery.cli.printable import printable
from mastery.schemas import InputError, MasteryError
from mastery.schemas.rejection import Rejection
from mastery.streams.connection import Connection
from mastery.streams.producer import Producer
from mastery.streams.rejections import stored_rejections, to_resend

_SHOWN_BYTES = 300


def rejected(
    *ids: str,
    reason: str | None = None,
    resend: bool = False,
    json: Json = False,
    kafka: ConnectionOptions = LOCAL_KAFKA,
) -> None:
    """List the rejected records, or send them again.

    Parameters
    ----------
    ids
        Only these records, by the ids in the list, such as 3:17.
    reason
        Only the records whose reason contains this text.
    resend
        Send them again as they are. Doing so twice counts nothing twice.
    """
    connection = kafka.connection()
    chosen: Iterable[tuple[str, Rejection]] = stored_rejections(connection)
    if wanted := set(ids):
        chosen = [(name, rejection) for name, rejection in chosen if name in wanted]
        if unknown := wanted - {name for name, _ in chosen}:
            raise InputError(f"no rejected record has the id {min(unknown)!r}")
    if reason:
        chosen = (pair for pair in chosen if reason.casefold() in pair[1].reason.casefold())
    if resend:
        _resend(connection, chosen, json)
    else:
        _list(chosen, json)


def _list(chosen: Iterable[tuple[str, Rejection]], json: bool) -> None:
    count = 0
    for name, rejection in chosen:
        count += 1
        if json:
            print_json({"id": name, **msgspec.to_builtins(rejection)})
            continue
        original = rejection.original_bytes
        shown = original[:_SHOWN_BYTES].decode(errors="backslashreplace")
        print(f"{name}  {rejection.rejected_at:%Y-%m-%d %H:%M:%SZ}  {printable(rejection.reason)}")
        print(f"    {printable(shown)}{'...' * (len(original) > _SHOWN_BYTES)}")
    say(f"Rejected records: {count:,}")


def _resend(connection: Connection, chosen: Iterable[tuple[str, Rejection]], json: bool) -> None:
    resent, invalid = 0, []
    with Producer(connection) as producer:
        for name, rejection in chosen:
            if event := to_resend(rejection):
                producer.send(event)
                resent += 1
            else:
                invalid.append(name)
    if json:
        print_json({"resent": resent, "invalid": invalid})
    else:
        print(f"Records sent again: {resent:,}")
    if invalid:
        raise MasteryError(
            f"{len(invalid):,} not sent, being invalid as they stand (the first is {invalid[0]}): "
            "list them with --json, mend them, and use `mastery send`"
        )
