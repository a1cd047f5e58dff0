"""A Z-basis memory experiment on the [[72, 12, 6]] bivariate bicycle code, with SI1000 noise.

As a script, prints the circuit: python examples/bb72.py 0.003 > bb72.stim
"""

import sys

import stim

SIDE = 6
SITES = SIDE * SIDE
LEFT, RIGHT, ANCILLAS = (range(block * SITES, (block + 1) * SITES) for block in range(3))
DATA = [*LEFT, *RIGHT]

# A check's six data qubits, in the order measured: a block and an offset from the check's site.
Z_CHECK = [
    (LEFT, -2, 0),
    (LEFT, -1, 0),
    (LEFT, 0, -3),
    (RIGHT, 0, -2),
    (RIGHT, 0, -1),
    (RIGHT, -3, 0),
]
X_CHECK = [(LEFT, 3, 0), (LEFT, 0, 1), (LEFT, 0, 2), (RIGHT, 0, 3), (RIGHT, 1, 0), (RIGHT, 2, 0)]

Check = list[tuple[range, int, int]]


def support(check: Check, site: int) -> list[int]:
    row, column = divmod(site, SIDE)
    return [block[(row + i) % SIDE * SIDE + (column + j) % SIDE] for block, i, j in check]


def logical_operators() -> list[list[int]]:
    """Z operators that commute with every X check and are no product of Z checks."""
    # Each qubit is a bit, above which stand the X checks that it anticommutes with.
    flips = [1 << qubit for qubit in DATA]
    for site in range(SITES):
        for qubit in support(X_CHECK, site):
            flips[qubit] |= 1 << (len(DATA) + site)
    z_checks = [sum(1 << qubit for qubit in support(Z_CHECK, site)) for site in range(SITES)]
    pivots: dict[int, int] = {}
    logicals = []
    for index, operator in enumerate(z_checks + flips):
        while operator.bit_length() in pivots:
            operator ^= pivots[operator.bit_length()]
        if operator:
            pivots[operator.bit_length()] = operator
            if index >= SITES and operator.bit_length() <= len(DATA):
                logicals.append([qubit for qubit in DATA if operator >> qubit & 1])
    return logicals


def memory_circuit(p: float, rounds: int = 6) -> stim.Circuit:
    circuit = stim.Circuit()
    circuit.append("R", DATA)
    circuit.append("X_ERROR", DATA, p / 10)
    for round_index in range(rounds):
        circuit.append("R", ANCILLAS)
        circuit.append("X_ERROR", ANCILLAS, p / 10)
        for layer, (block, _, _) in enumerate(Z_CHECK):
            pairs = [q for s in range(SITES) for q in (support(Z_CHECK, s)[layer], ANCILLAS[s])]
            circuit.append("CX", pairs)
            circuit.append("DEPOLARIZE2", pairs, p)
            circuit.append("DEPOLARIZE1", RIGHT if block is LEFT else LEFT, p / 10)
        circuit.append("M", ANCILLAS, 5 * p)
        circuit.append("DEPOLARIZE1", DATA, 2 * p)
        for site in range(SITES):
            outcomes = [site - SITES, site - 2 * SITES][: 2 if round_index else 1]
            circuit.append("DETECTOR", [stim.target_rec(k) for k in outcomes])
    circuit.append("M", DATA, 5 * p)
    for site in range(SITES):
        outcomes = [*support(Z_CHECK, site), site - SITES]
        circuit.append("DETECTOR", [stim.target_rec(k - len(DATA)) for k in outcomes])
    for index, qubits in enumerate(logical_operators()):
        circuit.append(
            "OBSERVABLE_INCLUDE", [stim.target_rec(q - len(DATA)) for q in qubits], index
        )
    return circuit


if __name__ == "__main__":
    print(memory_circuit(float(sys.argv[1])))
