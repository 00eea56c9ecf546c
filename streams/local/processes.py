"""Servers that run as child processes, and folders for them, which never outlive this process."""

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

# The server replaces the shell. Beside it a watcher waits for the end of standard input, which
# comes however the parent dies, even by kill -9, and then kills the group that the two make up.
_TETHER = 'exec 3<&0; (read -r _ <&3; kill -s KILL 0) & exec "$@" </dev/null 3<&-'
# The same wait. The pause lets the servers that write to the folder be killed first.
_SWEEPER = 'read -r _; sleep 1; rm -rf -- "$1"'


class TetheredProcess:
    """A child that dies with this process. Its output is added to the file `log`."""

    def __init__(
        self, command: Sequence[str], log: Path, environment: Mapping[str, str] | None = None
    ) -> None:
        self._log = log
        with log.open("ab") as output:
            self._log_start = output.tell()
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _TETHER, "mastery", *command],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env=environment,
                start_new_session=True,
            )

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def output(self) -> str:
        """Return what the process has printed so far."""
        with self._log.open("rb") as log:
            log.seek(self._log_start)
            return log.read().decode(errors="replace")

    def wait(self) -> int:
        """Wait for the process to end by itself, and return its exit status."""
        return self._process.wait()

    def stop(self, patience: float = 30) -> None:
        """Ask the process to end, and kill it if it has not after `patience` seconds."""
        try:
            self._process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(patience)
        finally:
            self.kill()

    def kill(self) -> None:
        """End the process at once, as a crash would."""
        if self.running:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        self._process.wait()
        if self._process.stdin:
            self._process.stdin.close()


@contextmanager
def tethered_folder(prefix: str) -> Iterator[Path]:
    """Make a private temporary folder, which is removed even if this process is killed."""
    folder = TemporaryDirectory(prefix=prefix)
    with subprocess.Popen(
        ["/bin/sh", "-c", _SWEEPER, "mastery", folder.name],
        stdin=subprocess.PIPE,
        start_new_session=True,
    ) as sweeper:
        try:
            yield Path(folder.name)
        finally:
            folder.cleanup()
            sweeper.kill()
