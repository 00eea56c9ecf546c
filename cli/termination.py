"""Ending a command that runs until it is stopped."""

import signal


def interrupt_on_termination() -> None:
    """Treat SIGTERM and a closed terminal as Ctrl-C, so that what was started is stopped."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Under nohup the hang-up is ignored, and should stay so.
    if signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
