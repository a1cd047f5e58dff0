"""Compares auto with BP, and with ldpc's BP+OSD if that is installed, on the same shots."""

from qbaton import adapters, circuits, validation

circuit = circuits.memory_circuit("[[72,12,6]]", p=0.004)
dem = circuit.detector_error_model()
decoders = [adapters.make_qbaton(dem, preset="auto"), adapters.make_qbaton(dem, algorithm="bp")]
if adapters.ldpc_available():
    decoders.append(adapters.make_bposd0(dem))

record = validation.run_matched(circuit, decoders, shots=1000, rounds=6, keep_per_shot=True)
baseline = record["decoders"][0]
for entry in record["decoders"]:
    # A paired bootstrap gives a 95% interval for this decoder's failures over the baseline's.
    ratio = validation.gap_to_mle_bootstrap(entry["fail_mask"], baseline["fail_mask"], n_boot=2000)
    print(
        f"{entry['name']:13} {entry['fails']:4} failures in {entry['decode_s']:.3f} s: "
        f"{ratio['lo']:.2f} to {ratio['hi']:.2f} times those of {baseline['name']}"
    )
