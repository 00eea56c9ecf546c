"""Ending a command when it is told to."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Long enough to be out of the hook that asks for it, where it would be discarded again.
_REPEAT_SECONDS = 0.01
# Standard output may be a pipe that nobody reads.
_FLUSH_SECONDS = 2


def exit_on_termination() -> None:
    """End on SIGTERM without unwinding, for a command that has nothing to put away.

    The default action is the same, but does not apply to process 1, as in a container.
    """
    signal.signal(signal.SIGTERM, lambda number, _: os._exit(128 + number))


def interrupt_on_termination() -> None:
    """Treat SIGTERM and a closed terminal as Ctrl-C, so that what was started is stopped."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Under nohup the hang-up is ignored, and should stay so.
    if signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)


@contextmanager
def exiting_on_interrupt() -> Iterator[None]:
    """Exit with status 130 after Ctrl-C, even one that Python discards in a finalizer."""
    interrupted = False

    def discarded(error: "sys.UnraisableHookArgs") -> None:
        nonlocal interrupted
        if error.exc_type is KeyboardInterrupt:
            interrupted = True
            _interrupt_in(_REPEAT_SECONDS)
        else:
            sys.__unraisablehook__(error)

    sys.unraisablehook = discarded
    try:
        yield
    except KeyboardInterrupt:
        interrupted = True
    finally:
        # Also if the command ended before the repeat: numba fails when its callback is cut short.
        if interrupted:
            _exit_interrupted()
        sys.unraisablehook = sys.__unraisablehook__


def _exit_interrupted() -> None:
    try:
        _interrupt_in(_FLUSH_SECONDS)
        sys.stdout.flush()
    finally:
        # A normal exit would wait for the threads that are still fitting.
        os._exit(128 + signal.SIGINT)


def _interrupt_in(seconds: float) -> None:
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, seconds)
