"""Fitting the forecast that becomes each event's `expected`."""

from mastery.batch.forecast.fit import with_forecast

__all__ = ["with_forecast"]
