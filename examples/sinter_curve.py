"""Collects logical error rates of the [[72,12,6]] code with sinter."""

import sinter

from qbaton.circuits import memory_circuit
from qbaton.sinter import sinter_samplers

# sinter's worker processes import this file, and the guard keeps them from collecting too.
if __name__ == "__main__":
    tasks = [
        sinter.Task(circuit=memory_circuit("[[72,12,6]]", p), json_metadata={"p": p})
        for p in (0.003, 0.004, 0.005)
    ]
    stats = sinter.collect(
        num_workers=2,
        tasks=tasks,
        decoders=["qbaton_auto", "qbaton_bp"],
        custom_decoders=sinter_samplers(),
        max_shots=1_000_000,
        max_errors=50,
    )
    for each in sorted(stats, key=lambda each: (each.decoder, each.json_metadata["p"])):
        print(f"{each.decoder:13} p = {each.json_metadata['p']}: {each.errors / each.shots:.2e}")
