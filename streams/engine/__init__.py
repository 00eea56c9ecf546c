"""Faust on the batched path. Every use of its or the Kafka clients' private parts is here."""
