"""How the demo looks in a terminal. Height carries each value, so colour is never needed."""

import pandas as pd
from rich.console import ConsoleDimensions, Group, RenderableType
from rich.table import Table
from rich.text import Text

from mastery.cli.demo.board import Board, Tally
from mastery.cli.printable import printable
from mastery.schemas import MasteryEvent
from mastery.schemas.mastery_event import Update

_LEVELS = "▁▂▃▄▅▆▇"
_MASTERED, _LEARNING = "bright_blue", "yellow"
_NAME_WIDTH = 24
_SHARE_WIDTH = 14
_CLASS_SIZE = 25
_LINES_ROUND_THE_SKILLS = 13
_SKILLS_IN_THE_SUMMARY = 15


class LiveView:
    """A class's mastery of each skill, beside everybody's, and the latest changes."""

    def __init__(self, board: Board, log: pd.DataFrame) -> None:
        self._board, self._log = board, log
        groups = log["group"].mode()
        in_view = log if groups.empty else log[log["group"] == groups[0]]
        self._students = sorted(in_view["student"].value_counts().index[:_CLASS_SIZE].tolist())
        self._whose = "the busiest" if groups.empty else printable(groups[0])

    def render(self, sent: int, size: ConsoleDimensions) -> RenderableType:
        tallies = self._board.tallies(max(size.height - _LINES_ROUND_THE_SKILLS, 3))
        names = max((len(tally.skill) for tally in tallies), default=0)
        name_width = min(max(names, 12), _NAME_WIDTH)
        students = self._students[: max((size.width - name_width - _SHARE_WIDTH - 4) // 2, 1)]
        table = Table(box=None, pad_edge=False, header_style="dim")
        table.add_column("Skill", width=name_width, no_wrap=True)
        table.add_column(Text(f"{len(students)} students: {self._whose}"), no_wrap=True)
        table.add_column("All students", no_wrap=True)
        for tally in tallies:
            latest = self._board.latest[tally.skill]
            cells = Text(" ").join(_cell(latest.get(student)) for student in students)
            table.add_row(Text(printable(tally.skill)), cells, _share(tally, 9))
        legend = Text.assemble(
            "· not started   ",
            (_LEVELS, _LEARNING),
            " chance of knowing it (BKT)   ",
            ("✓", _MASTERED),
            " mastered",
            no_wrap=True,
        )
        changes = [event_line(event) for event in self._board.recent]
        return Group("", self._heading(sent), "", table, "", legend, "", *changes)

    def _heading(self, sent: int) -> Text:
        moment = self._log["timestamp"].iloc[max(sent - 1, 0)]
        return Text.assemble(
            ("" if pd.isna(moment) else f"{moment:%d %b %Y}  ", "bold"),
            _bar(sent / len(self._log), 16, "cyan"),
            f"  {sent:,} submissions, {self._board.events:,} mastery events",
            no_wrap=True,
        )


def summary_table(board: Board) -> Table:
    table = Table(box=None, pad_edge=False, header_style="bold")
    table.add_column("Skill", max_width=2 * _NAME_WIDTH - 12, no_wrap=True)
    table.add_column("Students", justify="right")
    table.add_column("Mastered", justify="right")
    table.add_column("", no_wrap=True)
    for tally in board.tallies(_SKILLS_IN_THE_SUMMARY):
        counts = f"{tally.students:,}", f"{tally.mastered:,}"
        table.add_row(Text(printable(tally.skill)), *counts, _share(tally, 16))
    if hidden := len(board.tallies()) - table.row_count:
        table.add_row(f"and {hidden:,} less practised")
    return table


def event_line(update: Update) -> Text:
    student, skill = printable(update.student), (printable(update.skill), "bold")
    if not isinstance(update, MasteryEvent):
        return Text.assemble(f"{student} has no record of ", skill, " now", no_wrap=True)
    verb = {
        "gained": (" mastered ", _MASTERED),
        "lost": (" lost ", _LEARNING),
        None: (" practised ", ""),
    }[update.change]
    state = f"response {update.responses}, BKT {update.bkt:.2f}, EMA {update.ema:.2f}"
    details = f"  {state}, streak {update.streak}", "dim"
    return Text.assemble(student, verb, skill, details, no_wrap=True, overflow="ellipsis")


def _cell(event: MasteryEvent | None) -> Text:
    if event is None:
        return Text("·", "dim")
    if event.mastered:
        return Text("✓", _MASTERED)
    return Text(_LEVELS[min(int(event.bkt * len(_LEVELS)), len(_LEVELS) - 1)], _LEARNING)


def _share(tally: Tally, width: int) -> Text:
    return _bar(tally.share, width, _MASTERED) + Text(f" {tally.share:4.0%}")


def _bar(share: float, width: int, style: str) -> Text:
    filled = round(share * width)
    return Text.assemble(("━" * filled, style), ("┄" * (width - filled), "dim"))
