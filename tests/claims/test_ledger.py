import math

import pytest

from sgen_theory.claims.ledger import PRIEL_KANTER, Claim, Limit

SHRINKING = Limit("N", (10, 100, 1000), (0.1, 0.01, 0.001), 1)
STALLING = Limit("N", (10, 100, 1000), (0.1, 0.09, 0.09), 1)


@pytest.mark.parametrize(
    ("numbers", "status", "passed"),
    [
        ({"printed": 1.05}, "holds", True),
        ({"printed": 1.3, "error": 0.06}, "holds", True),
        ({"printed": 2}, "inconclusive", False),
        ({"printed": 1, "measured": math.nan}, "inconclusive", False),
        ({"printed": 2, "error": math.inf}, "inconclusive", False),
        ({"printed": 2, "corrected": 1}, "contradicted", True),
        ({"printed": 2, "corrected": 1, "slip": True}, "misprint", True),
        ({"printed": 2, "corrected": 3, "slip": True}, "inconclusive", False),
        ({"printed": 2, "corrected": 1, "limit": SHRINKING}, "holds in a limit", True),
        ({"printed": 2, "corrected": 1, "limit": STALLING}, "contradicted", True),
        ({"printed": "circle", "corrected": "chaos", "measured": "chaos"}, "contradicted", True),
    ],
)
def test_the_status_follows_from_the_numbers(numbers, status, passed):
    words = dict.fromkeys(("id", "where", "says", "quantity", "parameters", "notebook"), "")
    claim = Claim(paper=PRIEL_KANTER, **words, **{"measured": 1, "tolerance": 0.1} | numbers)
    assert (claim.status, claim.passed) == (status, passed)
