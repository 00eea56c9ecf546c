"""Columns of cells, as people type them, to ids, flags, numbers and skills."""

import ast
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pandas.api.types import infer_dtype, is_bool_dtype, is_integer_dtype, is_numeric_dtype

from mastery.schemas import limits
from mastery.schemas.log_faults import Faults

if TYPE_CHECKING:
    Cells = pd.Series[Any]
else:
    Cells = pd.Series
Numbers = NDArray[np.float64]

SKILL_SEPARATOR = "~~"
# These mean "no value" in a column of numbers, flags or times. In a column of ids they are ids.
BLANKS = {"", "-", "\N{EN DASH}", "\N{EM DASH}", ".", "na", "n/a", "#n/a", "nan", "nat", "<na>"}
BLANKS |= {"null", "none", "\\n"}
_YES = "true t yes y correct right pass passed wahr vrai verdadero verdadeiro vero waar ja oui"
_NO = "false f no n incorrect wrong fail failed falsch faux falso onwaar nein nee non"
_FLAGS = dict.fromkeys(_YES.split(), 1.0) | dict.fromkeys(_NO.split(), 0.0)
_NUMBER = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?)\s*(%?)", re.ASCII)
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_KINDS_OF_NUMBER = ("integer", "floating", "mixed-integer-float")
# As JSON and Parquet give a cell of skills.
_UNHASHABLE_LISTS = {list, np.ndarray}
_EXACT_INTEGERS = 2**53
_UNREADABLE = np.inf
_LONGEST_TICK = 3


def texts(cells: Cells) -> Cells:
    """Spell each cell as text. An empty cell is missing."""
    cells = _typed(cells)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        names = texts(pd.Series(cells.cat.categories)).array
        return like(cells, names.take(cells.cat.codes.to_numpy(), allow_fill=True))
    if is_integer_dtype(cells):
        return like(cells, pd.array(pa.array(cells).cast(pa.large_string()), dtype="str"))
    # Of one kind only, since True, 1 and 1.0 are equal and are not all spelled alike.
    if cells.dtype == object and infer_dtype(cells) in ("boolean", "integer"):
        codes, distinct = pd.factorize(cells)
        return like(cells, _spelled(distinct.tolist()).take(codes, allow_fill=True))
    if not isinstance(cells.dtype, pd.StringDtype):
        cells = like(cells, _spelled(cells.tolist()))
    cells = cells.astype("str")
    empty = cells == ""
    return cells.mask(empty) if empty.any() else cells


def like(cells: Cells, values: Any) -> Cells:
    """Give values the rows and the heading of the cells that they came from."""
    return pd.Series(values, index=cells.index, name=cells.name, copy=False)


def ids(cells: Cells, faults: Faults, *, any_length: Any = False) -> Cells:
    """Read ids: text stays as it is, and a number becomes its digits."""
    cells = _typed(cells)
    if cells.dtype.kind == "b" or (cells.dtype == object and infer_dtype(cells) != "integer"):
        faults.add(cells, [not _is_id(value) for value in cells], "text or an integer")
    elif cells.dtype.kind == "f":
        faults.add(cells, cells.abs() > _EXACT_INTEGERS, "an id; store long ids as text")
    found = texts(cells)
    longest = pc.max(pc.binary_length(pa.array(found))).as_py() or 0
    if longest > limits.ID_CHARACTERS:
        long = (found.str.len() > limits.ID_CHARACTERS).to_numpy() & ~np.asarray(any_length)
        faults.add(cells, long, f"at most {limits.ID_CHARACTERS} characters")
    return found


def flags(
    cells: Cells, faults: Faults, *, advice: str = "", words: Mapping[str, float] | None = None
) -> Numbers:
    """Read yes and no as 1 and 0. A blank is NaN."""
    known = _FLAGS | dict(words or {})
    values = _numbers(cells, lambda text: known[text] if text in known else _number(text))
    bad = (values != 0) & (values != 1) & ~np.isnan(values)
    faults.add(cells, bad, f"1 or 0, true or false, or yes or no; {advice}")
    return np.where(bad, np.nan, values)


def numbers(cells: Cells, faults: Faults) -> Numbers:
    """Read numbers, with a decimal point or a decimal comma. A blank is NaN."""
    values = _numbers(cells, _number)
    faults.add(cells, np.isinf(values), "a number")
    return np.where(np.isinf(values), np.nan, values)


def counts(cells: Cells, faults: Faults) -> Numbers:
    """Read whole numbers that are not negative. A blank is NaN."""
    values = _numbers(cells, _plain_number)
    good = (values >= 0) & (values <= limits.LARGEST_COUNT) & (values == np.floor(values))
    expected = f"a whole number from 0 to {limits.LARGEST_COUNT}, in digits alone"
    faults.add(cells, ~good & ~np.isnan(values), expected)
    return np.where(good, values, np.nan)


def scores(cells: Cells, faults: Faults, *, out_of: float | Numbers | None = None) -> Numbers:
    """Read marks as shares of `out_of`. A percentage, or a mark such as 3/4, is a share already."""
    values = _numbers(cells, _share)
    expected = "a score from 0 to 1; if marks have another scale, give --max-score"
    if out_of is not None:
        marks = _numbers(cells, _number if np.all(~(np.asarray(out_of) >= 1e3)) else _plain_number)
        is_share = _numbers(cells, lambda text: "%" in text or "/" in text, typed=0.0) == 1
        with np.errstate(all="ignore"):
            values = np.where(is_share, values, marks / out_of)
        expected = "a mark from 0 to " + ("its maximum" if np.ndim(out_of) else f"{out_of:g}")
    bad = (values < 0) | (values > 1)
    faults.add(cells, bad, expected)
    return np.where(bad, np.nan, values + 0.0)


def skills(cells: Cells, faults: Faults, separator: str | None = None) -> NDArray[np.object_]:
    """Read each cell as a tuple of skills: a list, or names with the separator between them."""
    if cells.dtype == object or isinstance(cells.dtype, pd.ArrowDtype):
        values = cells.tolist()
        try:
            if not _UNHASHABLE_LISTS.isdisjoint(map(type, values)):
                values = list(map(_hashable, values))
            codes, distinct = pd.factorize(np.fromiter(values, object, len(cells)))
        except (TypeError, UnicodeError):
            codes, distinct = np.arange(len(cells)), cells.to_numpy(object)
    else:
        codes, distinct = pd.factorize(texts(cells))  # type: ignore[assignment]
    read = [*(_skills(value, separator or SKILL_SEPARATOR) for value in distinct), ()]
    most, longest = limits.SKILLS_ON_A_QUESTION, limits.ID_CHARACTERS
    bad = np.array([names is None for names in read])[codes]
    faults.add(cells, bad, f"up to {most} skills, each of 1 to {longest} characters")
    return np.fromiter((names or () for names in read), object, len(read))[codes]


def is_prose(cells: Cells) -> bool:
    """Whether a column holds only words, such as names or notes, and not one mark among them."""
    filled = [text for text in texts(cells).dropna().str.lower().unique() if text not in BLANKS]
    is_mark = (text in _FLAGS or _share(text) != _UNREADABLE for text in filled)
    # A short word may be someone's own tick, which must not be passed over in silence.
    return any(len(text) > _LONGEST_TICK for text in filled) and not any(is_mark)


def skills_text(names: tuple[str, ...]) -> str:
    """Spell skills in one cell, so that they read back as they are."""
    joined = SKILL_SEPARATOR.join(names)
    plain = _skills(joined, SKILL_SEPARATOR) == names
    return joined if plain else msgspec.json.encode(names).decode()


def _hashable(value: Any) -> Any:
    # Other kinds of array would be spelled differently as Python's values.
    if type(value) is np.ndarray and value.dtype.kind in "OUiu":
        value = value.tolist()
    return tuple(value) if type(value) is list else value


def _skills(value: Any, separator: str) -> tuple[str, ...] | None:
    if isinstance(value, str):
        value = _listed(value, separator)
    elif not isinstance(value, list | tuple | set | np.ndarray):
        value = [] if _text(value) is None else [value]
    if len(value) > limits.SKILLS_ON_A_QUESTION or not all(map(_is_id, value)):
        return None
    names = [
        _text(name) or "" for name in (sorted(value, key=str) if type(value) is set else value)
    ]
    fit = all(0 < len(name) <= limits.ID_CHARACTERS for name in names)
    return tuple(dict.fromkeys(names)) if fit else None


def _listed(text: str, separator: str) -> Any:
    if text.startswith("["):
        with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
            return msgspec.json.decode(text)
    # As pandas writes a column of lists or tuples.
    if text.startswith(("['", "('")) or text == "()":
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            if isinstance(names := ast.literal_eval(text), list | tuple):
                return names
    return [name for part in text.split(separator) if (name := part.strip())]


def _typed(cells: Cells) -> Cells:
    """Give a column of objects, as JSON makes, a type if it is all text. That is far quicker."""
    if cells.dtype == object and infer_dtype(cells) in ("string", "empty"):
        with suppress(UnicodeError, pa.ArrowException):
            return like(cells, pd.array(pa.array(cells, pa.large_string()), dtype="str"))
    return cells


def _is_id(value: Any) -> bool:
    if isinstance(value, str):
        return value.isascii() or _text(value) == value
    if isinstance(value, float):
        return not abs(value) > _EXACT_INTEGERS
    return pd.api.types.is_scalar(value) and not isinstance(value, bool | np.bool_ | bytes)


def _spelled(values: list[Any]) -> Any:
    return pd.array([_text(value) for value in values], dtype="str")


def _text(value: Any) -> str | None:
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if value is None or (pd.api.types.is_scalar(value) and pd.isna(value)):
        return None
    # Spreadsheets keep every number as a float, and so does pandas in a column with a gap.
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.isoformat() if isinstance(value, date | time) else str(value)


def _numbers(cells: Cells, read: Callable[[str], float], typed: float | None = None) -> Numbers:
    if cells.dtype == object and infer_dtype(cells) in _KINDS_OF_NUMBER:
        with suppress(OverflowError):
            cells = like(cells, cells.to_numpy(np.float64, na_value=np.nan))
    if is_bool_dtype(cells) or (is_numeric_dtype(cells) and cells.dtype.kind != "c"):
        values: Numbers = cells.to_numpy(np.float64, na_value=np.nan)
        return values if typed is None else np.full_like(values, typed)
    codes, distinct = pd.factorize(texts(cells))
    spelled = (text.strip().lower() for text in distinct.tolist())
    found = [np.nan if text in BLANKS else read(text) for text in spelled]
    return np.array([*found, np.nan], np.float64)[codes]


def _number(text: str) -> float:
    found = _NUMBER.fullmatch(text.replace(",", "."))
    if not found:
        return _UNREADABLE
    # Decimal, so that 57% is the very number that 0.57 is.
    return float(Decimal(found[1]) / 100 if found[2] else found[1])


def _plain_number(text: str) -> float:
    return _UNREADABLE if _MAYBE_THOUSANDS.fullmatch(text) else _number(text)


def _share(text: str) -> float:
    mark, slash, most = text.partition("/")
    if not slash:
        return _number(text)
    out_of = _number(most.strip())
    return _number(mark.strip()) / out_of if 0 < out_of < _UNREADABLE else _UNREADABLE
