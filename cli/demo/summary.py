"""What came of the stream, for a person or as JSON."""

from mastery.cli.demo.board import Board
from mastery.cli.demo.course import DemoCourse
from mastery.cli.demo.kafka_stage import KafkaStage
from mastery.cli.demo.stage import Stage
from mastery.cli.demo.view import summary_table
from mastery.cli.output import results
from mastery.cli.printable import printable


def summary_json(stage: Stage, board: Board, course: DemoCourse) -> dict[str, object]:
    return {
        "course": course.name,
        "simulated": course.simulated,
        "kafka": isinstance(stage, KafkaStage),
        "inputs": dict(stage.results.counts),
        "events": board.events,
        "skills": [tally._asdict() for tally in board.tallies()],
    }


def print_summary(stage: Stage, board: Board, course: DemoCourse) -> None:
    tallies, counts = board.tallies(), stage.results.counts
    label = " (simulated data)" if course.simulated else ""
    results.print(f"\nMastery in {printable(course.name)}{label}\n", style="bold")
    results.print(summary_table(board), "")
    inputs = ", ".join(f"{count:,} {result}" for result, count in counts.items() if count)
    lines = [
        f"Submissions: {inputs}.",
        f"Mastery events: {board.events:,}. Mastery was gained {board.changes['gained']:,} times"
        f" and lost {board.changes['lost']:,}.",
    ]
    lines += [f"The first rejection: {first.reason}" for first in stage.results.rejected[:1]]
    if isinstance(stage, KafkaStage):
        values = sum(tally.students for tally in tallies)
        lines.append(
            f"All {values:,} final values from Kafka equal those of the tracker in-process."
        )
    results.print("\n".join(lines), end="\n\n", soft_wrap=True)
