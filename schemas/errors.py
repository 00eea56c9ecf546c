"""Errors that a user can act on. The command line prints them as one line, with no traceback."""


class MasteryError(Exception):
    """Something failed for a reason that the message states in full."""


class InputError(MasteryError, ValueError):
    """An event, file or option is wrong. The message says where and why."""
