"""Splits the gates that measure a set of checks into layers, by colouring the Tanner graph."""

from __future__ import annotations

import itertools

from qbaton._logicals import Supports


def _free_colour(edges: dict[int, int]) -> int:
    return next(colour for colour in itertools.count() if colour not in edges)


def _swap_along_path(edges: list[dict[int, int]], node: int, first: int, second: int) -> None:
    """Swaps two colours on the path that leaves `node` by `first`, and then alternates."""
    following: int | None = node
    while following is not None:
        here = edges[following]
        following, previous = here.pop(first, None), here.pop(second, None)
        if following is not None:
            here[second] = following
        if previous is not None:
            here[first] = previous
        first, second = second, first


def layers_of(checks: Supports, n: int) -> list[list[tuple[int, int]]]:
    """Returns layers of (check, qubit) pairs, in which no check or qubit appears twice.

    By König's theorem the layers are as few as the largest weight of a row or a column.
    """
    # Each node's neighbours, by the colour of the edge. The qubits are the first n nodes.
    edges: list[dict[int, int]] = [{} for _ in range(n + len(checks))]
    for node, check in enumerate(checks, n):
        for qubit in check:
            colour = _free_colour(edges[node])
            if colour in edges[qubit]:
                # The graph is bipartite, so this path cannot reach the check.
                _swap_along_path(edges, qubit, colour, _free_colour(edges[qubit]))
            edges[node][colour], edges[qubit][colour] = qubit, node
    layers: list[list[tuple[int, int]]] = [[] for _ in range(max(map(len, edges)))]
    for index, neighbours in enumerate(edges[n:]):
        for colour, qubit in neighbours.items():
            layers[colour].append((index, qubit))
    return layers
