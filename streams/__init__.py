"""Kafka: the clients, the Faust worker and a local broker."""
