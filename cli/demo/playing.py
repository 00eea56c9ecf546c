"""Sending a log to the stage, and taking the mastery events that come of it."""

import math
import time
from collections.abc import Iterator

import pandas as pd
from rich.live import Live

from mastery.cli.demo.board import Board
from mastery.cli.demo.stage import Stage
from mastery.cli.demo.view import LiveView
from mastery.cli.output import notes, say

_FRAMES_A_SECOND = 10
_MOST_ROWS_A_FRAME = 5000
_LINES_WHEN_PIPED = 5


def play(stage: Stage, log: pd.DataFrame) -> None:
    """Send the log at once, and wait for all its events."""
    for _ in _frames(stage, Board(), log, 0):
        pass


def play_in_view(stage: Stage, log: pd.DataFrame, seconds: float) -> Board:
    """Spread the log over `seconds`, and show the class's mastery as the events come back."""
    board = Board()
    if notes.is_terminal:
        view = LiveView(board, log)
        with Live(console=notes, transient=True, auto_refresh=False) as live:
            for sent in _frames(stage, board, log, seconds):
                live.update(view.render(sent, notes.size), refresh=True)
    else:
        step = math.ceil(len(log) / _LINES_WHEN_PIPED)
        for start in range(0, len(log), step):
            *_, sent = _frames(stage, board, log[start : start + step], seconds / _LINES_WHEN_PIPED)
            gained = f"mastery gained {board.changes['gained']:,} times"
            say(f"  {start + sent:,} submissions, {board.events:,} events, {gained}")
    return board


def _frames(stage: Stage, board: Board, log: pd.DataFrame, seconds: float) -> Iterator[int]:
    """Send the log a part at a time, and yield how many rows have gone as the events come back."""
    frames = max(round(seconds * _FRAMES_A_SECOND), 1)
    step = min(math.ceil(len(log) / frames), _MOST_ROWS_A_FRAME)
    started = time.monotonic()
    for start in range(0, len(log), step):
        stage.send(log.iloc[start : start + step])
        sent = min(start + step, len(log))
        due = started + seconds * sent / len(log)
        while updates := stage.take():
            board.add(updates)
            if time.monotonic() >= due:
                break
        yield sent
        time.sleep(max(due - time.monotonic(), 0))
    while not stage.settled():
        board.add(stage.take())
        yield len(log)
