"""The driver that each calendar field belongs to."""

from lagwise.core.outcome import EVENTS, TREND

# The first word that a field's name holds decides.
_BY_WORD = {
    "holiday": EVENTS,
    "of the hour": "hourly cycle",
    "of the day": "daily cycle",
    "of the week": "weekly cycle",
    "of the month": "monthly cycle",
    "of the year": "yearly cycle",
    "month": "yearly cycle",
    "quarter": "yearly cycle",
}


def calendar_driver(field: str) -> str:
    return next((driver for word, driver in _BY_WORD.items() if word in field), TREND)
