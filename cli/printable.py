"""Users' text on a terminal."""


def printable(text: str) -> str:
    """Spell out what a terminal would obey rather than show, such as escapes and line ends."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
