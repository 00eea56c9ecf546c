from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from kafka import KafkaAdminClient
from kafka.admin import ConfigResource

from mastery.schemas import MasteryError
from mastery.streams import Connection, Producer
from mastery.streams.local import LocalCluster
from mastery.streams.topic_shapes import SHAPES, faults
from mastery.streams.topics import WrongShapeError, ensure_topics
from support.updates import event_of, raw_records, write_updates
from support.waiting import wait_for

DAY = 86_400_000


@pytest.fixture
def admin(connection):
    with KafkaAdminClient(**connection.client_settings()) as client:
        yield client


def settings_of(admin, topic):
    described = admin.describe_configs([ConfigResource("TOPIC", topic)], config_filter="all")
    return {name: entry["value"] for name, entry in described["topic"][topic].items()}


def counts_of(admin, topics):
    found = {t["name"]: len(t["partitions"]) for t in admin.describe_topics(list(topics))}
    return [found[topic] for topic in topics]


def test_topics_are_created_once_in_the_documented_shape(connection, admin):
    layout, topics = ensure_topics(connection), connection.topics
    assert ensure_topics(connection) == layout
    assert counts_of(admin, topics) == [12, 12, 12, 1, 12]
    shown = ["cleanup.policy", "retention.ms", "min.compaction.lag.ms", "max.message.bytes"]
    kept = {role: settings_of(admin, name) for role, name in topics._asdict().items()}
    for role in ("submissions", "rejected"):
        assert [kept[role][name] for name in shown] == ["delete", str(30 * DAY), "0", "8388608"]
    assert [kept["models"][name] for name in shown[:2]] == ["delete", "-1"]
    shown = ["min.compaction.lag.ms", "max.compaction.lag.ms", "delete.retention.ms"]
    for role, days in (("updates", [1, 7, 30]), ("history", [0, 7, 1])):
        assert kept[role]["cleanup.policy"] == "compact"
        assert [int(kept[role][name]) / DAY for name in shown] == days


def test_a_recreated_submissions_topic_has_a_new_id_and_the_old_count(connection, admin):
    before = ensure_topics(connection, partitions=2)
    admin.delete_topics([connection.topics.submissions])
    wait_for(lambda: connection.topics.submissions not in admin.list_topics(), "the deletion")
    after = ensure_topics(connection)
    assert after.partitions == 2
    assert after.submissions_id != before.submissions_id


def test_racing_for_different_counts_leaves_one_count(connection, admin):
    def attempt(partitions):
        try:
            return ensure_topics(connection, partitions=partitions).partitions
        except WrongShapeError:
            return None

    with ThreadPoolExecutor(4) as pool:
        outcomes = list(pool.map(attempt, [2, 3, 2, 3]))
    assert outcomes in ([2, None, 2, None], [None, 3, None, 3])
    winner = outcomes[0] or outcomes[1]
    assert counts_of(admin, connection.topics) == [winner, winner, winner, 1, winner]


def test_a_topic_in_kafkas_default_shape_is_refused_with_expected_and_actual(connection, admin):
    admin.create_topics({connection.topics.history: {"num_partitions": 1}}, wait_for_metadata=True)
    with pytest.raises(WrongShapeError, match=r"history .*policy is delete, expected compact"):
        ensure_topics(connection)


@pytest.mark.parametrize(
    ("role", "name", "value", "allowed"),
    [
        ("history", "cleanup.policy", "compact,delete", False),
        ("history", "max.compaction.lag.ms", 2**63 - 1, False),
        ("history", "max.message.bytes", 1_048_588, False),
        ("submissions", "cleanup.policy", "compact", False),
        ("submissions", "retention.ms", -1, False),
        ("submissions", "retention.ms", 1000, False),
        ("submissions", "retention.ms", 7 * DAY, True),
        ("submissions", "retention.bytes", 10**9, False),
        ("rejected", "segment.ms", 2**63 - 1, False),
        ("updates", "min.compaction.lag.ms", 0, False),
        ("updates", "delete.retention.ms", 90 * DAY, True),
        ("models", "retention.ms", 365 * DAY, False),
    ],
)
def test_settings_may_differ_unless_they_lose_data_or_keep_it_unbounded(role, name, value, allowed):
    actual = {key: str(setting.value) for key, setting in SHAPES[role].items()}
    assert bool(faults(role, actual | {name: str(value)})) != allowed


@pytest.mark.parametrize(
    "grown", [["submissions"], ["submissions", "updates", "rejected", "history"]]
)
def test_added_partitions_are_refused_with_the_way_out(connection, admin, grown):
    ensure_topics(connection, partitions=2)
    write_updates(connection, ([event_of(f"s{number}") for number in range(20)], "commit"))
    assert ensure_topics(connection).partitions == 2
    topics = [getattr(connection.topics, role) for role in grown]
    admin.create_partitions(dict.fromkeys(topics, 3))
    wait_for(lambda: set(counts_of(admin, topics)) == {3}, "the new partitions")
    with pytest.raises(WrongShapeError, match=r"`mastery export`.*`mastery send`.*new --prefix"):
        ensure_topics(connection)


def test_more_replicas_than_brokers_is_a_clear_error(connection):
    with pytest.raises(MasteryError, match="replication factor of 3 cannot be reached"):
        ensure_topics(connection, replication=3)


def brokers_known_to(node):
    with KafkaAdminClient(**Connection(node.address).client_settings()) as admin:
        return len(admin.describe_cluster()["brokers"])


def test_three_brokers_get_three_replicas_and_survive_the_loss_of_one(runtime, tmp_path):
    with LocalCluster(tmp_path, runtime=runtime) as cluster:
        connection = Connection(cluster.address)
        wait_for(lambda: set(map(brokers_known_to, cluster.brokers)) == {3}, "the nodes to meet")
        ensure_topics(connection, partitions=3)
        with KafkaAdminClient(**connection.client_settings()) as admin:
            for topic in admin.describe_topics(list(connection.topics)):
                assert {len(part["replica_nodes"]) for part in topic["partitions"]} == {3}
                assert settings_of(admin, topic["name"])["min.insync.replicas"] == "2"
        cluster.brokers[0].stop()
        with Producer(connection) as producer:
            producer.erase_course("py101")
        survivor = replace(connection, broker=cluster.brokers[1].address)
        assert len(raw_records(survivor, connection.topics.submissions)) == 3
