"""Decodes the [[72, 12, 6]] code for a few seconds, and prints its logical error rate and speed."""

import time

import qbaton
from qbaton.circuits import memory_circuit

P, SECONDS, LARGEST_BATCH = 0.003, 4, 1 << 20

circuit = memory_circuit("[[72,12,6]]", P)
decoder = qbaton.from_dem(circuit.detector_error_model(), preset="auto")
sampler = circuit.compile_detector_sampler()
print(f"[[72, 12, 6]] memory, 6 rounds, p = {P}, on {decoder.backend}: {decoder.device_name}")
print(decoder.recipe)

shots = failures = 0
batch, decoding_seconds, start = 256, 0.0, time.perf_counter()
while time.perf_counter() - start < SECONDS:
    events, actual = sampler.sample(batch, separate_observables=True, bit_packed=True)
    before = time.perf_counter()
    predicted = decoder.decode_batch(events, bit_packed_shots=True, bit_packed_predictions=True)
    seconds = time.perf_counter() - before
    decoding_seconds += seconds
    shots += batch
    failures += int((predicted != actual).any(axis=1).sum())
    # Large batches are faster, above all on a GPU, so the batch grows while a call is still short.
    if seconds < 0.2:
        batch = min(4 * batch, LARGEST_BATCH)

print(f"logical error rate: {failures / shots:.2e} ({failures:,} of {shots:,} shots)")
print(f"speed: {shots / decoding_seconds:,.0f} shots/s")
