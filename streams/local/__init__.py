"""Apache Kafka on this machine, with neither Docker nor Maven."""

from mastery.streams.local.broker import LocalBroker, LocalCluster
from mastery.streams.local.jars import NoLocalKafkaError
from mastery.streams.local.runtime import KafkaRuntime, kafka_runtime

__all__ = ["KafkaRuntime", "LocalBroker", "LocalCluster", "NoLocalKafkaError", "kafka_runtime"]
