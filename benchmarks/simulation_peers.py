"""The same runs in other tools, each in the fastest form that we found for it.

``W`` has a row for each unit, oldest lag first, with the gain multiplied in. ``R`` holds the output
weights, or is ``None`` for a perceptron.
"""

import math
from functools import cache

import numba
import numpy as np

COMPARED = 20


def numpy_path(W, R, history, steps):
    N, x = len(history), np.concatenate([history, np.empty(steps)])
    if R is None:
        dot, tanh = W[0].dot, math.tanh
        for t in range(steps):
            x[N + t] = tanh(dot(x[t : t + N]))
    else:
        for t in range(steps):
            x[N + t] = R.dot(np.tanh(W.dot(x[t : t + N])))
    return x[N:]


def numpy_ensemble(W, R, history, steps, paths, sigma):
    N, x = len(history), np.empty((len(history) + steps, paths))
    x[:N] = history[:, None]
    np.random.Generator(np.random.SFC64()).standard_normal(out=x[N:])
    x[N:] *= sigma
    hidden = np.empty((len(W), paths))
    for t in range(steps):
        np.tanh(np.dot(W, x[t : t + N], out=hidden), out=hidden)
        x[N + t] += hidden[0] if R is None else R.dot(hidden)
    return x[N:].T


@numba.njit(fastmath=True, inline="always")
def _dot(w, window):
    total = 0.0
    for j in range(len(w)):
        total += w[j] * window[j]
    return total


@numba.njit(fastmath=True)
def _loop(W, R, x):
    N = W.shape[1]
    for t in range(len(x) - N):
        if R is None:
            x[N + t] += math.tanh(_dot(W[0], x[t : t + N]))
        else:
            for m in range(len(W)):
                x[N + t] += R[m] * math.tanh(_dot(W[m], x[t : t + N]))


@numba.njit(fastmath=True)
def _loop_with_blas(w, x):
    for t in range(len(x) - len(w)):
        x[len(w) + t] = math.tanh(np.dot(w, x[t : t + len(w)]))


def numba_path(W, R, history, steps):
    x = np.concatenate([history, np.zeros(steps)])
    _loop(W, R, x)
    return x[len(history) :]


def numba_path_with_blas(W, history, steps):
    x = np.concatenate([history, np.empty(steps)])
    _loop_with_blas(W[0], x)
    return x[len(history) :]


@numba.njit(fastmath=True)
def _side_by_side(W, R, history, steps, paths, sigma, rng):
    """Eight paths in turn, so that none waits for its own last value."""
    N = len(history)
    x = np.empty((paths, N + steps))
    for first in range(0, paths, 8):
        group = x[first : first + 8]
        for row in group:
            row[:N] = history
        for t in range(steps):
            for p in range(len(group)):
                value = sigma * rng.standard_normal()
                for m in range(len(W)):
                    unit = math.tanh(_dot(W[m], group[p, t : t + N]))
                    value += unit if R is None else R[m] * unit
                group[p, N + t] = value
    return x[:, N:]


def numba_ensemble(W, R, history, steps, paths, sigma):
    rng = np.random.Generator(np.random.SFC64())
    return _side_by_side(W, R, history, steps, paths, sigma, rng)


@cache
def _jax_scan():
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)

    def run(W, R, window, steps, sigma):
        def step(window, noise):
            value = jnp.tanh(W[0] @ window) if R is None else R @ jnp.tanh(W @ window)
            value = value if sigma is None else value + sigma * noise
            return jnp.concatenate([window[1:], value[None]]), value

        shape = (steps, *window.shape[1:])
        noise = None if sigma is None else jax.random.normal(jax.random.key(0), shape)
        return jax.lax.scan(step, window, noise, length=steps)[1]

    return jax.jit(run, static_argnums=3)


def jax_path(W, R, history, steps):
    return np.asarray(_jax_scan()(W, R, history, steps, None))


def jax_ensemble(W, R, history, steps, paths, sigma):
    return np.asarray(_jax_scan()(W, R, np.tile(history[:, None], paths), steps, sigma)).T


@numba.njit(fastmath=True)
def _mapping(u, parameters):
    """``parameters`` is sigma, then each unit's weights followed by its output weight."""
    N = len(u)
    value = parameters[0] * np.random.standard_normal() if parameters[0] else 0.0
    for start in range(1, len(parameters), N + 1):
        value += parameters[start + N] * math.tanh(_dot(parameters[start : start + N], u))
    for j in range(N - 1):
        u[j] = u[j + 1]
    u[N - 1] = value
    return u


def pynamicalsys_run(W, R, history, steps, paths=1, sigma=0.0):
    """Return only the first steps: it would store N values for each, so the rest is a transient."""
    from pynamicalsys import DiscreteDynamicalSystem

    parameters = np.r_[sigma, np.column_stack([W, [1.0] if R is None else R]).ravel()]
    system = DiscreteDynamicalSystem(
        mapping=_mapping, system_dimension=len(history), number_of_parameters=len(parameters)
    )
    states = history.copy() if paths == 1 else np.tile(history, (paths, 1))
    first = system.trajectory(states.copy(), COMPARED, parameters)[:, -1].reshape(paths, COMPARED)
    system.trajectory(states, steps - COMPARED, parameters, transient_time=steps - COMPARED - 1)
    return first[0] if paths == 1 else first
