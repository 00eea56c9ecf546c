"""Keep a SQLite table equal to the mastery topic: python consume_sqlite.py mastery.db"""

import argparse
import sqlite3
from contextlib import closing

from mastery.schemas import Deleted
from mastery.streams import Consumer

TABLE = """
CREATE TABLE IF NOT EXISTS mastery (
    course TEXT, student TEXT, skill TEXT, responses INTEGER, bkt REAL, mastered INTEGER,
    PRIMARY KEY (course, student, skill)
)"""
SET = "INSERT OR REPLACE INTO mastery VALUES (?, ?, ?, ?, ?, ?)"
DELETE = "DELETE FROM mastery WHERE course = ? AND student = ? AND skill = ?"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("database")
parser.add_argument("--group", default="sqlite", help="give each database a group of its own")
parser.add_argument("--until-idle", type=float, help="stop after this many quiet seconds")
options = parser.parse_args()

with (
    closing(sqlite3.connect(options.database)) as database,
    Consumer(group=options.group, from_start=True, until_idle=options.until_idle) as consumer,
):
    database.execute("PRAGMA secure_delete = ON")
    database.execute(TABLE)
    # A batch counts as handled once the next is asked for, which is after this transaction.
    # A crash may repeat a batch, and that is harmless: the last value of a key is the truth.
    for updates in consumer.batches():
        with database:
            for update in updates:
                key = (update.course, update.student, update.skill)
                if isinstance(update, Deleted):
                    database.execute(DELETE, key)
                else:
                    database.execute(SET, (*key, update.responses, update.bkt, update.mastered))
