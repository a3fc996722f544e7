import re

import pytest

import sgen_theory as sg
from sgen_theory.claims.verify import section_names
from sgen_theory.simulation import engine

SECTIONS = [name for name in section_names() if re.match("pk[1-4]_", name)]
NOT_AS_PRINTED = {
    "contradicted": {
        "onset_at_half_n",
        "third_regime_fixed_point",
        "third_regime_cycle",
        "resonant_modes",
        "torus_at_low_gain",
    },
    "misprint": {"locked_phase", "mean_series", "phase_amplitude"},
    "holds in a limit": {
        "series_radius",
        "aliased_amplitude",
        "phase_frequency",
        "phase_onset",
        "bias_and_phase",
        "higher_harmonics",
    },
}


def test_the_statuses_with_a_fresh_seed():
    ledger, found = sg.verify(SECTIONS, seed=11), {}
    assert ledger.passed
    for claim in ledger.claims:
        if claim.status != "holds":
            found.setdefault(claim.status, set()).add(claim.id)
    assert found == NOT_AS_PRINTED


@pytest.mark.parametrize("section", SECTIONS)
def test_a_simulator_with_a_one_percent_error_in_the_gain_fails(section, monkeypatch):
    honest = engine.make_plan
    monkeypatch.setattr(engine, "make_plan", lambda m: honest(m.with_gain(1.01 * m.gain_value)))
    assert not sg.verify([section]).passed
