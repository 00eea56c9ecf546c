"""Filling in a template. Every page extends layout.html, and needs no other file or network."""

import math
import os
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from mastery.schemas.files import whole_file

NO_VALUE = "\N{EN DASH}"


def render(template: str, /, **values: object) -> str:
    """Fill in a template from this folder. All values are escaped, except drawn charts."""
    return _environment().get_template(template).render(values)


def write_page(path: str | os.PathLike[str], page: str) -> None:
    """Write a page whole, or not at all."""
    with whole_file(path) as draft:
        draft.write_text(page, encoding="utf-8")


def figure(value: float | None, decimals: int = 3) -> str:
    """Show a score, or a dash where it has no value."""
    return NO_VALUE if value is None or math.isnan(value) else f"{value:z.{decimals}f}"


def percent(share: float | None, decimals: int = 0) -> str:
    """Show a share from 0 to 1, or a dash where it has no value."""
    return NO_VALUE if share is None or math.isnan(share) else f"{share:z.{decimals}%}"


def counted(number: int, noun: str = "") -> str:
    """Show a count with its thousands marked, and a regular noun to match: 1,200 students."""
    return f"{number:,} {noun}{'s' * (number != 1)}" if noun else f"{number:,}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("mastery.reports", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(figure=figure, percent=percent, counted=counted)
    return environment
