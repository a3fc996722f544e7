"""The cheapest paths out of a basin, and to a threshold.

No saddle is computed. A pulse is scaled until it just fails to come back; its path then follows
the basin's boundary, whatever lies on that. A descent with the end held there gives a cheaper
pulse, which is scaled again.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import fft

from ....core.arrays import FloatArray, generator
from ....core.errors import SgenError
from ..validity import MEASURE_IT
from .attractors import Attractor
from .descent import Route, descend
from .events import Threshold
from .kicks import GaussianKicks
from .stepping import Response, coasted, driven, kicks_of, rounding

MOST_STEPS = 30_000
_MOST_PULSES, _MOST_ROUNDS = 8, 6
# A round that saves less than this share of the action is a route's last.
_SETTLED = 0.01
# Two routes are one if their kicks differ by less than this many deviations, at some shift.
_SAME = 1.5
# The paths near two routes meet if their kicks differ by at most this many deviations.
_WIDEST_GAP = 4.0
# A route this many temperatures above the cheapest adds nothing to the rate.
NEGLIGIBLE = 7.0
# Without first kicks of this share of its action, a route costs as much more.
_FAINT = 1e-4
# A pulse is taken this share above the least size at which it was seen to leave.
_MARGIN = 1e-4


def stacked(pulses: list[FloatArray]) -> FloatArray:
    """Return pulses as columns, filled up with zeros at the end."""
    table = np.zeros((max(map(len, pulses)), len(pulses)))
    for column, pulse in zip(table.T, pulses, strict=True):
        column[: len(pulse)] = pulse
    return table


def _cut(kicks: FloatArray) -> FloatArray:
    """Return kicks with zeros for the faint ones at the start, which then need not be run."""
    return np.where(np.cumsum(kicks**2) > _FAINT * (kicks @ kicks), kicks, 0)


def _overlaps(a: FloatArray, b: FloatArray) -> FloatArray:
    """Return the sums of a[t + s] b[t], for s from 1 - len(b) on. scipy.signal is slow to load."""
    size = fft.next_fast_len(shifts := len(a) + len(b) - 1, real=True)
    return np.asarray(fft.irfft(fft.rfft(a, size) * fft.rfft(b[::-1], size), size)[:shifts])


class Search:
    """Routes from ``start``. The ``others`` are attractors at which a path is known to stay.

    Paths are compared with the attractors at multiples of ``stride`` steps.
    """

    def __init__(
        self, start: Attractor, others: Sequence[Attractor], law: GaussianKicks, stride: int = 1
    ) -> None:
        self.model, self.start, self.law, self.stride = start.model, start, law, stride
        self.others = [one for one in others if one.period]
        self.memory = math.ceil(start.relaxation) + self.model.lags
        if 12 * self.memory > MOST_STEPS:
            raise SgenError(
                f"{start} relaxes in {start.relaxation:.3g} steps, so a path would have more than "
                f"{MOST_STEPS:,}; {MEASURE_IT}"
            )

    @cached_property
    def precision(self) -> type:
        """float32, where its rounding between the attractors cannot move a pulse's threshold."""
        if not self.others:
            return np.float64
        rng, here = generator(0), self.start.states[0][:, None]
        ways = [one.states[0][:, None] - here for one in self.others]
        windows = here + np.hstack([way * np.linspace(0, 1, 32) for way in ways])
        windows += rng.normal(0, self.law.std, windows.shape)
        # Two deviations are the least pulse that is a rare event.
        push = rounding(self.model, windows) * math.sqrt(self.memory)
        return np.float32 if push < _MARGIN * 2 * self.law.std else np.float64

    def paths(self, kicks: FloatArray, more: int = 0) -> FloatArray:
        """Return the paths of columns of kicks from the start, with ``more`` steps after them."""
        more += -(len(kicks) + more) % self.stride
        return driven(self.model, self.start.states[0], np.pad(kicks, ((0, more), (0, 0))))

    def leave(self, windows: FloatArray) -> Any:
        """Say of each column whether it fails to come back to the start without noise."""
        lags, gone = self.model.lags, np.ones(windows.shape[1], bool)
        gaps = [float(self.start.distances(one.states.T).min()) for one in self.others]
        # A basin holds about sqrt(B/N) deviations of the noise in every direction.
        near = max(0.3 * self.law.std / math.sqrt(lags), 1e-5 * np.abs(self.start.values).max())
        live, windows = np.arange(len(gone)), windows.astype(self.precision)
        steps = self.memory // 2 + 6
        for _ in range(48):
            back = self.start.distances(windows) < min([near, *(0.03 * gap for gap in gaps)])
            ended = back | ~np.isfinite(windows[-1])
            for one, gap in zip(self.others, gaps, strict=True):
                ended |= one.distances(windows) < 0.02 * gap
            gone[live[back]] = False
            live, windows = live[~ended], windows[:, ~ended]
            if not len(live):
                break
            windows = coasted(self.model, windows, steps + -steps % self.stride)[-lags:]
        return gone

    def to_threshold(self, event: Threshold) -> list[Route]:
        """Return the cheapest routes that end on a threshold, across a saddle or not."""
        model, start, found = self.model, self.start, []
        normal, rng = np.full(event.span, 1 / event.span), generator(0)
        for phase in range(start.period):
            rest = np.resize(start.values, model.lags + 6 * self.memory + 8 + phase)
            response = Response(model, rest)
            levers = response.levers(normal)
            age = np.arange(len(levers))[::-1]
            shapes = [response.moves(levers), 1.0 * (age < event.span)]
            if not model.is_linear:
                shapes += [np.exp(-age / self.memory), np.exp(-2 * age / self.memory) * (-1) ** age]
            if not model.is_linear and event.target is None:  # ``exits`` tries the odd ways out
                # Past values far from the attractor may have an effect that near ones lack.
                bumps = rng.normal(size=(max(1, 4 // start.period), len(age))) * (age >= event.span)
                for bump in 0.7 * bumps * np.exp(-age / self.memory):
                    shapes += [shapes[1] + bump, shapes[1] - bump]
            gap = event.level - normal @ rest[-event.span :]
            for shape in shapes:
                if abs(height := normal @ shape[-event.span :]) > 0.2 * abs(shape[-1]):
                    path = rest + np.pad(shape * gap / height, (model.lags, 0))
                    found.append(descend(model, self.law, path, normal, 12))
        rough = self.distinct(found, slack=0.3)
        paths = [self.paths(route.kicks[:, None])[:, 0] for route in rough]
        steps = 30 if event.target else 100  # what is slow to settle there is one of the ``exits``
        return self.distinct([descend(model, self.law, path, normal, steps) for path in paths])

    def exits(self, highest: float = math.inf) -> list[Route]:
        """Return the cheapest routes to the basin's boundary, unless far above ``highest``."""
        pulses = self._pulses()
        sizes = [1e3 * (np.abs(self.start.values).max() + self.law.std)]
        sizes = [float(self.start.distances(one.states.T).max()) for one in self.others] or sizes
        top = 4 * max(sizes) * math.sqrt(self.memory)
        top = min(top, 4 * self.law.std * math.sqrt(2 * highest))
        scales = np.geomspace(min(self.law.std, top / 30), top, 14 if self.others else 24)
        _, high = self._bracket(pulses, np.outer(np.ones(len(pulses)), np.append(0, scales)))
        best = [i for i in np.argsort(high) if high[i] < 5 * high.min()]
        routes = self.distinct([Route(high[i], high[i] * pulses[i]) for i in best], 4, 0.5)
        if not routes:
            return []
        ends = np.array([[0, *np.geomspace(scales[0] / scales[1], 1.001, 15)]])
        settled: list[Route] = []
        for turn in range(_MOST_ROUNDS):
            edges = self._on_boundary([route.kicks for route in routes], ends)
            ends, routes = np.array([[0, *(1 + np.sinh(np.linspace(-4, 6, 15)) / 100)]]), []
            for edge, path, normal in edges:
                if turn > 1 and edge.barrier > 1.5 * min(e[0].barrier for e in edges) + NEGLIGIBLE:
                    continue
                lower = descend(self.model, self.law, path, normal, 20)
                if (
                    turn and lower.barrier > edge.barrier - min(_SETTLED * edge.barrier, 0.1)
                ) or turn == _MOST_ROUNDS - 1:
                    settled.append(edge)
                else:
                    routes.append(self._with_room(lower))
            routes = self.distinct(settled + routes, slack=1)
            routes = [route for route in routes if not any(route is done for done in settled)]
            if not routes:
                break
        return self.distinct(settled, slack=1)

    def between_steps(self, route: Route) -> list[Route]:
        """Return copies of a route that are shifted by parts of a step, where they are needed.

        Near a saddle the action hardly depends on the shift. Under weak noise, the paths near a
        route stay far from its copy a whole step later, and would miss the passages in between.
        """
        kicks, period = route.kicks, self.start.period
        overlaps = _overlaps(kicks, kicks)[len(kicks) - 1 :: period]
        shift = 1 + int(np.append(overlaps[1:], 0).argmax())
        ends = stacked([kicks, np.pad(kicks, (shift * period, 0))])
        parts = math.ceil(np.linalg.norm(np.diff(ends)) / self.law.std / _WIDEST_GAP)
        shares = np.linspace(0, 1, min(parts, _MOST_PULSES) + 1)[1:-1]
        pulses = [ends @ [1 - share, share] for share in shares]
        scales = np.array([[0, *np.geomspace(0.8, 2, 15)]])
        edges = self._on_boundary(pulses, scales) if pulses else []
        # A few steps find the valley; more would slide along it.
        pulses = [descend(self.model, self.law, *edge[1:], 3).kicks for edge in edges]
        return [edge[0] for edge in self._on_boundary(pulses, scales)] if pulses else []

    def distinct(self, routes: list[Route], slack: float = 0, apart: float = 0) -> list[Route]:
        """Return the cheapest routes, without shifted copies. ``slack`` admits dearer ones.

        ``apart`` is the least difference between two, as a share of their size.
        """
        kept: list[Route] = []
        for route in sorted((r for r in routes if r.barrier < math.inf), key=lambda r: r.barrier):
            if kept and route.barrier > (1 + slack) * kept[0].barrier + NEGLIGIBLE:
                break
            a = route.kicks
            least = apart**2 * (a @ a) or (_SAME * self.law.std) ** 2
            for b in (other.kicks for other in kept):
                overlaps = _overlaps(a, b)[(len(b) - 1) % self.start.period :: self.start.period]
                if a @ a + b @ b - 2 * overlaps.max() < least:
                    break
            else:
                kept.append(route)
        return kept[:_MOST_PULSES]

    def _pulses(self) -> list[FloatArray]:
        """Return pulses of length 1 in norm: slow and quick pushes, waves, and ramps to others."""
        model, start, lags = self.model, self.start, self.model.lags
        rest = np.resize(start.values, lags + 6 * self.memory + 8)
        age, rng = np.arange(len(rest) - lags)[::-1], generator(0)
        shapes = [Response(model, rest).levers(np.ones(span)) for span in {1, lags}]
        turns = {0.0, math.pi, abs(np.angle(start.multiplier)), *(a.frequency for a in self.others)}
        for width in (self.memory / 3, self.memory):
            bump = np.exp(-(((age - 1.5 * width) / width) ** 2))
            shapes += [bump * np.cos(turn * age) for turn in turns]
        shapes += [1.0 * (age == 0), *(rng.normal(size=(2, len(age))) * np.exp(-age / lags))]
        shapes += [-shape for shape in shapes]
        for other in self.others[:4]:
            for width in (1, self.memory, 3 * self.memory):
                share = np.pad(np.clip(1 - (age - lags) / width, 0, 1), (lags, 0))
                ramp = rest + share * (np.resize(other.values, len(rest)) - rest)
                kicks = kicks_of(model, ramp) - kicks_of(model, rest)
                shapes += [kicks, kicks * (age > lags + width / 2)]
        phases = range(0, start.period, math.ceil(start.period / 4))
        shapes = [np.pad(shape, (phase, 0)) for shape in shapes for phase in phases]
        sizes = [float(np.linalg.norm(shape)) for shape in shapes]
        return [_cut(s / size) for s, size in zip(shapes, sizes, strict=True) if 0 < size < np.inf]

    def _bracket(self, pulses: list[FloatArray], scales: FloatArray) -> tuple[Any, Any]:
        """Return for each pulse the last scale that comes back, and the first that does not."""
        table = stacked(pulses)
        first = int(table.any(axis=1).argmax())
        table = table[first - first % self.start.period :].astype(self.precision)
        sizes: FloatArray = scales.astype(self.precision)
        # In parts, so that memory stays linear in the length.
        parts = np.array_split(np.arange(len(pulses)), math.ceil(len(table) * scales.size / 4e6))
        kicks = ((table[:, p, None] * sizes[p]).reshape(len(table), -1) for p in parts if len(p))
        windows = np.hstack([self.paths(part)[-self.model.lags :].copy() for part in kicks])
        gone = self.leave(windows).reshape(scales.shape)
        index, each = np.maximum(gone.argmax(axis=1), 1), np.arange(len(pulses))
        return scales[each, index - 1], np.where(gone.any(axis=1), scales[each, index], np.inf)

    def _on_boundary(
        self, pulses: list[FloatArray], scales: FloatArray
    ) -> list[tuple[Route, FloatArray, FloatArray]]:
        """Scale pulses until they just leave. Give the paths until they turn off, and which way."""
        lags = self.model.lags
        low, high = self._bracket(pulses, np.repeat(scales, len(pulses), axis=0))
        pulses = [pulse for pulse, scale in zip(pulses, high, strict=True) if scale < math.inf]
        low, high = low[high < math.inf], high[high < math.inf]
        while pulses and (high - low > 3 * _MARGIN * high).any():
            finer, above = self._bracket(pulses, np.linspace(low, high, 33, axis=1))
            low, high = np.where(above < math.inf, finer, high), np.minimum(above, high)
        if not pulses:
            return []
        table, found = stacked(pulses), []
        sides = np.hstack([table * high * (1 - 4 * _MARGIN), table * high * (1 + _MARGIN)])
        both = self.paths(sides)
        for _ in range(4):
            both = np.vstack([both[:-lags], coasted(self.model, both[-lags:], 2 * self.memory + 5)])
            inside, outside = np.hsplit(both, 2)
            rest = np.resize(self.start.values, len(both))[:, None]
            away = np.maximum.accumulate(np.abs(inside - rest))
            parted = ~(np.abs(outside - inside) <= 0.1 * away + 1e-6 * away[-1])
            if parted.any(axis=0).all():
                break
        ends = np.where(parted.any(axis=0), parted.argmax(axis=0), len(both)).clip(2 * lags + 1)
        for i, (pulse, end) in enumerate(zip(pulses, ends, strict=True)):
            kicks = high[i] * (1 + _MARGIN) * pulse
            route = Route(float(self.law.cost(kicks).sum()), kicks)
            found.append((route, outside[:end, i], (outside - inside)[end - lags : end, i]))
        return found

    def _with_room(self, route: Route) -> Route:
        """Return a route with two memories of rest before its first kick of any size."""
        kicks = _cut(route.kicks)
        spare = int(np.argmax(kicks != 0)) - 2 * self.memory
        spare -= spare % self.start.period
        kicks = kicks[spare:] if spare > 0 else np.pad(kicks, (-spare, 0))
        return route._replace(kicks=kicks[:MOST_STEPS])
