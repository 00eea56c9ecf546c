"""The options that a model remembers, so that training it again does not undo them."""

from collections.abc import Collection, Mapping

from msgspec.structs import replace

from mastery.batch.bkt.variant import Fixed, Variant, check_fixed
from mastery.models.model import Model
from mastery.models.training_record import FixedValue, Options

# Like `Fixed`, but None frees a parameter that the previous model held still.
GivenFixed = Mapping[str | tuple[str, str], float | None]

AUTOMATIC = "auto"


def settled_options(
    previous: Model | None,
    *,
    has_expert: bool,
    domain: str | None,
    skills: int | None,
    variant: Variant | str | None,
    fixed: GivenFixed,
) -> Options:
    """Lay the given options over the previous model's."""
    options = previous.training.options if previous and previous.training else Options()
    if has_expert or domain or skills is not None:
        options = replace(options, domain=domain, skills=skills)
    if variant == AUTOMATIC:
        options = replace(options, variant=None)
    elif variant is not None:
        named = Variant.named(variant) if isinstance(variant, str) else variant
        options = replace(options, variant=named.name)

    values = {**fixed_of(options), **fixed}
    check_fixed({key: value or 0 for key, value in values.items()})
    held = (_fixed_value(key, value) for key, value in values.items() if value is not None)
    return replace(options, fixed=tuple(held))


def fixed_of(options: Options) -> Fixed:
    """Return the values held still, as the fitters take them."""
    return {
        each.parameter if each.skill is None else (each.skill, each.parameter): each.value
        for each in options.fixed
    }


def for_skills(options: Options, skills: Collection[str]) -> Options:
    """Forget the values that were held for a skill that has been retired."""
    kept = (each for each in options.fixed if each.skill is None or each.skill in skills)
    return replace(options, fixed=tuple(kept))


def _fixed_value(key: str | tuple[str, str], value: float) -> FixedValue:
    skill, parameter = (None, key) if isinstance(key, str) else key
    return FixedValue(parameter, float(value), skill)
