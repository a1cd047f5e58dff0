"""Small models whose failure rates are known exactly, and how often `estimate` covers them."""

import itertools
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import stim

import qbaton
from code_families import color_code, toric_code
from harness import earlier_cases, parser, processor, write_receipt
from qbaton import adapters
from qbaton.codes import CssCode, hypergraph_product


def exact_rate(dem, options):
    """Sums the probability of every syndrome and class, and decodes every syndrome."""
    checks, priors, observables = adapters.matrices(dem)
    effects = np.vstack([checks.toarray(), observables.toarray()]).astype(np.int64)
    symptoms = np.arange(1 << len(effects))
    chances = (symptoms == 0).astype(float)
    for p, effect in zip(priors, (1 << np.arange(len(effects))) @ effects, strict=True):
        chances = (1 - p) * chances + p * chances[symptoms ^ effect]
    chances = chances.reshape(-1, 1 << dem.num_detectors)
    possible = np.flatnonzero(chances.any(axis=0))
    events = possible[:, None] >> np.arange(dem.num_detectors) & 1
    flips = qbaton.from_dem(dem, **options).decode_detailed(events).observables
    chances[flips @ (1 << np.arange(dem.num_observables)), possible] = 0
    return float(chances.sum())


def chain(priors, first=0, observable=0):
    """A repetition code with an error for each prior."""
    ends = [f"L{observable}", *(f"D{first + k}" for k in range(len(priors) - 1)), ""]
    pairs = zip(priors, itertools.pairwise(ends), strict=True)
    return stim.DetectorErrorModel("\n".join(f"error({p}) {a} {b}" for p, (a, b) in pairs))


def planar_code(height, width):
    def line(bits):
        return np.eye(bits - 1, bits, dtype=int) + np.eye(bits - 1, bits, 1, dtype=int)

    return hypergraph_product(line(height), line(width))


def golay_code():
    generator = np.array([1, 0, 1, 0, 0, 1, 0, 0, 1, 1, 1, 1, 1] + [0] * 10)
    checks = [np.roll(generator, k) for k in range(11)]
    return CssCode(checks, checks)


def generated(task, distance, rounds, p):
    noise = dict.fromkeys(["after_clifford_depolarization", "before_measure_flip_probability"], p)
    circuit = stim.Circuit.generated(task, distance=distance, rounds=rounds, **noise)
    return circuit.detector_error_model()


BPOSD = {"algorithm": "bposd"}
SLOW_BP = {"algorithm": "bp", "max_iter": 5000}
# Each is a model and a decoder. Only the check for missed sets was set on one of them, which is
# "two chains, close rivals".
CASES = {
    "chain of 11": lambda: (chain([0.003] * 11), BPOSD | {"precision": "float32"}),
    "chain of 13": lambda: (chain([0.0025] * 13), BPOSD | {"precision": "float32"}),
    "toric, 4 by 4": lambda: (toric_code(4).code_capacity(1e-5), BPOSD),
    "repetition circuit, d = 5": lambda: (generated("repetition_code:memory", 5, 3, 1e-5), BPOSD),
    "two chains, close rivals": lambda: (chain([0.002] * 9) + chain([6e-5] * 5, 8, 1), BPOSD),
    "three chains": lambda: (
        chain([0.001] * 9) + chain([1.5e-4] * 7, 8, 1) + chain([1.2e-5] * 5, 14, 2),
        BPOSD,
    ),
    "uneven chain of 13": lambda: (chain(np.geomspace(3e-4, 0.05, 13)), BPOSD),
    "planar, 5 by 4": lambda: (planar_code(5, 4).code_capacity(2e-4), BPOSD),
    "colour, d = 5": lambda: (color_code(5).code_capacity(2e-3), BPOSD),
    "colour, d = 5, both bases": lambda: (color_code(5).code_capacity(1e-4, basis="both"), BPOSD),
    "Golay": lambda: (golay_code().code_capacity(2e-5), BPOSD),
    "surface circuit, d = 3": lambda: (
        generated("surface_code:rotated_memory_z", 3, 2, 1e-7),
        BPOSD,
    ),
    # Its failures never converge, and so are slow enough for the walkers to start lower.
    "toric, 4 by 4, plain BP": lambda: (toric_code(4).code_capacity(1e-5), SLOW_BP),
    "two chains, one hidden": lambda: (chain([0.002] * 11) + chain([5e-7] * 3, 10, 1), BPOSD),
}


def one_estimate(name, seed, settings):
    dem, options = CASES[name]()
    with warnings.catch_warnings(action="ignore"):
        result = qbaton.estimate(dem, seed=seed, backend="cpu", threads=1, **settings, **options)
    return result.rate, result.low, result.high, bool(result.doubts)


def measure(name, seeds, settings, mapper=map):
    truth = exact_rate(*CASES[name]())
    results = mapper(one_estimate, itertools.repeat(name), seeds, itertools.repeat(settings))
    rates, lows, highs, doubted = np.array(list(results)).T
    covers = (lows <= truth) & (truth <= highs)
    return {
        "model": name,
        "exact_rate": truth,
        "seeds": len(seeds),
        "covered": int(covers.sum()),
        "doubted": int(doubted.sum()),
        "missed_without_doubt": int((~covers & (doubted == 0)).sum()),
        "mean_over_exact": float(rates.mean() / truth),
        "median_high_over_low": float(np.median(highs / lows)),
    }


def main():
    command_line = parser(__doc__)
    command_line.add_argument("--seeds", type=int, default=100)
    command_line.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    command_line.add_argument("--walkers", type=int, default=256)
    arguments = command_line.parse_args()
    settings = {"walkers": arguments.walkers}
    cases = earlier_cases(arguments, "exact-rates", processor())
    with ProcessPoolExecutor() as pool:
        for name in arguments.cases:
            seeds = range(1000, 1000 + arguments.seeds)
            cases[name] = settings | measure(name, seeds, settings, pool.map)
            print(cases[name], flush=True)
            write_receipt(arguments, "exact-rates", processor(), [], {"cases": cases})


if __name__ == "__main__":
    main()
