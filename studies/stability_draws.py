"""Stability diagrams of drawn maps, against sympy derivatives, eigenvalues and literal loops.

    python studies/stability_draws.py [seed] [maps] [only these ...]

For each map it prints the cells of a 100 x 100 grid at which the number of stable fixed points
differs from the shading, and how many of those are farther than one pixel from the shading's
border. Newton's method from 600 starts finds the points of codimension 2 by their definitions,
to be compared with the diagram's. Last, a loop runs just inside and outside each tongue's edges.
Where that disagrees, as when the cycle repels, Newton's method looks for a fold on the edge.
"""

import sys
import time
from collections import Counter
from itertools import pairwise

import numpy as np
import sympy

import sgen_theory as sg

BOX = {"a": (-2.0, 2.0), "b": (-2.0, 2.0)}
WITHIN = (-6.0, 6.0)
STARTS = 600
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

    def locks(self, places, level, q):
        """Say at each place whether a loop, carried on from the last, ends with the period q."""
        window = [level + 0.01] + [level] * (len(self.j) - 1)
        for a, b in places:
            tail = []
            while len(tail) < 60_000 and abs(window[0]) < 100:
                window = [self.step(window, a, b), *window[:-1]]
                tail.append(window[0])
            tail = np.array(tail[-1000:])
            yield len(tail) > q and bool(abs(tail[q:] - tail[:-q]).max() < 1e-7 < np.ptp(tail))

    def fold_at(self, place, level, rotation):
        """Return the multipliers of a cycle at this very place that has a multiplier 1."""
        rng, q = np.random.default_rng(0), rotation.denominator
        times = np.arange(q)
        before = (times[:, None] - self.j) % q
        for _ in range(200):
            x = level + rng.uniform(0, 1.5) * np.cos(
                2 * np.pi * float(rotation) * times + rng.uniform(0, 7)
            )
            for _ in range(40):
                slopes = np.array([self.forms[1](*window, *place) for window in x[before]])
                miss = np.array([self.step(window, *place) for window in x[before]]) - x
                if abs(miss).max() < 1e-12 or np.ptp(x) > 50:
                    break
                matrix = -np.eye(q)
                np.add.at(matrix, (times[:, None], before), slopes)
                x = x - np.linalg.lstsq(matrix, miss)[0]
            product = np.eye(len(self.j))
            for row in slopes:
                product = np.vstack([row @ product, product[:-1]])
            multipliers = np.linalg.eigvals(product)
            if abs(miss).max() < 1e-12 and np.ptp(x) > 1e-3 and abs(multipliers - 1).min() < 1e-4:
                return multipliers
        return None


def tongue_trials(reference, diagram):
    """Yield, at each edge of a supercritical tongue, whether a loop that is led out of it locks.

    It starts 20% of the width inside, and moves to 2% inside and to 2% outside. The place is the
    first, from the tip, at which the tongue is 0.01 wide. But an edge may turn back at a cusp, and
    then has its cycles on the side away from the other edge, so it is tried well before that.
    """
    edges = [curve for curve in diagram.curves if curve.kind == "tongue"]
    hopf = [curve for curve in diagram.curves if curve.kind == "hopf"]
    for first, second in pairwise(edges):
        tip = first.points[0]
        if (tip != second.points[0]).any():
            continue
        gaps = [abs(c.points - tip).sum(axis=1) + abs(c.values - first.values[0]) for c in hopf]
        curve, gap = min(zip(hopf, gaps, strict=True), key=lambda pair: pair[1].min())
        around = np.argsort(gap)[:3]
        if not curve.borders_stable[around].all() or (curve.coefficients[around] > 0).any():
            continue
        for edge, other in ((first, second), (second, first)):
            shares = np.linspace(0, 1, 50)[:, None, None]
            across = (other.points[:-1] + shares * np.diff(other.points, axis=0)).reshape(-1, 2)
            reach = np.hypot(*(edge.points - tip).T)
            back = np.flatnonzero((np.diff(reach) < 0) & (reach[1:] > 1e-3))
            last = 0.8 * reach[back[0]] if len(back) else np.inf
            for place, distance in zip(edge.points, reach, strict=True):
                way = across[np.hypot(*(across - place).T).argmin()] - place
                if distance < 0.4 and (np.hypot(*way) > 0.01 or distance > last):
                    trials = [(place + share * way).tolist() for share in (0.2, 0.02, -0.02)]
                    period, level = edge.rotation.denominator, edge.values[0]
                    found = list(reference.locks(trials, float(level), period))
                    yield place, level, edge.rotation, found
                    break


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
        for place, level, rotation, found in tongue_trials(reference, diagram):
            agrees = found == [True, True, False]
            row["edges right" if agrees else "edges off"] += 1
            if not agrees:
                multipliers = reference.fold_at(place, level, rotation)
                row["of which no fold" if multipliers is None else "of which folds"] += 1
                print(f"   tongue {rotation} at {place}: locks {found}, multipliers {multipliers}")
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
