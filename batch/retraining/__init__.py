"""Whether a course should have a new model. Reading from Kafka and publishing are the caller's."""

from mastery.batch.retraining.deciding import Review, Standing, review
from mastery.batch.retraining.stored_course import StoredCourse, gather

__all__ = ["Review", "Standing", "StoredCourse", "gather", "review"]
