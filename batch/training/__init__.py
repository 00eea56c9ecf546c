"""From a log to a model."""

from mastery.batch.training.pipeline import train

__all__ = ["train"]
