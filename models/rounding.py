"""How a score is shortened for people to read."""

from typing import Any


def rounded_down(shares: Any, decimals: int = 3) -> Any:
    """Shorten a number or an array. If it were rounded, 0.9496 would seem to have reached 0.95."""
    scale = 10**decimals
    return (shares * scale + 1e-8) // 1 / scale
