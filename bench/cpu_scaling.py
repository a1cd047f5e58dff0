"""The cpu back end by instruction set, threads and model size, and the memory that it takes."""

import ctypes
import os
import statistics

import qbaton
from harness import Workload, load, measure_qbaton, parser, processor, show, write_receipt
from qbaton.circuits import tridec_circuit

CPU = {"backend": "cpu", "threads": 1}
# With these options every shot takes about 40 iterations, so models of different sizes compare.
EQUAL_ITERATIONS = {"pre_iter": 2, "set_max_iter": 2, "num_sets": 19, "stopping_criterion": "all"}
# No shot is long with these, so what threads then lose is lost to the hardware that they share.
NO_LONG_SHOTS = {"num_sets": 4}
MALLINFO2_FIELDS = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"


class Mallinfo2(ctypes.Structure):
    """glibc's struct mallinfo2."""

    _fields_ = tuple((name, ctypes.c_size_t) for name in MALLINFO2_FIELDS.split())


def allocated_bytes():
    """Returns the bytes that glibc's allocator has in use, by mmap and in its heaps."""
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = Mallinfo2
    usage = mallinfo2()
    return usage.hblkhd + usage.uordblks


def memory_of(workload):
    """Making a decoder allocates what its threads share, and decoding allocates a thread's own."""
    text = str(workload.dem)
    start = allocated_bytes()
    decoder = qbaton.from_dem(text, **CPU, pre_iter=2, set_max_iter=1, stop_nconv=1)
    shared = allocated_bytes() - start
    for count in 64, 1:  # A full batch and a lone shot take different paths.
        decoder.decode_batch(0 * workload.events[:count], bit_packed_shots=True)
    per_thread = allocated_bytes() - start - shared
    return {"edges": decoder.num_edges, "shared_bytes": shared, "bytes_per_thread": per_thread}


def rounds_workload(rounds, shots):
    circuit = tridec_circuit(0.003, rounds=rounds)
    sampler = circuit.compile_detector_sampler(seed=1)
    samples = sampler.sample(shots, separate_observables=True, bit_packed=True)
    return Workload(f"bb72, {rounds} rounds", circuit.detector_error_model(), *samples)


def main():
    arguments = parser(__doc__).parse_args()
    cores = len(os.sched_getaffinity(0))
    bb72 = load(arguments, "bb72_si1000_p0.003", 50_000 * cores)
    gross = load(arguments, "gross_xz_p0.003", 16_000 * cores)
    runs = []

    def run(workload, options, shots=None, repeats=3):
        runs.append(workload.describe() | measure_qbaton(workload, CPU | options, repeats, shots))
        show(f"{workload.name} {runs[-1]['device']}", runs[-1])
        return runs[-1]["shots_per_second"]

    for name in "portable", "sse4.1", "neon", "avx2", "avx512":
        if qbaton.from_dem("", **CPU, instruction_set=name).device_name.startswith(name):
            run(bb72, {"num_sets": 60, "instruction_set": name}, 10_000)
    for precision in "float32", "float64":
        run(bb72, {"num_sets": 60, "precision": precision}, 10_000)
    speed_ups = {}
    for workload, options, shots in (bb72, {"num_sets": 60}, 50_000), (gross, {}, 16_000):
        # One thread and two take turns, so that a change in the machine's load affects both alike.
        pairs = [
            [run(workload, options | {"threads": n}, shots, 0) for n in (1, 2)] for _ in range(5)
        ]
        speed_ups[workload.name] = statistics.median(two / one for one, two in pairs)
        if cores > 2:
            # The wait for a batch's last long shots costs a short batch more than a long one.
            for shots_per_thread in 6_000, shots:
                run(workload, options | {"threads": cores}, cores * shots_per_thread, 0)
        for threads in 1, cores:
            run(workload, NO_LONG_SHOTS | {"threads": threads}, threads * shots // 4, 1)

    by_size = [rounds_workload(6, 10_240), rounds_workload(60, 1024)]
    for workload in by_size:
        run(workload, EQUAL_ITERATIONS)
    by_size.append(load(arguments, "gross_xyz_p0.003", 64))
    memory = [{"workload": workload.name} | memory_of(workload) for workload in by_size]
    print(speed_ups, *memory, sep="\n")
    content = {"two_threads_over_one": speed_ups, "memory": memory, "runs": runs}
    write_receipt(arguments, "cpu-scaling", processor(), [], content)


if __name__ == "__main__":
    main()
