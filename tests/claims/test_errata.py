import re

import pytest

import sgen_theory as sg
from sgen_theory.claims.errata import errata_page
from sgen_theory.claims.ledger import LEISCH, PRIEL_KANTER
from tests.support import ROOT


@pytest.fixture(scope="module")
def ledger():
    return sg.verify()


def test_every_prediction_passes(ledger):
    assert [claim.id for claim in ledger.claims if not claim.passed] == []
    assert len({claim.id for claim in ledger.claims}) == len(ledger.claims)


@pytest.mark.parametrize(
    ("paper", "kind", "count"),
    [(PRIEL_KANTER, "eq", 37), (PRIEL_KANTER, "fig", 9), (LEISCH, "eq", 13)],
)
def test_every_numbered_equation_and_figure_has_a_claim(ledger, paper, kind, count):
    places = " ".join(claim.where for claim in ledger.claims if claim.paper == paper)
    spans = re.findall(rf"{kind}\. (\d+)(?:-(\d+))?", places)
    named = {n for first, last in spans for n in range(int(first), int(last or first) + 1)}
    assert named == set(range(1, count + 1))


def test_the_page_is_current(ledger):
    def stable(page):
        """Drop the results of runs, whose last digits depend on the processor."""
        return re.sub(
            r"(printed|corrected|measured|power) -?\d[-+.\de ]*", r"\1", page
        ).splitlines()

    stored = (ROOT / "docs" / "errata.md").read_text(encoding="utf-8")
    assert stable(stored) == stable(errata_page(ledger)), "run make errata"
