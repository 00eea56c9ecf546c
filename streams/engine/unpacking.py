"""Changes how aiokafka unpacks fetched records, for every consumer in this process."""

from collections.abc import Iterator
from typing import Any

from aiokafka.consumer import fetcher
from aiokafka.record import control_record, default_records, memory_records

_unpack_records = fetcher.PartitionRecords._unpack_records


def install() -> None:
    """Make the changes. Calling it again does no harm."""
    # The compiled records have all that is needed, and copying each costs more than decoding it.
    fetcher.PartitionRecords._consumer_record = lambda _self, _partition, record: record
    fetcher.PartitionRecords._unpack_records = _unpack_any_records
    fetcher.PartitionRecords._contains_abort_marker = contains_abort_marker
    fetcher.MemoryRecords = _Fetched


def contains_abort_marker(_self: Any, batch: Any) -> bool:
    """Compaction can leave a marker's batch empty. It must not stop its partition for good."""
    return any(
        control_record.ControlRecord.parse(marker.key) == control_record.ABORT_MARKER
        for marker in batch
    )


def _unpack_any_records(self: Any) -> Iterator[Any]:
    """Kafka accepts a header whose name is not UTF-8. It must not stop its partition for good."""
    try:
        yield from _unpack_records(self)
    except UnicodeDecodeError:
        self._records = _Lenient(self._records.data, self.next_fetch_offset)
        yield from _unpack_records(self)


class _Fetched(memory_records.MemoryRecords):  # type: ignore[misc]
    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.data = data


class _Lenient(memory_records._MemoryRecordsPy):  # type: ignore[misc]
    """The batches from the one that holds `offset`, read slowly, by the decoder in Python."""

    def __init__(self, data: bytes, offset: int) -> None:
        super().__init__(data)
        while _LenientBatch(self._next_slice).next_offset <= offset:
            self._cache_next()

    def next_batch(self) -> Any:
        batch = _LenientBatch(self._next_slice)
        self._cache_next()
        return batch


class _LenientBatch(default_records._DefaultRecordBatchPy):  # type: ignore[misc]
    def __iter__(self) -> Any:
        self._maybe_uncompress()
        self._buffer: bytearray = _LenientBytes(self._buffer)
        return self


class _LenientBytes(bytearray):
    def __getitem__(self, where: Any) -> Any:
        found = super().__getitem__(where)
        return _LenientBytes(found) if isinstance(where, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)
