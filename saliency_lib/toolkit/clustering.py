"""Clustering of regions, with no randomness."""

import cv2
import numpy as np

from saliency_lib.arrays import Floats, Ints
from saliency_lib.jit import kernel

_DAMPING = 0.7
_STABLE_ROUNDS = 15
_MAX_ROUNDS = 100  # some pictures never settle


def k_means(points: Floats, clusters: int) -> Ints:
    """Find each (N, D) point's cluster, starting from equal groups along the first axis."""
    clusters = min(clusters, len(points))
    start = (points[:, 0].argsort(kind="stable").argsort() * clusters // len(points)).astype(np.int32)
    if clusters == len(points):
        return start
    criteria = (cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, _MAX_ROUNDS, 0)
    _, labels, _ = cv2.kmeans(points, clusters, start[:, None], criteria, 1, cv2.KMEANS_USE_INITIAL_LABELS)
    return np.asarray(labels, np.int32).ravel()


def affinity_propagation(similarity: Floats, candidates: Ints) -> tuple[Ints, Floats]:
    """Choose exemplars among `candidates` (Frey and Dueck 2007), with the median similarity as preference.

    The affinities are sparse: only the candidates pass messages, each for its share of the points.

    Args:
        similarity: (C, N), of each candidate to each point.
        candidates: (C,) the point that each candidate is, in rising order.

    Returns:
        The (K,) points chosen, and the (K, N) responsibilities that all points send them.
    """
    similarity = np.ascontiguousarray(similarity, np.float32)
    among, middle = similarity.take(candidates, axis=1), len(candidates) ** 2 // 2
    np.fill_diagonal(among, np.partition(among.ravel(), middle)[middle] * len(candidates) / similarity.shape[1])
    evidence, messages = _pass_messages(among)
    chosen = np.flatnonzero(evidence > 0) if evidence.max() > 0 else evidence.argmax(0, keepdims=True)
    if len(candidates) == similarity.shape[1]:
        return candidates[chosen], messages[chosen]
    # A point's responsibility is how much it prefers an exemplar to the best other one.
    offers = similarity[chosen]
    leading = np.sort(offers, axis=0)[-2:]
    return candidates[chosen], offers - np.where(offers == leading[-1], leading[0], leading[-1])


@kernel
def _pass_messages(similarity: Floats) -> tuple[Floats, Floats]:
    """Give each point's final self-responsibility plus self-availability, and all responsibilities."""
    count = len(similarity)
    # Equal points would pass equal messages for ever; this tilts each tie to the earlier candidate.
    for k in range(count):
        for i in range(count):
            similarity[k, i] -= np.float32(1e-6 * k) * (np.float32(1) + abs(similarity[k, i]))
    responsibility = np.zeros((count, count), np.float32)
    availability = np.zeros((count, count), np.float32)
    evidence = np.zeros(count, np.float32)
    best, second = np.empty(count, np.float32), np.empty(count, np.float32)
    keep, take = np.float32(_DAMPING), np.float32(1 - _DAMPING)
    zero, lowest = np.float32(0), np.float32(-1e30)
    stable = 0
    for _ in range(_MAX_ROUNDS):
        for i in range(count):
            best[i] = second[i] = lowest
        # Two candidates at a time: `best[i] = max(best[i], one)` becomes a masked store, which is slow on AMD.
        for k in range(0, count, 2):
            twin = min(k + 1, count - 1)
            for i in range(count):
                one, other = availability[k, i] + similarity[k, i], availability[twin, i] + similarity[twin, i]
                higher, lower = max(one, other), min(one, other) if twin != k else lowest
                second[i] = max(max(second[i], lower), min(best[i], higher))
                best[i] = max(best[i], higher)

        changed, exemplars = False, 0
        for k in range(count):
            support = zero
            for i in range(count):
                first, runner_up = best[i], second[i]
                rival = runner_up if availability[k, i] + similarity[k, i] == first else first
                sent = keep * responsibility[k, i] + take * (similarity[k, i] - rival)
                responsibility[k, i] = sent
                support += max(sent, zero)
            support += min(responsibility[k, k], zero)
            self_availability = keep * availability[k, k] + take * (support - responsibility[k, k])
            for i in range(count):
                from_others = support - max(responsibility[k, i], zero)
                availability[k, i] = keep * availability[k, i] + take * min(from_others, zero)
            availability[k, k] = self_availability

            now = self_availability + responsibility[k, k]
            changed |= (now > 0) != (evidence[k] > 0)
            exemplars += now > 0
            evidence[k] = now
        stable = 0 if changed or exemplars == 0 else stable + 1
        if stable == _STABLE_ROUNDS:
            break
    return evidence, responsibility
