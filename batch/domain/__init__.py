"""Learning a Q-matrix from responses."""

from mastery.batch.domain.learning import Domain, LearnedDomain, learn_q_matrix
from mastery.batch.domain.matching import Matching, match_skills

__all__ = ["Domain", "LearnedDomain", "Matching", "learn_q_matrix", "match_skills"]
