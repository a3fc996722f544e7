"""Stability diagrams of drawn maps, against sympy derivatives, eigenvalues and literal loops.

    python studies/stability_draws.py [seed] [maps] [only these ...]

For each map it prints the cells of a 100 x 100 grid at which the number of stable fixed points
differs from the shading, and how many of those are farther than one pixel from the shading's
border. Newton's method from 600 starts finds the points of codimension 2 by their definitions,
to be compared with the diagram's. Last, on each stretch of a tongue's edge, Newton's method finds
the cycle, and a loop starts on it just to either side.
"""

import sys
import time
from collections import Counter
from itertools import groupby

import numpy as np
import sympy
from scipy.spatial import KDTree

import sgen_theory as sg

BOX = {"a": (-2.0, 2.0), "b": (-2.0, 2.0)}
WITHIN = (-6.0, 6.0)
STARTS, CYCLE_STARTS = 600, 1500
# A loop runs this many periods, at 1% of the least width that is tried. A phase that slips moves
# it by half the cycle's range or more, far beyond the share that counts as near.
PERIODS, WIDE, ASIDE, NEAR = 20_000, 1e-3, 1e-5, 0.1
KINDS = ["1:1", "1:2", "1:3", "1:4", "cusp", "generalized_flip", "chenciner"]
KINDS += ["fold_flip", "fold_hopf", "flip_hopf", "double_hopf"]


def drawn(rng, index):
    """Return a polynomial, a network or an odd map of 2 to 5 lags, with the parameters a and b."""
    lags = int(rng.choice([2, 2, 3, 4, 5]))

    def number(size=0.6):
        return f"({rng.normal(0, size):.2f})"

    def lag():
        return f"x{rng.integers(1, lags + 1)}"

    def weighted(size=0.4):
        return " + ".join(f"{number(size)}*x{j}" for j in range(1, lags + 1))

    return [
        f"a + b*x{lags} + {weighted()} + {number()}*{lag()}*{lag()} + {number(0.2)}*{lag()}**3",
        f"a*tanh({weighted(0.8)} + {number()}) + tanh(b*x{lags} + {weighted()} + {number()})",
        f"a*x1 + b*x{lags} + {weighted(0.2)} + {number()}*{lag()}*{lag()} - {lag()}**3/5",
        f"2*tanh(a*({weighted()}) + b) + {number(0.3)}*{lag()}",
        f"tanh(a*x1 + b*x{lags} + {weighted()}) + {number(0.3)}*atan(2*{lag()})",
    ][index % 5], lags


class Reference:
    """A map's derivatives at a constant window, from sympy."""

    def __init__(self, text, lags):
        g, xs = sympy.sympify(text, rational=True), sympy.symbols(f"x1:{lags + 1}")
        names = sympy.symbols("x a b")
        self.j, self.step = np.arange(1, lags + 1), sympy.lambdify([xs, *names[1:]], g, "math")
        tensors = [sympy.Array([g])]
        for _ in range(3):
            tensors.append(sympy.derive_by_array(tensors[-1], xs))
        self.forms = [
            sympy.lambdify([*xs, *names[1:]], sympy.flatten(t), cse=True) for t in tensors
        ]

    def at(self, order, x, a, b):
        entries = np.broadcast_arrays(*self.forms[order](*[x] * len(self.j), a, b), x, a, b)[:-3]
        return np.reshape(entries, (*[len(self.j)] * order, *entries[0].shape))

    def stable_counts(self, a, b):
        levels, counts = np.linspace(*WITHIN, 2400) + 1e-7, np.zeros(len(a), int)
        sides = np.array([self.at(0, levels, *each) > levels for each in zip(a, b, strict=True)])
        node, cell = np.nonzero(sides[:, 1:] != sides[:, :-1])
        low, high = levels[cell], levels[cell + 1]
        for _ in range(40):
            middle = (low + high) / 2
            below = (self.at(0, middle, a[node], b[node]) > middle) == sides[node, cell]
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        companions = np.tile(np.eye(len(self.j), k=-1), (len(node), 1, 1))
        companions[:, 0] = self.at(1, low, a[node], b[node]).T
        radius = abs(np.linalg.eigvals(companions)).max(axis=1)
        np.add.at(counts, node, radius < 1)
        counts[node[abs(radius - 1) < 1e-6]] = -1  # on a curve, where neither answer is wrong
        return counts

    def residuals(self, kind, u):
        """Return the defining equations at columns of a level, a, b and two frequencies."""
        place, (w, v), one = u[:3], np.exp(1j * u[3:]), np.ones(u.shape[1])
        slopes = self.at(1, *place)

        def form(*multipliers):
            total = slopes if len(multipliers) == 1 else self.at(len(multipliers), *place)
            for each in multipliers:
                total = np.einsum("j...k,jk->...k", total, (each * one) ** -self.j[:, None])
            return total

        def d(z):
            return 1 - form(z)

        def delay(z):
            return (self.j[:, None] * slopes * (z * one) ** -self.j[:, None]).sum(axis=0)

        def pair(z):
            return [d(z).real, d(z).imag / z.imag]

        def chenciner():
            total = form(w, w, 1 / w) / 2 + form(w, 1 / w) / d(1) * form(w, 1)
            return ((total + form(w, w) / d(w * w) * form(1 / w, w * w) / 2) / delay(w)).real

        rest = {
            "1:1": lambda: [d(1), delay(1)],
            "1:2": lambda: [d(-1), delay(-1)],
            "1:3": lambda: pair(np.exp(2j * np.pi / 3)),
            "1:4": lambda: pair(np.exp(0.5j * np.pi)),
            "cusp": lambda: [d(1), form(1, 1)],
            "fold_flip": lambda: [d(1), d(-1)],
            "generalized_flip": lambda: [
                d(-1),
                form(-1, -1, -1) / 3 + form(-1, -1) * form(-1, 1) / d(1),
            ],
            "chenciner": lambda: [*pair(w), chenciner()],
            "fold_hopf": lambda: [d(1), *pair(w)],
            "flip_hopf": lambda: [d(-1), *pair(w)],
            "double_hopf": lambda: [*pair(w), *pair(v)],
        }[kind]()
        return np.array([self.at(0, *place) - u[0], *rest]).real

    def points(self, kind, rng):
        """Return the parameters of the regular solutions that Newton's method finds."""
        u = rng.uniform([-3, -2, -2, 0.1, 0.1], [3, 2, 2, 3, 3], (STARTS, 5)).T
        for _ in range(25):
            f = self.residuals(kind, u)
            size = len(f)
            near = [self.residuals(kind, u + 1e-7 * e[:, None]) for e in np.eye(5)[:size]]
            matrix = np.nan_to_num((np.array(near) - f).T / 1e-7)
            matrix[~(abs(np.linalg.det(matrix)) > 1e-200)] = np.eye(size)
            step = np.linalg.solve(matrix, f.T[..., None])[..., 0].T
            u[:size] -= step / np.maximum(1, abs(step).max(axis=0))
        good = (abs(step).max(axis=0) < 1e-11) & (abs(u[1:3]).max(axis=0) < 2) & (abs(u[0]) < 6)
        good &= (abs(np.sin(u[3:size])) > 1e-3).all(axis=0) & (abs(f).max(axis=0) < 1e-10)
        good &= (size < 5) | (abs(np.cos(u[3]) - np.cos(u[4])) > 1e-4)
        good[good] = np.linalg.cond(matrix[good]) < 1e6
        return np.unique(u[1:3, good].T.round(7) + 0.0, axis=0)

    def defined(self, point):
        """Say whether one of the diagram's points satisfies its definition."""
        u = np.array([point.value, *point.location, *point.frequencies, 1, 1][:5], dtype=float)
        kind = point.kind.replace("generalized_pitchfork", "cusp")
        return abs(self.residuals(kind, u[:, None])).max() < 1e-9

    def around(self, cycles, place):
        """Return g - x and its Jacobian, for columns of values that repeat."""
        times = np.arange(len(cycles))
        before = (times - self.j[:, None]) % len(cycles)
        g, slopes = (form(*cycles[before], *place) for form in self.forms[:2])
        matrices = np.tile(-np.eye(len(cycles)), (cycles.shape[1], 1, 1))
        for sources, slope in zip(before, slopes, strict=True):
            matrices[:, times, sources] += (slope + 0 * cycles).T
        return g[0] - cycles, matrices

    def fold_at(self, place, mean, rotation, rng):
        """Return a cycle with this mean and a multiplier 1, and the normal to its fold, or None."""
        angles = 2 * np.pi * float(rotation) * np.arange(rotation.denominator)[:, None]
        waves = np.cos(angles + rng.uniform(0, 7, CYCLE_STARTS))
        waves += rng.normal(size=waves.shape) * rng.uniform(0, 1, CYCLE_STARTS) ** 2
        x = mean + rng.uniform(0, 2, CYCLE_STARTS) ** 2 * waves
        for _ in range(60):
            miss, matrices = map(np.nan_to_num, self.around(x, place))
            matrices[~(abs(np.linalg.det(matrices)) > 1e-200)] = np.eye(len(x))
            step = np.linalg.solve(matrices, miss.T[..., None])[..., 0].T
            x = x - step / np.maximum(1, abs(step).max(axis=0)) * (abs(miss).max(axis=0) > 1e-11)
        good = (abs(miss).max(axis=0) < 1e-11) & (abs(x.mean(axis=0) - mean) < 1e-4)
        for index in np.flatnonzero(good & (np.ptp(x, axis=0) > 1e-3)):
            left, sizes, _ = np.linalg.svd(matrices[index])
            if sizes[-1] < 1e-4:
                moved = [self.around(x[:, [index]], place + 1e-6 * e)[0][:, 0] for e in np.eye(2)]
                normal = (moved - miss[:, index]) @ left[:, -1]
                return x[:, index], normal / np.hypot(*normal)
        return None

    def fate(self, cycle, place):
        """Say whether a loop that starts on a cycle locks near it, elsewhere, or not at all."""
        q, window, series = len(cycle), cycle[-self.j % len(cycle)].tolist(), []
        while len(series) < PERIODS * q and abs(window[0]) < 100:
            window = [self.step(window, *place), *window[:-1]]
            series.append(window[0])
        if len(series) < PERIODS * q:
            return "free"
        rows = np.reshape(series, (-1, q))
        if not np.ptp(rows[-100:], axis=0).max() < 1e-7 < 1e-4 < np.ptp(rows[-1]):
            return "free"
        return "near" if abs(rows - cycle).max() < NEAR * np.ptp(cycle) else "elsewhere"


def tongue_trials(reference, diagram, rng):
    """Yield a verdict and its details for each stretch of an edge that attracts, or does not.

    The place is the middle one of those that are at least ``WIDE`` from any other edge of that
    rotation. A loop starts on the cycle, ``ASIDE`` of the edge. It must lock near the cycle on
    exactly one side if the stretch is said to attract, and otherwise on neither.
    """
    edges = [curve for curve in diagram.curves if curve.kind == "tongue"]
    shares = np.linspace(0, 1, 300)[:, None, None]
    for edge in edges:
        others = [e.points for e in edges if e is not edge and e.rotation == edge.rotation]
        others = [(line[:-1] + shares * np.diff(line, axis=0)).reshape(-1, 2) for line in others]
        gaps = KDTree(np.vstack(others or [edge.points])).query(edge.points)[0]
        for attracts, run in groupby(range(len(gaps)), key=edge.borders_stable.__getitem__):
            claim = "attracting" if attracts else "unstable"
            wide = [index for index in list(run)[1:-1] if gaps[index] >= WIDE]
            if not wide:
                yield f"{claim}: too narrow or short", None
                continue
            place, mean = (each[wide[len(wide) // 2]] for each in (edge.points, edge.values))
            where = f"tongue {edge.rotation} at {place}"
            if (found := reference.fold_at(place, mean, edge.rotation, rng)) is None:
                yield f"{claim}: no cycle found", where
                continue
            cycle, normal = found
            fates = [reference.fate(cycle, (place + s * normal).tolist()) for s in (ASIDE, -ASIDE)]
            if fates.count("near") != attracts:
                yield f"{claim}: wrong", f"{where}: {fates}"
            else:
                yield f"{claim}: right" + ", but locks elsewhere" * ("elsewhere" in fates), None


def main(seed=0, count=30, *only):
    totals = Counter()
    for index in only or range(count):
        rng = np.random.default_rng([seed, index])
        text, lags = drawn(rng, index)
        reference, model, start = Reference(text, lags), sg.delay_map(text), time.process_time()
        diagram = sg.stability_diagram(model, BOX, tongues=["1/5", "1/6", "2/5"], within=WITHIN)
        seconds = time.process_time() - start
        a, b = np.meshgrid(*(axis[2::5] for axis in diagram.axes), indexing="ij")
        truth = reference.stable_counts(a.ravel(), b.ravel()).reshape(a.shape)
        shifts = [diagram.stable[i::5, j::5] for i in (1, 2, 3) for j in (1, 2, 3)]
        wrong = (shifts != truth) & (truth >= 0)
        row = Counter(cells=wrong[4].sum(), far=wrong.all(axis=0).sum())
        row.update(
            points=len(diagram.points),
            invented=sum(not reference.defined(p) for p in diagram.points),
        )
        for kind in KINDS:
            ours = np.array([p.location for p in diagram.points if p.kind == kind], dtype=float)
            for place in reference.points(kind, rng):
                found = len(ours) and abs(ours - place).max(axis=1).min() < 1e-6
                row["confirmed" if found else "missed"] += 1
                if not found:
                    print("   missed", kind, place)
        for verdict, details in tongue_trials(reference, diagram, rng):
            row[verdict] += 1
            if details:
                print(f"   {verdict}: {details}")
        print(index, text, f"{seconds:.1f} s", {k: int(v) for k, v in row.items() if v}, flush=True)
        print(
            *(
                f"   {note}\n"
                for note in diagram.notes
                if "tongue" not in note and "within" not in note
            ),
            sep="",
            end="",
        )
        totals.update(row)
    print({name: int(value) for name, value in totals.items()})


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main(*map(int, sys.argv[1:]))
