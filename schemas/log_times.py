"""Times as platforms and spreadsheets spell them, to UTC. A date that reads two ways is refused."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from typing import Any, Literal, cast
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mastery.schemas.decoding import shown
from mastery.schemas.errors import InputError
from mastery.schemas.log_cells import BLANKS, Cells, like, texts
from mastery.schemas.log_faults import Faults

DateOrder = Literal["dmy", "mdy", "ymd"]
Times = NDArray[np.datetime64]

# A time is cut at its first colon. Each half then has few distinct values, which are read once.
_UP_TO_THE_HOUR = r"(?i)^(?P<date>.*?)(?:(?:T|[ ,_-]+|,? at )(?P<hour>\d\d?):)?$"
_FROM_THE_MINUTE = (
    r"(?i)^(?:(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?[\s\x{a0}\x{202f}]*"
    r"(?:(?P<half>[ap])\.?m\b\.?)? *(?P<zone>.*?)(?P<year> \d{4})?)?$"
)
_COMPACT = r"^((?:19|20)\d\d)(\d\d)(\d\d)T?(\d\d)(\d\d)(\d\d)(Z|[+-]\d+)?$"
_NUMBER = r"^\d{1,19}([.,]\d+)?$"
_DAY_NUMBER = r"[345]\d{4}(?:[.,]\d+)?"
_THREE_PAIRS = re.compile(r"\d\d-\d\d-\d\d")
_NUMERIC_DATE = re.compile(r"(\d{1,4})([-/.]) ?(\d\d?)[-/.] ?(\d{1,4})\.?", re.ASCII)
_DECORATION = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)|[-/.,]")
_NAMED_MONTHS = ("%d %b %y", "%d %b %Y", "%b %d %y", "%b %d %Y", "%Y %b %d")
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])([01]?\d):?([0-5]\d)?(?: \(.*\))?", re.ASCII)
_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EST": -5, "EDT": -4}
_ZONE_HOURS |= {"CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_SPREADSHEET_DAYS = (30_000, 60_000)
_SPREADSHEET_EPOCH = 25_569
_NOT_A_TIME = np.datetime64("NaT", "us")


def times(cells: Cells, faults: Faults, zone: str | None, order: DateOrder | None) -> Cells:
    """Read times. One that names no zone is in `zone`, or in UTC."""
    local = _zone(zone) if zone else UTC
    if local is None:
        raise InputError(f"--timezone: {shown(zone)} is not a zone such as Europe/Paris or +02:00")
    if cells.dtype.kind == "M":
        values = cells.dt.tz_convert(None) if cells.dt.tz else cells
        found = _in_utc(values.to_numpy("datetime64[us]"), UTC if cells.dt.tz else local)
    else:
        found = _read(texts(cells), faults, local, order)
    beyond = (found < np.datetime64(datetime.min)) | (found > np.datetime64(datetime.max))
    faults.add(cells, beyond, "a time in the years 1 to 9999")
    found = np.where(beyond, _NOT_A_TIME, found)
    return like(cells, pd.DatetimeIndex(found).tz_localize(UTC).array)


def in_zones(clocks: Cells, zones: Cells) -> Cells:
    """Put each row's zone after its time, unless the time has a zone of its own."""
    is_day_number = clocks.str.fullmatch(_DAY_NUMBER)
    if is_day_number.any():
        clocks, moments = clocks.copy(), _from_numbers(pa.array(clocks[is_day_number]), UTC)
        clocks[is_day_number] = np.datetime_as_string(moments, "s")
    bare = clocks.str.contains(r"\d:\d\d(?::[\d.]+)?(?: ?[AaPp][Mm])?$")
    bare &= ~clocks.str.contains(r":[\d.]+ ?[+-]\d\d:\d\d$")
    return clocks.mask(bare & zones.notna() & ~zones.isin(BLANKS), clocks + " " + zones)


def _read(cells: Cells, faults: Faults, local: tzinfo, order: DateOrder | None) -> Times:
    text = pa.array(cells)
    for kind, zone in ((pa.timestamp("us", "UTC"), UTC), (pa.timestamp("us"), local)):
        with suppress(pa.ArrowInvalid):
            # A cast that fails takes far longer than one that works, so a few rows go first.
            text[:100].cast(kind)
            return _in_utc(_array(text.cast(kind)), zone)
    text = pc.utf8_trim_whitespace(text.fill_null(""))
    text = pc.replace_substring_regex(text, _COMPACT, r"\1-\2-\3 \4:\5:\6\7")
    blank = _array(pc.is_in(pc.utf8_lower(text), pa.array(sorted(BLANKS))))
    is_number = _array(pc.match_substring_regex(text, _NUMBER))
    found = np.full(len(cells), _NOT_A_TIME)
    found[is_number] = _from_numbers(text.filter(is_number), local)
    spelled = ~is_number & ~blank
    if spelled.any():
        found[spelled] = _from_words(text.filter(spelled), cells[spelled], faults, local, order)
    bad = np.isnat(found) & ~blank
    faults.add(cells, bad & is_number, "a time; if it only orders rows, give --column order=NAME")
    faults.add(cells, bad, "a date and time, such as 2026-09-14T10:03:00Z")
    return found


def _from_numbers(text: Any, local: tzinfo) -> Times:
    """Read epoch times in any unit, dates such as 20260914, and a spreadsheet's day numbers."""
    text = pc.replace_substring(text, ",", ".")
    sizes = _array(text.cast(pa.float64()))
    if np.all((sizes >= _SPREADSHEET_DAYS[0]) & (sizes < _SPREADSHEET_DAYS[1])):
        seconds = np.round((sizes - _SPREADSHEET_EPOCH) * 86_400).astype("datetime64[s]")
        return _in_utc(seconds.astype("datetime64[us]"), local)
    if np.all((sizes > 19e6) & (sizes < 21e6)):
        days = pd.to_datetime(_array(text), format="%Y%m%d", errors="coerce")
        return _in_utc(days.to_numpy("datetime64[us]"), local)
    # Between 1973 and 5138, the units' ranges do not overlap.
    scale = np.select([sizes < 1e11, sizes < 1e14, sizes < 1e17], [1e6, 1e3, 1], 1e-3)
    micros = np.round(sizes * scale).astype(np.int64)
    for row in np.flatnonzero(sizes >= 1e17):
        micros[row] = int(Decimal(text[row].as_py()) / 1000)
    return np.where(sizes >= 1e8, micros.astype("datetime64[us]"), _NOT_A_TIME)


def _from_words(
    text: Any, cells: Cells, faults: Faults, local: tzinfo, order: DateOrder | None
) -> Times:
    has_clock = pc.match_substring(text, ":")
    halves = pc.split_pattern(pc.if_else(has_clock, text, _joined(text, ":")), ":", max_splits=1)
    heads = pc.list_element(halves, 0)
    early, head = _parts(pc.if_else(has_clock, _joined(heads, ":"), heads), _UP_TO_THE_HOUR)
    late, tail = _parts(pc.list_element(halves, 1), _FROM_THE_MINUTE)

    def number(digits: Cells) -> NDArray[np.int64]:
        return np.asarray(pa.array(digits.fillna("").str.rjust(1, "0")).cast(pa.int64()))

    year_codes, years = pd.factorize(tail["year"].fillna(""))
    day_codes, day_names = pd.factorize(head["date"].fillna(""))
    codes, pairs = pd.factorize(day_codes[early] * len(years) + year_codes[late])
    dates = [day_names[pair // len(years)] + years[pair % len(years)] for pair in pairs]
    order = order or _date_order(dates, codes, cells, faults.unit)
    days = np.array([_date(day, order) for day in dates], "datetime64[D]")[codes]
    minute, second = number(tail["minute"]), number(tail["second"])
    micros = (minute * 60 + second) * 1_000_000 + number(tail["fraction"].str[:6].str.ljust(6, "0"))
    am, pm = ((tail["half"].str.lower() == half).to_numpy()[late] for half in "ap")
    hour = number(head["hour"])[early]
    good = ((minute < 60) & (second <= 60))[late] & (hour < np.where(am, 13, 24))
    good &= (tail["minute"].fillna("") != "").to_numpy()[late] == _array(has_clock)
    hour = np.where(am | pm, hour % 12 + 12 * pm, hour)
    clock = (hour * 3_600_000_000 + micros[late]).astype("timedelta64[us]")
    found = np.where(good, days + clock, _NOT_A_TIME)
    zone_codes, names = pd.factorize(tail["zone"].fillna(""))
    for code, rows in pd.Series(found).groupby(zone_codes[late]).indices.items():
        name = str(names[cast(int, code)])
        zone = _zone(name) if name else local
        found[rows] = _in_utc(found[rows], zone) if zone else _NOT_A_TIME
    return found


def _joined(text: Any, ending: str) -> Any:
    return pc.binary_join_element_wise(text, pa.scalar(ending, text.type), pa.scalar("", text.type))


def _parts(text: Any, pattern: str) -> tuple[NDArray[np.intp], dict[str, Cells]]:
    """Match each distinct text. Returns each row's place among them, and the pattern's groups."""
    codes, distinct = pd.factorize(pd.Series(pd.array(text, dtype="str")))
    found = pc.extract_regex(pa.array(distinct), pattern)
    groups = {part.name: pc.struct_field(found, part.name) for part in found.type}
    return codes, {name: pd.Series(pd.array(each, dtype="str")) for name, each in groups.items()}


def _date_order(dates: list[str], codes: Any, cells: Cells, unit: str) -> DateOrder:
    """Tell 03/04/2026 by the other dates in its column."""

    def ambiguity(code: int, cause: str, orders: str) -> InputError:
        row = int(np.argmax(codes == code))
        return InputError(
            f"{unit} {cells.index[row]}, column {shown(cells.name)}: {shown(cells.iloc[row])} "
            f"is ambiguous, as {cause}; give --date-order {orders}"
        )

    today = datetime.now(UTC).date()
    if all(
        _THREE_PAIRS.fullmatch(day) and (_date(day, "ymd") or date.max) <= today for day in dates
    ):
        raise ambiguity(0, "its year may be first or last", "ymd, dmy or mdy")
    readings = [(_date(day, "dmy"), _date(day, "mdy")) for day in dates]
    day_first = any(dmy and not mdy for dmy, mdy in readings)
    month_first = any(mdy and not dmy for dmy, mdy in readings)
    if day_first != month_first:
        return "dmy" if day_first else "mdy"
    for code, (dmy, mdy) in enumerate(readings):
        # Nobody who puts the month first writes dates with dots.
        if dmy != mdy and (month_first or "." not in dates[code]):
            cause = "the column has dates both ways" if day_first else f"it may be {dmy} or {mdy}"
            raise ambiguity(code, cause, "dmy or --date-order mdy")
    return "dmy"


def _date(text: str, order: DateOrder) -> date | None:
    text = text.lower().strip()
    if found := _NUMERIC_DATE.fullmatch(text):
        places = "ymd" if len(found[1]) > 2 else order
        fields = dict(zip(places, found.group(1, 3, 4), strict=True))
        text = f"{fields['d']} {fields['m']} {fields['y']}"
        spellings: tuple[str, ...] = ("%d %m %y", "%d %m %Y")
    else:
        words = _DECORATION.sub(" ", text).split()
        text = " ".join(word[:3] if word.isalpha() else word for word in words)
        spellings = _NAMED_MONTHS
    for spelling in spellings:
        with suppress(ValueError):
            return datetime.strptime(text, spelling).date()
    return None


def _zone(name: str) -> tzinfo | None:
    if name.upper() in _ZONE_HOURS:
        return timezone(timedelta(hours=_ZONE_HOURS[name.upper()]))
    if found := _OFFSET.fullmatch(name):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return timezone(-offset if found[1] == "-" else offset)
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    return None


def _in_utc(local: Times, zone: tzinfo) -> Times:
    if isinstance(zone, timezone):
        return local - np.timedelta64(zone.utcoffset(None))
    # Far from the present, a zone's rules overflow. Such times are refused later anyway.
    near = (local > np.datetime64("1900")) & (local < np.datetime64("2200"))
    # When the clocks go back an hour comes twice, and the first is taken.
    aware = pd.DatetimeIndex(np.where(near, local, _NOT_A_TIME)).tz_localize(
        zone, ambiguous=np.ones(len(local), bool), nonexistent="shift_forward"
    )
    return np.where(near, aware.tz_convert(None).to_numpy("datetime64[us]"), local)


def _array(values: Any) -> NDArray[Any]:
    return np.asarray(values.to_numpy(zero_copy_only=False))
