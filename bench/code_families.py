"""Codes and circuits of many families, for benchmarks of decoders that are not tuned to them."""

import numpy as np
import stim

from harness import stim_circuit
from qbaton.codes import CssCode, hypergraph_product, lifted_product

HAMMING = np.arange(1, 8) >> np.arange(3)[:, None] & 1


def toric_code(size):
    eye = np.eye(size, dtype=int)
    return hypergraph_product(eye + np.roll(eye, 1, axis=1))


def color_code(distance):
    """The triangular colour code on the hexagonal lattice."""
    side = 3 * (distance - 1) // 2
    sites = [(i, j) for i in range(side + 1) for j in range(side + 1 - i)]
    faces = [(i, j) for i, j in sites if (i - j) % 3 == 1]
    qubits = [site for site in sites if site not in faces]
    steps = {(1, 0), (0, 1), (-1, 1), (-1, 0), (0, -1), (1, -1)}
    checks = [[int((k - i, m - j) in steps) for k, m in qubits] for i, j in faces]
    return CssCode(checks, checks)


def random_product_code(checks, seed):
    """The product with itself of a random (3,4)-regular code, in which no two bits are alike."""
    random = np.random.default_rng(seed)
    bits = 4 * checks // 3
    while True:
        matrix = np.zeros((checks, bits), int)
        np.add.at(matrix, (random.permutation(3 * bits) // 4, np.arange(3 * bits) // 3), 1)
        if matrix.max() == 1 and np.unique(matrix, axis=1).shape[1] == bits:
            return hypergraph_product(matrix)


def array_product_code(rows, columns, lift):
    """The lifted product with itself of the array code, whose entry (i, j) has the exponent ij."""
    return lifted_product((np.outer(range(rows), range(columns)) % lift).tolist(), lift=lift)


def _surface_round(distance, p):
    """Returns one noisy round of the rotated surface code, its qubits' places, and its X checks."""
    memory = stim_circuit("surface_code:rotated_memory_z", distance, p)
    body = next(line for line in memory if line.name == "REPEAT").body_copy()
    gates = [line for line in body if line.name not in ("DETECTOR", "SHIFT_COORDS", "TICK")]
    x_checks = {
        target.value for line in gates if line.name == "H" for target in line.targets_copy()
    }
    return gates, memory.get_final_qubit_coordinates(), x_checks


def transversal_circuit(distance, p, rounds):
    """Two surface codes in the Z basis, with a transversal CNOT before each round but the first.

    The CNOT changes direction each time. Errors then flip detectors of both blocks, so the model
    is not that of a matching problem.
    """
    gates, places, x_checks = _surface_round(distance, p)
    block = max(places) + 1
    data = [qubit for qubit, (x, _) in places.items() if x % 2]
    checks = [t.value for line in gates if line.name == "MR" for t in line.targets_copy()]
    circuit, outcomes = stim.Circuit(), {}

    def both(qubits):
        return [qubit + offset for offset in (0, block) for qubit in qubits]

    def note(qubits):
        first = circuit.num_measurements - len(qubits)
        outcomes.update({qubit: first + k for k, qubit in enumerate(qubits)})

    def add(name, indices, *arguments):
        records = [stim.target_rec(k - circuit.num_measurements) for k in indices]
        circuit.append(name, records, arguments)

    circuit.append("R", both(places))
    for number in range(rounds):
        control, target = (0, block) if number % 2 else (block, 0)
        pairs = [qubit + offset for qubit in data for offset in (control, target)]
        if number:
            circuit.append("CX", pairs)
            circuit.append("DEPOLARIZE2", pairs, p)
        before = dict(outcomes)
        for line in gates:
            qubits = both([t.value for t in line.targets_copy()])
            circuit.append(line.name, qubits, line.gate_args_copy())
        note(both(checks))
        for check in checks:
            # The CNOT multiplies the control's X checks, and the target's Z checks, by the other's.
            changed, kept = (control, target) if check in x_checks else (target, control)
            changed, kept = check + changed, check + kept
            if number:
                add("DETECTOR", [outcomes[kept], before[kept]])
                add("DETECTOR", [outcomes[changed], before[changed], before[kept]])
            elif check not in x_checks:
                add("DETECTOR", [outcomes[kept]])
                add("DETECTOR", [outcomes[changed]])
    circuit.append("M", both(data), p)
    note(both(data))
    for index, offset in enumerate((0, block)):
        for check in sorted(set(checks) - x_checks):
            near = [q for q in data if np.abs(np.subtract(places[q], places[check])).max() == 1]
            add("DETECTOR", [outcomes[qubit + offset] for qubit in [check, *near]])
        add("OBSERVABLE_INCLUDE", [outcomes[q + offset] for q in data if places[q][1] == 1], index)
    return circuit
