"""Distances from a smooth closed curve in the plane, however thin it is."""

import math

import numpy as np

from ..core.arrays import FloatArray

FEWEST_NODES, MOST_NODES = 2048, 2**17


def node_angles(aspect: float) -> FloatArray:
    """Return even angles, enough for a curve whose shorter axis is ``aspect`` times the longer.

    Nodes must lie closer together than the curve's two sides, or the nearest may be on the far one.
    """
    count = min(max(FEWEST_NODES, math.ceil(32 / aspect)), MOST_NODES)
    return np.linspace(0, 2 * math.pi, count, endpoint=False)


def squared_distances(points: FloatArray, nodes: FloatArray) -> FloatArray:
    """Return each point's squared distance from the closed curve through ``nodes``.

    The nodes are evenly spaced in a smooth parameter. Near each, the curve is the parabola through
    it and its neighbours; chords would cut off the sharp tips of a thin curve.

    >>> ellipse = np.exp(1j * node_angles(0.01))[:, None].view(float) * [1, 0.01]
    >>> np.sqrt(squared_distances(np.array([[1.5, 0], [0, 0.004]]), ellipse)).round(9).tolist()
    [0.5, 0.006]
    """
    from scipy.spatial import KDTree  # deferred: a slow import

    # Boxes along the axes of a slanting sliver would be nearly empty, and the search slow.
    axes = np.linalg.eigh(np.cov(nodes.T))[1]
    nearest = KDTree(nodes @ axes).query(points @ axes)[1]
    curve = nodes @ [1, 1j]
    ahead, behind = np.roll(curve, -1) - curve, curve - np.roll(curve, 1)
    velocity, bend = (ahead + behind)[nearest] / 2, (ahead - behind)[nearest]
    offset = curve[nearest] - points @ [1, 1j]
    along, gap, least = np.zeros(len(points)), offset, np.abs(offset)
    for _ in range(3):  # Newton's method on the squared distance
        tangent = velocity + along * bend
        stiffness = np.maximum(np.abs(tangent) ** 2 + (gap * bend.conj()).real, 1e-300)
        along = np.clip((along * stiffness - (gap * tangent.conj()).real), -stiffness, stiffness)
        along /= stiffness
        gap = offset + along * (velocity + along * bend / 2)
        least = np.minimum(least, np.abs(gap))
    return np.asarray(least**2)
