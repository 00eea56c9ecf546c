"""Running the `mastery` command as a user does."""

import subprocess
import sys
from pathlib import Path

MASTERY = str(Path(sys.executable).with_name("mastery"))


def mastery(*arguments, check=True, **options):
    done = subprocess.run(
        [MASTERY, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == 0 or not check, done.stderr
    return done
