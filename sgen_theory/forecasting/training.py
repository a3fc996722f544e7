"""Training one tanh layer with shortcuts, by the method of Levenberg and Marquardt."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import FloatArray
from .ridge import ridge

# A mean squared error below this counts as this: the data are standardised and rounded.
VARIANCE_FLOOR = 1e-12
DRAWS = 8
# The first damping, as a share of the mean curvature, and its rise after each step that fails.
_FIRST_DAMPING = 1e-3
_RISES = tuple(2.0**power for power in range(1, 9))
# Training ends once so many steps together gain next to nothing.
_PATIENCE = 5


class Problem(NamedTuple):
    """Rows of a regression: the hidden units' ``inputs``, the ``linear`` terms, the ``target``.

    Both matrices end in a column of ones.
    """

    inputs: FloatArray
    linear: FloatArray
    target: FloatArray

    def take(self, rows: Any) -> "Problem":
        """Return some of the rows."""
        return Problem(self.inputs[rows], self.linear[rows], self.target[rows])


class Network(NamedTuple):
    """``output . tanh(hidden @ inputs) + shortcut . linear``, and the penalties on its weights."""

    hidden: FloatArray
    output: FloatArray
    shortcut: FloatArray
    penalty: float
    shortcut_penalty: float = 1.0

    @property
    def parameters(self) -> FloatArray:
        """All weights in one vector."""
        return np.concatenate([self.hidden.ravel(), self.output, self.shortcut])

    @property
    def precisions(self) -> FloatArray:
        """The penalty on each parameter. The constant is free."""
        counts = [self.hidden.size + self.output.size, self.shortcut.size - 1, 1]
        return np.repeat([self.penalty, self.shortcut_penalty, 0.0], counts)

    def with_parameters(self, values: FloatArray) -> "Network":
        """Return a network of this shape with other weights."""
        first, second = self.hidden.size, self.hidden.size + self.output.size
        hidden = values[:first].reshape(self.hidden.shape)
        return self._replace(hidden=hidden, output=values[first:second], shortcut=values[second:])

    def units(self, problem: Problem) -> FloatArray:
        """Return the hidden units' values, a row for each unit."""
        return np.tanh(self.hidden @ problem.inputs.T)

    def errors(self, problem: Problem, units: FloatArray | None = None) -> FloatArray:
        """Return the target less the network's output. Pass ``units`` if they are at hand."""
        units = self.units(problem) if units is None else units
        return problem.target - self.output @ units - problem.linear @ self.shortcut

    def variance(self, problem: Problem) -> float:
        """Return the mean squared error."""
        return _variance(self.errors(problem))

    def jacobian(self, problem: Problem, units: FloatArray | None = None) -> FloatArray:
        """Return the derivatives of the output in each row by ``parameters``."""
        units = self.units(problem) if units is None else units
        first, second = self.hidden.size, self.hidden.size + self.output.size
        result = np.empty((second + self.shortcut.size, len(problem.target)))
        slopes = (1 - units**2) * self.output[:, None]
        by_hidden = result[:first].reshape(*self.hidden.shape, -1)
        np.multiply(slopes[:, None, :], problem.inputs.T, out=by_hidden)
        result[first:second], result[second:] = units, problem.linear.T
        return result.T


class _Point(NamedTuple):
    loss: float
    values: FloatArray
    network: Network
    units: FloatArray
    errors: FloatArray


def random_units(count: int, inputs: int, rng: np.random.Generator) -> FloatArray:
    """Return hidden weights, bias last, whose bends fall among standardised data."""
    weights = rng.standard_normal((count, inputs))
    weights[:, :-1] *= 1.2 / np.sqrt(inputs - 1)
    return weights


def initial(problem: Problem, size: int, penalty: float, rng: np.random.Generator) -> Network:
    """Return the best of a few draws of hidden units, each with the output weights that suit it."""

    def drawn() -> Network:
        hidden = random_units(size, problem.inputs.shape[1], rng)
        design = np.hstack([np.tanh(problem.inputs @ hidden.T), problem.linear])
        weights = ridge(design, problem.target, np.ones((1, design.shape[1]))).weights[0]
        return Network(hidden, weights[:size], weights[size:], penalty)

    return min((drawn() for _ in range(DRAWS)), key=lambda start: start.variance(problem))


def train(start: Network, problem: Problem, iterations: int) -> Network:
    """Minimise ``n/2 log(mean squared error) + sum(precisions * parameters^2)/2``.

    This is the posterior mode under Gaussian noise of unknown size, so a penalty means the same
    on a noisy series as on a nearly deterministic one.
    """
    from scipy.linalg.lapack import dposv  # deferred: a linear fit does not need it

    precisions, count = start.precisions, len(problem.target)
    # Columns that are contiguous in memory make the products below faster.
    problem = Problem(*map(np.asfortranarray, problem))

    def evaluated(values: FloatArray) -> _Point:
        network = start.with_parameters(values)
        units = network.units(problem)
        errors = network.errors(problem, units)
        loss = float(count * math.log(_variance(errors)) + precisions @ values**2) / 2
        return _Point(loss, values, network, units, errors)

    point, damping = evaluated(start.parameters), None
    trail = [point.loss]
    for _ in range(iterations):
        jacobian, variance = point.network.jacobian(problem, point.units), _variance(point.errors)
        descent = point.errors @ jacobian / variance - precisions * point.values
        curvature = jacobian.T @ jacobian / variance
        diagonal = (1 + 1e-13) * curvature.diagonal() + precisions
        damping = damping or _FIRST_DAMPING * float(diagonal.mean())
        for rise in _RISES:
            curvature.flat[:: len(diagonal) + 1] = diagonal + damping
            *_, step, failed = dposv(curvature, descent)
            if not failed and (trial := evaluated(point.values + step)).loss < point.loss:
                break
            damping *= rise
        else:
            break
        # Nielsen's rule: the better the fall was foretold, the longer the next step.
        foretold = 2 * (point.loss - trial.loss) / float(step @ (damping * step + descent))
        damping *= max(0.2, 1 - (2 * min(foretold, 1) - 1) ** 3)
        point = trial
        trail.append(point.loss)
        if len(trail) > _PATIENCE and trail[-1 - _PATIENCE] - point.loss < 0.02 + 4e-5 * count:
            break
    return point.network


def linearised_leave_one_out(network: Network, problem: Problem) -> FloatArray:
    """Return the leave-one-out errors of the linear model that is tangent to a trained network."""
    errors = network.errors(problem)
    penalties = _variance(errors) * network.precisions[None]
    return errors * ridge(network.jacobian(problem), errors, penalties).inflation[0]


def _variance(errors: FloatArray) -> float:
    return float(errors @ errors) / len(errors) + VARIANCE_FLOOR
