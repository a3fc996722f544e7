"""Running the ledger: the papers' claims and our own findings, predicted beside measured."""

from collections.abc import Callable, Iterator, Sequence

from ..core.arrays import one_of, whole_number
from ..core.errors import SgenError, brief
from ..core.records import Record, Table
from ..simulation.engine.workers import map_tasks
from .findings import noise_free, noisy
from .ledger import Claim
from .leisch import integration, stationarity
from .priel_kanter import (
    amplitude,
    bias,
    noise,
    onset,
    other_activations,
    overview,
    passage,
    phase,
    several_modes,
    two_layers,
    units_with_phases,
)

# By the name that ``only`` takes, in the papers' order: the claims, then any findings beside them.
SECTIONS: dict[str, tuple[Callable[[int], Iterator[Claim]], ...]] = {
    "pk1_model": (overview.claims,),
    "pk2_onset": (onset.claims, noise_free.on_onset),
    "pk3_amplitude": (amplitude.claims, noise_free.on_amplitude),
    "pk4_bias": (bias.claims, noise_free.on_bias),
    "pk4_phase": (phase.claims,),
    "pk4_several_modes": (several_modes.claims, noise_free.on_several_modes),
    "pk5_other_activations": (other_activations.claims, noise_free.on_activations),
    "pk6_two_layers": (two_layers.claims, noise_free.on_two_layers),
    "pk6_with_phases": (units_with_phases.claims,),
    "pk7_noise": (noise.claims, noisy.on_noise),
    "pk8_passage": (passage.claims, noisy.on_passage),
    "stationarity1_theorem": (stationarity.claims, noisy.on_stationarity),
    "stationarity2_integration": (integration.claims, noisy.on_integration),
}


class Ledger(Record):
    """The papers' ``claims`` and our own ``findings``. ``ledger[id]`` is one of either."""

    claims: tuple[Claim, ...]
    findings: tuple[Claim, ...] = ()

    @property
    def failed(self) -> tuple[Claim, ...]:
        """The entries in which a prediction of ours missed its measurement."""
        return tuple(entry for entry in self.claims + self.findings if not entry.passed)

    @property
    def passed(self) -> bool:
        """Say whether every prediction of ours met its measurement."""
        return not self.failed

    def __getitem__(self, claim_id: str) -> Claim:
        by_id = {entry.id: entry for entry in self.claims + self.findings}
        return by_id[one_of(claim_id, "claim", list(by_id))]

    def _repr_html_(self) -> str:
        rows = tuple((c.where, c.says, c.status, c.correction) for c in self.claims + self.findings)
        return Table(("where", "statement", "status", "comment"), rows)._repr_html_()

    def __repr__(self) -> str:
        rows = tuple((entry.id, entry.status) for entry in self.claims + self.findings)
        return repr(Table(("entry", "status"), rows))


def section_names() -> list[str]:
    """Return the ledger's sections, in the papers' order."""
    return list(SECTIONS)


def verify(
    only: str | Sequence[str] | None = None, seed: int = 0, progress: bool | None = False
) -> Ledger:
    """Return the ledger of the papers' claims, each beside its own measurement.

    Args:
        only: The name of a section, such as ``"pk2_onset"``, or a list of them; by default all.
        seed: For the drawn networks and the noise.
        progress: Whether to show a bar; ``None`` shows one in a terminal or Jupyter.

    Examples:
        >>> {claim.paper for claim in verify("pk2_onset").claims}
        {'Priel & Kanter'}
    """
    seed = whole_number(seed, "seed", 0)

    def compute(name: str) -> list[Claim]:
        return [entry for part in SECTIONS[name] for entry in part(seed)]

    # Two sections take most of the time, so further threads would only cost memory.
    computed = map_tasks(compute, _chosen(only), 2, progress, "claims")
    entries = [entry for section in computed for entry in section]
    return Ledger(
        tuple(entry for entry in entries if entry.printed is not None),
        tuple(entry for entry in entries if entry.printed is None),
    )


def _chosen(only: str | Sequence[str] | None) -> list[str]:
    """Return each section that was asked for once, so that no claim is counted twice."""
    if only is None:
        return section_names()
    try:
        asked = [only] if isinstance(only, str | bytes) else list(only)
    except TypeError:
        asked = []
    if not asked:
        raise SgenError(
            f"only must be a section's name or a list of names, not {brief(only)}; "
            f"choose from {', '.join(SECTIONS)}"
        )
    return list(dict.fromkeys(one_of(name, "section", section_names()) for name in asked))
