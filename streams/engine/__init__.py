"""Faust on the batched path. Every use of Faust's or aiokafka's private parts is here."""
