"""The first screen: what follows the verdict, in the terminal, in Jupyter and on the page."""

from typing import NamedTuple

from ..analysis.pattern import is_series, past_levels
from ..analysis.result import Analysis

# Names of a column that say nothing of the series.
_EMPTY_NAMES = {"value", "values", "x", "y", "series", "data", "0"}


class Points(NamedTuple):
    """A title, and the sentences under it. ``kind`` names their style on the page."""

    kind: str
    title: str
    sentences: list[str]


def title(analysis: Analysis) -> str:
    """Return the report's heading."""
    name = analysis.title or analysis.model.name
    if not name or name.strip().lower() in _EMPTY_NAMES:
        name = "this series" if is_series(analysis.model) else "this model"
    return f"The long run of {name}"


def summary(analysis: Analysis) -> list[Points]:
    """Return the warnings, the limit of trust and the advice, without those that are empty."""
    judged = past_levels(analysis.model) is not None and analysis.course.behaviour != "undecided"
    fine = ["The forecasts' sign, level and swing look plausible."]
    points = [
        Points("warnings", "Warnings", analysis.warnings),
        Points("fine", "Beside the history", fine if judged and not analysis.warnings else []),
        Points("trust", "How far ahead", [analysis.trust]),
        Points("advice", "What to do", analysis.advice),
    ]
    return [each for each in points if each.sentences]
