"""From a record's bytes to inputs. One bad element never costs the rest of its array."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, get_args

import msgspec

from mastery.schemas import limits
from mastery.schemas.envelopes import CloudEvent, is_framed, unframed
from mastery.schemas.erasure import (
    CourseErasure,
    CourseErasureType,
    Erasure,
    ErasureType,
    is_restoration,
)
from mastery.schemas.errors import InputError
from mastery.schemas.submission import Submission, as_text
from mastery.schemas.voiding import Voiding

Input = Submission | Erasure | CourseErasure | Voiding

_TYPES: dict[str | None, type[Input]] = {
    None: Submission,
    "submission": Submission,
    **dict.fromkeys(get_args(ErasureType), Erasure),
    **dict.fromkeys(get_args(CourseErasureType), CourseErasure),
    "void": Voiding,
}
_UNREADABLE = (ValueError, RecursionError, msgspec.MsgspecError)
_AT_FIELD = re.compile(r"(?P<problem>.*) - at `\$\.(?P<field>\w+).*`", re.DOTALL)
_MISSING_FIELD = re.compile(r"Object missing required field `(?P<field>\w+)`")
_SHOWN_CHARACTERS = 60
_IDS = ("student", "question", "course", "event_id", "group", "assignment", "period")

_decode_submission = msgspec.json.Decoder(Submission).decode
_decode_submissions = msgspec.json.Decoder(list[Submission]).decode
_split_array = msgspec.json.Decoder(list[msgspec.Raw]).decode
_pack = msgspec.msgpack.Encoder(enc_hook=lambda value: _plain(value)).encode
_unpack: dict[type[Input], Callable[[bytes], Input]] = {
    kind: msgspec.msgpack.Decoder(kind).decode for kind in set(_TYPES.values())
}


class Refusal(NamedTuple):
    """Bytes that are no valid input, and why."""

    reason: str
    original: bytes


Decoded = Input | Refusal | list[Input | Refusal]


def decode_record(value: bytes, headers: Sequence[tuple[str, bytes | None]] = ()) -> Decoded:
    """Decode one record. An array gives a list, with each element in its place."""
    if headers and (envelope := CloudEvent.in_headers(dict(headers))):
        return _decode_binary(value, envelope)
    if len(value) <= limits.SUBMISSION_BYTES:
        try:
            if value[:1] == b"[":
                return list(_decode_submissions(value))
            return _decode_submission(value)
        except _UNREADABLE:
            pass
    if is_framed(value):
        return _decode_framed(value)
    value = value.removeprefix(b"\xef\xbb\xbf")
    if value.lstrip()[:1] != b"[":
        return _decode_element(value)
    try:
        elements = split_array(value)
    except _UNREADABLE as error:
        return Refusal(f"record: not valid JSON: {error}", value)
    if len(elements) <= limits.SUBMISSIONS_IN_A_RECORD:
        return [_decode_element(element) for element in elements]
    reason = f"record: {len(elements):,} submissions, over {limits.SUBMISSIONS_IN_A_RECORD:,}"
    withdrawals = [_decode_element(e) for e in elements if b"erase" in e or b"void" in e]
    return [Refusal(reason, value), *filter(_withdraws, withdrawals)]


def split_array(value: bytes) -> list[bytes]:
    """Return the bytes of each element of a JSON array."""
    try:
        return [bytes(element) for element in _split_array(value)]
    except msgspec.DecodeError:
        # Python writes NaN, which is not JSON. It should cost only the element that holds it.
        return [json.dumps(element).encode() for element in json.loads(value)]


def validated(event: Input | Mapping[str, Any]) -> Input:
    """Check an event made in Python as closely as one from a record, and return a clean copy."""
    kind = type(event) if isinstance(event, Input) else _type_of(event)
    try:
        # Through MessagePack, which keeps a NaN where JSON would turn it into "ungraded".
        return _unpack[kind](_pack(event))
    except (msgspec.ValidationError, TypeError, OverflowError, UnicodeError) as error:
        fields = msgspec.structs.asdict(event) if isinstance(event, Input) else event
        # MessagePack's integers end at 64 bits, and some platforms' ids are longer.
        numbered = [name for name in _IDS if type(fields.get(name)) is int]
        if numbered and isinstance(error, OverflowError):
            return validated({**fields, **{name: as_text(fields[name], name) for name in numbered}})
        raise InputError(_reason(str(error), fields)) from None


def _decode_framed(value: bytes) -> Decoded:
    payload = unframed(value)
    if payload.lstrip()[:1] not in (b"{", b"["):
        return Refusal("record: not valid JSON after Confluent's framing: is it Avro?", value)
    decoded = decode_record(payload)
    return decoded._replace(original=value) if isinstance(decoded, Refusal) else decoded


def _decode_binary(value: bytes, envelope: CloudEvent) -> Decoded:
    """In an array under one CloudEvent, each element's id gets its place."""
    decoded = decode_record(value)
    if not isinstance(decoded, list):
        return _enveloped(decoded, envelope, value)
    return [
        _enveloped(each, envelope._replace(event_id=f"{envelope.event_id}#{at}"), None)
        for at, each in enumerate(decoded)
    ]


def _enveloped(
    event: Input | Refusal, envelope: CloudEvent, original: bytes | None
) -> Input | Refusal:
    """Give a submission its CloudEvent's id and time, where it has none of its own."""
    if not isinstance(event, Submission) or event.void or event.revision:
        return event
    fields = msgspec.structs.asdict(event)
    fields |= {name: fields[name] or lent for name, lent in envelope._asdict().items()}
    try:
        return validated(fields)
    except InputError as error:
        return Refusal(str(error), original or msgspec.json.encode(event))


def _decode_element(value: bytes) -> Input | Refusal:
    if len(value) <= limits.SUBMISSION_BYTES:
        try:
            return _decode_submission(value)
        except _UNREADABLE:
            pass
    try:
        fields = json.loads(value)
    except _UNREADABLE as error:
        return Refusal(f"record: not valid JSON: {error}", value)
    if not isinstance(fields, dict):
        return Refusal(f"record: expected a JSON object, got {shown(fields)}", value)
    envelope = fields if "specversion" in fields and "student" not in fields else None
    if envelope is not None:
        fields = envelope.get("data")
        if not isinstance(fields, dict):
            return Refusal(f"data: expected a JSON object, got {shown(fields)}", value)
    try:
        event = validated(_known_fields(fields))
    except (InputError, RecursionError) as error:
        return Refusal(str(error), value)
    if len(value) > limits.SUBMISSION_BYTES and not _withdraws(event):
        largest = max(fields, key=lambda field: len(str(fields[field])))
        size = f"{len(value):,} bytes, over the limit of {limits.SUBMISSION_BYTES:,}"
        return Refusal(f"{shown(largest)[1:-1]}: makes the submission {size}", value)
    return _enveloped(event, CloudEvent.of(envelope), value) if envelope else event


def _known_fields(fields: dict[str, Any]) -> dict[str, Any]:
    """Leave out what is ignored anyway, so that it cannot be the cause of a refusal."""
    names = _type_of(fields).__struct_fields__
    if fields.get("void") is True:
        names = ("student", "course", "event_id", "revision", "void", "type")
    return {name: fields[name] for name in names if name in fields}


def _type_of(fields: Mapping[str, Any]) -> type[Input]:
    name = fields.get("type")
    if not isinstance(name, str | None) or name not in _TYPES:
        known = ", ".join(filter(None, _TYPES))
        raise InputError(f"type: expected one of {known}, got {shown(name)}")
    return _TYPES[name]


def _withdraws(event: Input | Refusal) -> bool:
    if isinstance(event, Submission):
        return event.void
    if isinstance(event, Erasure | CourseErasure):
        return not is_restoration(event)
    return isinstance(event, Voiding)


def _reason(message: str, fields: Mapping[str, Any]) -> str:
    """Reword msgspec's message so that the field leads and the bad value is shown."""
    if found := _MISSING_FIELD.fullmatch(message):
        return f"{found['field']}: missing"
    if found := _AT_FIELD.fullmatch(message):
        field, problem = found["field"], found["problem"].replace("`", "")
        return f"{field}: {problem[0].lower()}{problem[1:]}; given {shown(fields.get(field))}"
    for field, value in fields.items():
        try:
            _pack(value)
        except (TypeError, OverflowError, UnicodeError):
            return f"{field}: cannot be stored; given {shown(value)}"
    return message


def shown(value: object) -> str:
    """Quote a user's value for a message: short, and with no control characters."""
    text = repr(value)
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}...'"


def _plain(value: Any) -> Any:
    """Turn the scalars that come out of numpy and pandas into Python's own."""
    for method in ("to_pydatetime", "item"):
        if hasattr(value, method):
            return getattr(value, method)()
    raise TypeError(f"unsupported type {type(value).__name__}")
