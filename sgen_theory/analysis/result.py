"""Everything that ``analyze`` finds out about one network."""

from dataclasses import field
from typing import TYPE_CHECKING, Any

from ..core.files import FilePath
from ..core.records import Plottable
from ..model.network import Model
from ..simulation.drift import SimulatedDrift
from ..simulation.long_run import LongRun
from ..theory.fixed_points import FixedPoint
from ..theory.noise.results import PassageTime
from ..theory.stationarity.result import Stationarity
from .basins import Basin
from .blow_up import BlowUp
from .course import Course
from .gain import GainMargin
from .outlook import Outlook
from .plausibility import Concern
from .support import Support

if TYPE_CHECKING:
    from ..simulation.passages.passage_time import MeasuredPassage
    from ..theory.noise.diffusion import PhaseDiffusion


class Analysis(Plottable):
    """A network's long run. A part that does not apply, or could not be decided, is ``None``.

    ``verdict`` says in words what forecasts do, without and with noise; ``course`` and ``outlook``
    hold its numbers. ``warnings`` and ``advice`` list the sentences of the ``concerns``. ``trust``
    says how far ahead single forecasts are of use, which is ``trusted_steps``. ``blow_up`` says how
    a quiet model can explode, and ``escape`` and ``simulated_escape`` how soon its noise does that.
    For a model from ``fit``, the verdict leads with what the plausible fits do, ``fit_support``.

    ``undecided`` pairs the name of each missing part with the reason. ``attractors`` are those of
    ``starts`` histories within ``start_range``. ``horizon`` is the number of steps in which chaos
    magnifies an error a hundredfold. ``leaves_range_after`` counts the steps until a diverging path
    is outside its history's range for good. ``drift`` is simulated where the theory cannot decide
    stationarity. With noise, ``coherence`` is a cycle's loss of phase, and ``switch`` and
    ``simulated_switch`` the time to reach the commonest other attractor. ``budget`` is the limit in
    seconds, if there was one; the verdict rests on ``long_run.steps`` steps. ``fixed_points`` and
    ``stationarity`` are the results of those functions, and ``bifurcations`` has the nearest ones
    on either side.
    """

    verdict: str
    long_run: LongRun
    fixed_points: tuple[FixedPoint, ...]
    attractors: tuple[Basin, ...]
    starts: int
    start_range: tuple[float, float]
    stationarity: Stationarity | None
    drift: SimulatedDrift | None
    bifurcations: GainMargin | None
    horizon: float | None
    leaves_range_after: int | None
    coherence: "PhaseDiffusion | None"
    switch: PassageTime | None
    simulated_switch: "MeasuredPassage | None"
    undecided: tuple[tuple[str, str], ...]
    budget: float | None
    fit_support: Support | None
    course: Course
    outlook: Outlook | None
    blow_up: BlowUp | None
    escape: PassageTime | None
    simulated_escape: "MeasuredPassage | None"
    model: Model = field(repr=False)
    seed: int = field(repr=False)
    within: tuple[float, float] | None = field(default=None, repr=False)
    trust: str = ""
    trusted_steps: int | None = None
    concerns: tuple[Concern, ...] = field(default=(), repr=False)
    title: str | None = field(default=None, repr=False)

    @property
    def warnings(self) -> list[str]:
        """What is risky or implausible about the forecasts, the gravest first."""
        return [concern.warning for concern in self.concerns if concern.warning]

    @property
    def advice(self) -> list[str]:
        """What to do about the warnings, and what would let the report say more."""
        return list(dict.fromkeys(concern.advice for concern in self.concerns))

    @property
    def support(self) -> dict[str, float] | None:
        """For a model from ``fit``, each kind of long run with its share of the plausible fits."""
        return None if self.fit_support is None else dict(self.fit_support.shares)

    def to_dict(self) -> dict[str, Any]:
        first = {name: getattr(self, name) for name in ("verdict", "support", "warnings", "advice")}
        return first | super().to_dict() | {"undecided": dict(self.undecided)}

    def to_html(self, path: FilePath) -> None:
        """Write one self-contained page, with formulas and figures, that works offline.

        Args:
            path: The file to write. It is replaced atomically.

        Examples:
            >>> import pathlib, tempfile, sgen_theory as sg
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     page = pathlib.Path(folder, "report.html")
            ...     sg.analyze(sg.linear([0.5]), starts=2).to_html(page)
            ...     "</html>" in page.read_text(encoding="utf-8")
            True
        """
        from ..report.page import write_page

        write_page(self, path)

    def __repr__(self) -> str:
        from ..report.text import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from ..report.text import as_html

        return as_html(self)
