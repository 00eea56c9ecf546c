"""The docs' pages, and a shell in which their examples run as a reader would type them."""

import re
import shlex
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), ROOT / "examples/README.md"]

_FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
_NEEDS_MORE = re.compile(r"^(python3 -m venv|pip|docker|kubectl) .*\n", re.MULTILINE)
_ANOTHER_HOST = "example.edu"

_READER = r"""
set -Eeuo pipefail
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
PATH=%(bin)s:$PATH
exec > %(results)s

# A reader gives a server a terminal of its own, and goes on when it says that it is up.
# They watch again if the worker has published nothing yet.
mastery() {
  case "$*" in
    broker* | worker*)
      local log=server-$((++servers)).log
      command mastery "$@" > "$log" 2>&1 &
      until grep -qsE 'Kafka is ready|assigned partitions' "$log"; do
        kill -0 $! || { cat "$log" >&2; return 1; }
        sleep 0.1
      done ;;
    watch*)
      for _ in {1..20}; do
        command mastery "$@" > watched.jsonl
        [ ! -s watched.jsonl ] || { cat watched.jsonl; return; }
      done
      echo "no mastery event came" >&2
      return 1 ;;
    *) command mastery "$@" ;;
  esac
}
servers=0

# A reader sees an error in the answer.
curl() {
  command curl --silent --show-error --fail "$@"
}
"""


def blocks(page, language):
    return [code for fence, code in _FENCE.findall(page.read_text()) if fence == language]


def prose(page):
    return _FENCE.sub("", page.read_text())


def commands(page):
    """Return the page's shell, with each command on one line."""
    return [code.replace("\\\n", " ") for code in blocks(page, "sh")]


def runnable(page):
    """Return the page's shell without what needs an installer, Docker, a cluster or a host."""
    here = [code for code in commands(page) if _ANOTHER_HOST not in code]
    return _NEEDS_MORE.sub("", "".join(here))


def python(page):
    """Return the page's Python as one program, since a block may use the names of the last."""
    return "\n".join(blocks(page, "python"))


def as_a_reader(shell, results):
    """Return the command that runs this shell, and stops at its first failure.

    Standard output goes to the file `results`, apart from progress and warnings.
    """
    paths = {"bin": Path(sys.executable).parent, "results": results}
    quoted = {name: shlex.quote(str(path)) for name, path in paths.items()}
    return ["bash", "-c", _READER % quoted + shell]
