"""Ending a command when it is told to."""

import os
import signal
import sys

# Long enough to be out of the hook that asks for it, where it would be discarded again.
_INTERRUPT_AGAIN_SECONDS = 0.01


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


def repeat_lost_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Raise again a Ctrl-C that came during a finalizer, where Python discards any exception."""
    if lost.exc_type is KeyboardInterrupt:
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, _INTERRUPT_AGAIN_SECONDS)
    else:
        sys.__unraisablehook__(lost)
