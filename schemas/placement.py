"""Which partition holds a student: the one that Kafka's Java client picks for their id."""

import struct

_SEED = 0x9747B28C
_MULTIPLIER = 0x5BD1E995
_MASK = 0xFFFFFFFF


def placement(student: str) -> int:
    """Return the 31-bit MurmurHash2 of the id. Its remainder is the student's partition."""
    key = student.encode()
    whole, spare = divmod(len(key), 4)
    state = _SEED ^ len(key)
    for word in struct.unpack_from(f"<{whole}I", key):
        mixed = word * _MULTIPLIER & _MASK
        state = (state * _MULTIPLIER ^ (mixed ^ mixed >> 24) * _MULTIPLIER) & _MASK
    if spare:
        state = (state ^ int.from_bytes(key[-spare:], "little")) * _MULTIPLIER & _MASK
    state = (state ^ state >> 13) * _MULTIPLIER & _MASK
    return int(state ^ state >> 15) & 0x7FFFFFFF
