"""EMA, N-CCR and BKT in plain Python, for the peers: no history, and no check for duplicates."""

import json
import sys
from pathlib import Path
from typing import Any

BROKER, INPUT, OUTPUT, GROUP, MODEL_FILE, STATE_DIR = sys.argv[1:7]

_MODEL = json.loads(Path(MODEL_FILE).read_text())
_RATES = ("prior", "learn", "guess", "slip", "forget")
_SKILLS_OF = {
    question: [(name, *(_MODEL["skills"][name][rate] for rate in _RATES)) for name in names]
    for question, names in _MODEL["q_matrix"].items()
}


def update(student: dict[str, Any], submission: dict[str, Any]) -> list[dict[str, Any]]:
    """Advance a student's state, which starts as an empty dict, and return the mastery events."""
    right, events = submission["correct"], []
    sequence = student[""] = student.get("", 0) + 1
    for skill, prior, learn, guess, slip, forget in _SKILLS_OF[submission["question"]]:
        responses, ema, streak, known, first = student.get(skill) or (0, 0.0, 0, prior, None)
        was_mastered = responses > 0 and known >= 0.95
        evidence = known * (1 - slip if right else slip)
        posterior = evidence / (evidence + (1 - known) * (guess if right else 1 - guess))
        known = min(posterior * (1 - forget) + (1 - posterior) * learn, 1 - 1e-9)
        ema, streak, mastered = 0.7 * ema + 0.3 * right, streak + 1 if right else 0, known >= 0.95
        if mastered and first is None:
            first = submission["timestamp"]
        student[skill] = (responses + 1, ema, streak, known, first)
        events.append(
            {
                "course": "default",
                "student": submission["student"],
                "skill": skill,
                "group": submission.get("group"),
                "responses": responses + 1,
                "ema": ema,
                "streak": streak,
                "nccr": streak >= 3,
                "bkt": known,
                "mastered": mastered,
                "first_mastered_at": first,
                "change": None if mastered == was_mastered else "gained" if mastered else "lost",
                "model": 1,
                "sequence": sequence,
                "cause": "submission",
                "event_id": submission["event_id"],
                "question": submission["question"],
                "timestamp": submission["timestamp"],
                "correct": right,
                "expected": None,
            }
        )
    return events


def key_of(event: dict[str, Any]) -> dict[str, str]:
    """Return an event's key."""
    return {"course": event["course"], "student": event["student"], "skill": event["skill"]}
