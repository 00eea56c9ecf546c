"""Fitting Bayesian Knowledge Tracing, and exchanging its parameters with pyBKT."""

from mastery.batch.bkt.fit import fit_skills
from mastery.batch.bkt.pybkt_exchange import from_pybkt, parameter_table, to_pybkt
from mastery.batch.bkt.variant import VARIANTS, Variant
from mastery.batch.bkt.verdicts import bkt_threshold, check_verdicts, verdict_fault

__all__ = [
    "VARIANTS",
    "Variant",
    "bkt_threshold",
    "check_verdicts",
    "fit_skills",
    "from_pybkt",
    "parameter_table",
    "to_pybkt",
    "verdict_fault",
]
