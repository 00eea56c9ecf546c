"""Fitting Bayesian Knowledge Tracing."""

from mastery.batch.bkt.fit import fit_skills
from mastery.batch.bkt.variant import VARIANTS, Variant

__all__ = ["VARIANTS", "Variant", "fit_skills"]
