"""A local Apache Kafka, run from its jars."""
