"""A course's histories, compressed in memory. No copy of them is ever written to disk."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import feather

from mastery.models.catalog import Numbering


class StoredCourse:
    """Parts of a log. Each student's rows are all in one part, in the order that they arrived."""

    def __init__(self) -> None:
        self._parts: list[pa.Buffer] = []
        self._tags: Numbering[tuple[str, ...]] = Numbering()

    def add(self, part: pd.DataFrame) -> None:
        """Keep the submissions of some more students."""
        tags = np.fromiter(map(self._tags.__getitem__, part["skills"]), np.int32, len(part))
        sink = pa.BufferOutputStream()
        feather.write_feather(part.assign(skills=tags).reset_index(drop=True), sink, "zstd")
        self._parts.append(sink.getvalue())

    def parts(self, students: "pd.Index[str] | None" = None) -> Iterator[pd.DataFrame]:
        """Yield the parts, with everybody or with only these students."""
        tags = np.fromiter(self._tags.names, object, len(self._tags))
        for packed in self._parts:
            part = feather.read_table(pa.BufferReader(packed)).to_pandas()
            if students is not None:
                codes, names = pd.factorize(part["student"])
                part = part[(students.get_indexer(names) >= 0)[codes]].reset_index(drop=True)
            yield part.assign(skills=pd.Series(tags[part["skills"].to_numpy()], dtype=object))

    def log(self, students: "pd.Index[str]") -> pd.DataFrame:
        """Return these students' log in time order, so that a question's latest tags come last."""
        parts, times, owners = [], [], []
        for part in self.parts(students):
            parts.append(part)
            # As in the tracker, a submission with no time follows its student's latest so far.
            given = pd.Series(part["timestamp"].to_numpy("datetime64[us]").view(np.int64))
            latest = given.groupby(part["student"], sort=False).cummax()
            times.append(np.where(part["timestamp"].isna(), latest, given))
            codes, names = pd.factorize(part["student"])
            owners.append(students.get_indexer(names)[codes])
        # Ties go by student, so that the model does not depend on how the topics are partitioned.
        order = np.lexsort((np.concatenate(owners), np.concatenate(times)))
        # A column at a time, so that the log is never in memory twice.
        columns = {}
        for name in list(parts[0].columns):
            column = pd.concat([part.pop(name) for part in parts], ignore_index=True)
            columns[name] = column.take(order).reset_index(drop=True)
        return pd.DataFrame(columns, copy=False)


def gather(parts: Iterable[pd.DataFrame]) -> dict[str, StoredCourse]:
    """Sort histories by course. Erasures are left out: erased students have no history."""
    courses: defaultdict[str, StoredCourse] = defaultdict(StoredCourse)
    for part in parts:
        for course, rows in part[part["type"].isna()].groupby("course", sort=False):
            courses[str(course)].add(rows)
    return dict(sorted(courses.items()))
