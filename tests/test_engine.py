"""streams/engine/ uses private parts of its libraries. This names what an upgrade moved."""

import inspect
from importlib import import_module

import pytest

PRIVATE_PARTS = {
    "faust.app.base:App": [
        "def _new_transport(",
        "def _create_directories(",
        "def _on_rebalance_when_stopped(",
        "def _fetcher(",
    ],
    "faust.tables.manager:TableManager": ["def _update_channels(", "._recovery ", "._changelogs["],
    "faust.transport.consumer:Fetcher": ["._drain_messages("],
    "faust.transport.drivers.aiokafka:Consumer": ["def _new_consumer_thread("],
    "faust.transport.drivers.aiokafka:AIOKafkaConsumerThread": [
        "def _create_worker_consumer(",
        "def _ensure_consumer(",
    ],
    "aiokafka.consumer.consumer:AIOKafkaConsumer": ["._subscription =", "._coordinator ="],
    "aiokafka.consumer.fetcher:PartitionRecords": [
        "self._consumer_record(tp, record)",
        "self._unpack_records()",
        "self._contains_abort_marker(",
        "._records =",
        "._records_iterator =",
    ],
    "aiokafka.consumer.fetcher:Fetcher": ["= MemoryRecords("],
    "aiokafka.record.memory_records:_MemoryRecordsPy": ["._next_slice", "def _cache_next("],
    "aiokafka.record.default_records:_DefaultRecordBatchPy": ["def _maybe_uncompress(", "._buffer"],
    "aiokafka.consumer.group_coordinator:GroupCoordinator": ["await self._do_heartbeat()"],
    "aiokafka.producer.producer:AIOKafkaProducer": ["._txn_manager =", "._sender ="],
    "aiokafka.producer.message_accumulator:BatchBuilder": ["._builder =", "._relative_offset ="],
    "aiokafka.producer.transaction_manager:TransactionManager": ["def maybe_add_partition_to_txn("],
    "kafka.consumer.group:KafkaConsumer": ["._fetcher ="],
    "kafka.consumer.fetcher:Fetcher": ["= self.PartitionRecords(", "self._unpack_records("],
    "kafka.record.memory_records:MemoryRecords": ["._buffer ="],
}


@pytest.mark.parametrize("owner", PRIVATE_PARTS)
def test_the_private_parts_are_where_they_were(owner):
    module, name = owner.split(":")
    source = inspect.getsource(getattr(import_module(module), name))
    moved = [part for part in PRIVATE_PARTS[owner] if part not in source]
    assert not moved, f"{owner} no longer has {moved}: review streams/engine/"
