"""Keep a SQLite table equal to the mastery topic: python consume_sqlite.py mastery.db"""

import argparse
import sqlite3
import uuid
from contextlib import closing

from mastery.schemas import Deleted
from mastery.streams import Consumer

TABLES = """
CREATE TABLE IF NOT EXISTS consumer_group (name TEXT);
CREATE TABLE IF NOT EXISTS mastery (
    course TEXT, student TEXT, skill TEXT, responses INTEGER, bkt REAL, mastered INTEGER,
    PRIMARY KEY (course, student, skill)
)"""
SET = "INSERT OR REPLACE INTO mastery VALUES (?, ?, ?, ?, ?, ?)"
DELETE = "DELETE FROM mastery WHERE course = ? AND student = ? AND skill = ?"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("database")
parser.add_argument("--until-idle", type=float, help="stop after this many quiet seconds")
options = parser.parse_args()

with closing(sqlite3.connect(options.database)) as database:
    database.execute("PRAGMA secure_delete = ON")
    database.executescript(TABLES)
    # Kafka keeps the group's place. A new database gets a new group, and so reads from the start.
    with database:
        if not database.execute("SELECT name FROM consumer_group").fetchone():
            database.execute("INSERT INTO consumer_group VALUES (?)", [f"sqlite-{uuid.uuid4()}"])
    [group] = database.execute("SELECT name FROM consumer_group").fetchone()

    with Consumer(group=group, until_idle=options.until_idle) as consumer:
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
