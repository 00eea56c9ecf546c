"""Giving each submission its period: a school year, the log's own, or one side of a date."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mastery.schemas.decoding import shown
from mastery.schemas.drift_report import Division
from mastery.schemas.errors import InputError
from mastery.schemas.log_faults import Faults
from mastery.schemas.log_times import DateOrder, times

NO_PERIOD = -1
_SEPTEMBER, _JUNE = (9, 1), (6, 1)
# Outside these years a time is a fault of the export, and has no school year.
_YEARS = range(1900, 2200)

Codes = NDArray[np.int32]
Day = tuple[int, int]


class TooFewPeriodsError(InputError):
    """The log does not have two periods to compare."""


class Periods(NamedTuple):
    """Each row's period, as a place in `names`, which run from the earliest.

    `reasons` gives, for each negative code, why its rows belong to none.
    """

    by: Division
    names: list[str]
    codes: Codes
    reasons: dict[int, str]


@dataclass(frozen=True, kw_only=True)
class Calendar:
    """Where one period ends and the next begins. Days are in `timezone`, or in UTC."""

    split: str | date | None = None
    year_starts: str | None = None
    year_ends: str | None = None
    timezone: str | None = None
    date_order: DateOrder | None = None

    def divide(self, log: pd.DataFrame) -> Periods:
        """Follow the options; failing those, the period column; failing that, the school year."""
        asked = (self.split, self.year_starts, self.year_ends) != (None, None, None)
        if not asked and log["period"].notna().any():
            periods = _named(log)
        elif log["timestamp"].notna().any():
            periods = self._dated(log["timestamp"].to_numpy("datetime64[us]"))
        elif asked:
            raise TooFewPeriodsError("the log has no times, so it cannot be divided by date")
        else:
            raise TooFewPeriodsError(
                "the log has no times and no periods, so there is nothing to compare: "
                "give it a timestamp or a period column, or name one with --column period=HEADING"
            )
        _follow_originals(log, periods.codes)
        return periods

    def _dated(self, moments: NDArray[np.datetime64]) -> Periods:
        starts, ends = self._school_year()
        known = moments[~np.isnat(moments)]
        first, last = (each.astype("datetime64[Y]").astype(int) + 1970 for each in _span(known))
        years = range(max(first - 1, _YEARS.start), min(last + 2, _YEARS.stop))
        # A year that ends in the calendar year after it starts is named for both.
        spans = ends < starts if ends else starts > (1, 1)
        opening = self._midnights([date(year, *starts) for year in years])
        codes = (np.searchsorted(opening, moments, side="right") - 1).astype(np.int32)
        outside = (codes < 0) | (codes == len(years) - 1)
        if ends and years:
            last_days = [date(year + spans, *ends).toordinal() for year in years]
            closing = self._midnights([date.fromordinal(day + 1) for day in last_days])
            outside |= moments >= closing[codes]

        by: Division = "year"
        names = [f"{year}-{(year + 1) % 100:02}" if spans else f"{year}" for year in years]
        if self.split is not None:
            moment, name = self._split()
            by, names = "split", [f"before {name}", f"from {name}"]
            codes = (moments >= moment).astype(np.int32)
        codes[outside], codes[np.isnat(moments)] = -2, NO_PERIOD
        return Periods(by, names, codes, {NO_PERIOD: "with no time", -2: "between school years"})

    def _school_year(self) -> tuple[Day, Day | None]:
        """The northern summer is left out only where the year is the northern one."""
        starts = _day(self.year_starts, "year_starts") if self.year_starts else _SEPTEMBER
        if self.year_ends:
            return starts, _day(self.year_ends, "year_ends")
        return starts, _JUNE if self.year_starts is None and self.split is None else None

    def _midnights(self, days: list[date]) -> NDArray[np.datetime64]:
        cells = pd.Series(np.array(days, "datetime64[us]"))
        return times(cells, Faults(), self.timezone, None).to_numpy("datetime64[us]")

    def _split(self) -> tuple[np.datetime64, str]:
        text = str(self.split).strip().removesuffix(" 00:00:00")
        cells = pd.Series([text], name="split", dtype="str")
        moment = times(cells, Faults(), self.timezone, self.date_order).to_numpy("datetime64[us]")
        if np.isnat(moment[0]):
            raise InputError(f"split: expected a date such as 2020-03-12, got {shown(text)}")
        return moment[0], text


def _span(moments: NDArray[np.datetime64]) -> tuple[np.datetime64, np.datetime64]:
    return moments.min(), moments.max()


def _day(text: str, option: str) -> Day:
    if found := re.fullmatch(r"(\d\d?)-(\d\d?)", str(text).strip()):
        with suppress(ValueError):
            day = date(2001, int(found[1]), int(found[2]))
            return day.month, day.day
    raise InputError(f"{option}: expected a month and a day such as 09-01, got {shown(text)}")


def _named(log: pd.DataFrame) -> Periods:
    """Order the log's periods by their middle times; with none, by the numbers in their names."""
    codes, found = pd.factorize(log["period"])
    names: list[str] = found.tolist()
    middles = log["timestamp"].groupby(codes).median().drop(NO_PERIOD, errors="ignore")
    if middles.notna().all():
        order = np.argsort(middles.to_numpy("datetime64[us]"), kind="stable").tolist()
    else:
        order = sorted(range(len(names)), key=lambda code: _numbers(names[code]))
    places = np.append(np.argsort(order), NO_PERIOD).astype(np.int32)
    ordered = [names[code] for code in order]
    return Periods("period", ordered, places[codes], {NO_PERIOD: "with no period"})


def _numbers(name: str) -> list[int]:
    """Any year goes first, so that "Term 2 2023" comes before "Term 1 2024"."""
    numbers = map(int, re.findall(r"\d+", name))
    return sorted(numbers, key=lambda number: number not in _YEARS)


def corrected(log: pd.DataFrame) -> pd.DataFrame:
    """Return the regrades and voids, with every row that has the event id of one."""
    correcting = log["void"] | (log["revision"] > 0)
    involved = log["event_id"].isin(log["event_id"][correcting]) & log["type"].isna()
    return log.loc[involved, ["student", "event_id", "void", "revision"]]


def _follow_originals(log: pd.DataFrame, codes: Codes) -> None:
    """A regrade or a void goes where the submission that it corrects is, whenever it was made."""
    rows = corrected(log)
    rows = rows.assign(code=codes[rows.index]).sort_values(["void", "revision"], kind="stable")
    codes[rows.index] = rows.groupby(["student", "event_id"])["code"].transform("first")
