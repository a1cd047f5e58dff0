"""Circuits with heralded noise, and the tagged models that they become."""

import collections
import itertools
import pickle

import numpy as np
import pytest
import scipy.sparse
import sinter
import stim

import qbaton
from erasure import with_erasures, without_heralds
from qbaton import validation
from qbaton.sinter import SinterDecoder, SinterSampler
from support import (
    REPETITION_CIRCUIT,
    assert_same_bits,
    everything,
    matrices,
    run_program,
    stats_of,
)

BRIEF = {"pre_iter": 6, "num_sets": 3, "set_max_iter": 4, "stop_nconv": 2}


def on_a_bell_pair(noise, herald="DETECTOR rec[-1]"):
    """After the herald's detector, one detector sees X on qubit 0 and another sees Z."""
    return stim.Circuit(f"""
        H 0
        CX 0 1
        {noise}
        {herald}
        MPP Z0*Z1 X0*X1
        DETECTOR rec[-2]
        DETECTOR rec[-1]
        OBSERVABLE_INCLUDE(0) rec[-2]
    """)


def channel(*probabilities, **more):
    return on_a_bell_pair(f"HERALDED_PAULI_CHANNEL_1{probabilities} 0", **more)


ERASE = "HERALDED_ERASE(0.6) 0"
# In these circuits, independent errors can reproduce what a fired herald says.
EXACT = {
    "erasure": on_a_bell_pair(ERASE),
    "certain": on_a_bell_pair("HERALDED_ERASE(1) 0"),
    "tagged": on_a_bell_pair("heralded_erase[leak (a) #1](0.6) !0", "DETECTOR[b](2) rec[-1]"),
    "dephasing": channel(0.3, 0, 0, 0.3),
    "biased": channel(0.4, 0.05, 0.06, 0.1),
    "mostly X": channel(0.05, 0.4, 0.1, 0.06),
    "always Y": channel(0, 0, 0.7, 0),
    "X or Z": channel(0, 0.3, 0, 0.3),
    "half erased": channel(0.3, 0.3, 0.1, 0.1),
    "false alarm": channel(0.5, 0, 0, 0),
    "feedback": channel(0.4, 0.05, 0.06, 0.1, herald="DETECTOR rec[-1]\nCX rec[-1] 0"),
    "feedback elsewhere": on_a_bell_pair(
        ERASE, "DETECTOR rec[-1]\nCX rec[-1] 2\nX_ERROR(0) 2\nM 2\nDETECTOR rec[-1]"
    ),
    "in an observable": on_a_bell_pair(ERASE, "DETECTOR rec[-1]\nOBSERVABLE_INCLUDE(1) rec[-1]"),
}
CIRCUITS = EXACT | {
    "never I": channel(0, 0.2, 0.2, 0.2),
    "rounded past 1": channel(0.25, 0.25, 0.25, 0.25000005),
    "impossible": on_a_bell_pair("HERALDED_ERASE(0) 0"),
    "hidden": on_a_bell_pair(ERASE, ""),
    "hidden and certain": on_a_bell_pair("HERALDED_ERASE(1) 0", ""),
    "hidden and biased": channel(0.4, 0.05, 0.06, 0.1, herald=""),
    "hidden feedback": channel(0.1, 0.05, 0.06, 0.2, herald="CX rec[-1] 0"),
    "twice on a qubit": on_a_bell_pair(
        "HERALDED_ERASE(0.4) 0 0\nDEPOLARIZE1(0.1) 1", "DETECTOR rec[-1]\nDETECTOR rec[-2]"
    ),
    "in a shared detector": on_a_bell_pair(
        ERASE, "M(0.2) 2\nDETECTOR rec[-1] rec[-2]\nDETECTOR rec[-2]"
    ),
    "loops": on_a_bell_pair(
        "REPEAT 2 {\nREPEAT 2 {\nHERALDED_ERASE(0.3) 0\nDETECTOR(1, 0) rec[-1]\n"
        "SHIFT_COORDS(0, 1)\n}\nREPEAT 3 {\nX_ERROR(0.05) 1\n}\n}",
        "",
    ),
}


def erasure_memory(p=0.01, erasure=0.06):
    plain = stim.Circuit.generated(
        "surface_code:rotated_memory_z",
        distance=3,
        rounds=2,
        after_clifford_depolarization=p,
    )
    return with_erasures(plain, erasure)


def stims_shots(circuit, count):
    return circuit.compile_detector_sampler(seed=1).sample(count, separate_observables=True)


def frequencies(events, flips):
    rows = np.hstack([events, flips]).astype(int)
    return np.bincount(rows @ (1 << np.arange(rows.shape[1])), minlength=1 << rows.shape[1])


def heralded_errors(model):
    """Yields each heralded error's number, herald, probability, prior and other targets."""
    errors = [each for each in model.flattened() if each.type == "error"]
    for number, error in enumerate(errors):
        if error.tag.startswith("qbaton-herald="):
            herald, *targets = error.targets_copy()
            prior = float(error.tag.partition("=")[2])
            yield number, herald.val, error.args_copy()[0], prior, frozenset(map(str, targets))


@pytest.mark.parametrize("name", CIRCUITS)
def test_the_sampler_has_the_distribution_of_the_circuit(name):
    circuit, shots = CIRCUITS[name], 200_000
    ours = frequencies(*qbaton.from_circuit(circuit, backend="cpu").sample(shots, seed=1))
    theirs = frequencies(*stims_shots(circuit, shots))
    np.testing.assert_array_equal(ours > 0, theirs > 0)
    assert (abs(ours - theirs) <= 4.5 * np.sqrt(ours + theirs)).all()


def test_heralds_fire_at_their_rate_and_nothing_flips_without_them():
    decoder = qbaton.from_circuit(on_a_bell_pair("HERALDED_ERASE(0.2) 0"), backend="cpu")
    events, flips = decoder.sample(1_000_000, seed=2)
    fired = events[:, 0] == 1
    assert fired.mean() == pytest.approx(0.2, abs=0.002)
    assert not events[~fired].any()
    assert not flips[~fired].any()


@pytest.mark.parametrize("name", EXACT)
def test_the_priors_reproduce_the_cases_of_a_fired_herald(name):
    _, _, probabilities, priors, symptoms = zip(
        *heralded_errors(qbaton.circuit_model(EXACT[name])), strict=True
    )
    distribution = collections.Counter()
    for happened in itertools.product([False, True], repeat=len(priors)):
        symptom = frozenset()
        for each in itertools.compress(symptoms, happened):
            symptom ^= each
        distribution[symptom] += np.where(happened, priors, np.subtract(1, priors)).prod()
    shares = np.divide(probabilities, sum(probabilities))
    assert [distribution[symptom] for symptom in symptoms] == pytest.approx(shares, abs=1e-12)


@pytest.mark.parametrize(
    ("name", "expected"), [("erasure", [0, 0.5, 0, 0.5]), ("never I", [1 / 3] * 3)]
)
def test_the_priors_of_an_erasure_and_of_cases_that_no_independent_errors_match(name, expected):
    priors = [error[3] for error in heralded_errors(qbaton.circuit_model(CIRCUITS[name]))]
    assert priors == pytest.approx(expected)


@pytest.mark.parametrize("p", [1e-13, 0.123456789012, 0.99])
def test_a_hidden_erasure_is_depolarizing_noise_to_every_digit(p):
    model = qbaton.circuit_model(on_a_bell_pair(f"HERALDED_ERASE({p}) 0", ""))
    assert matrices(model)[1] == pytest.approx([-np.expm1(np.log1p(-p) / 2) / 2] * 3, 1e-12, 0)


def test_plain_noise_keeps_every_digit():
    model = qbaton.circuit_model(on_a_bell_pair(f"X_ERROR(0.123456789012) 1\n{ERASE}"))
    assert model[0].args_copy() == [0.123456789012]


@pytest.mark.parametrize("name", CIRCUITS)
def test_detectors_keep_their_numbers_and_coordinates(name):
    circuit, model = CIRCUITS[name], qbaton.circuit_model(CIRCUITS[name])
    assert model.get_detector_coordinates() == circuit.get_detector_coordinates()
    assert model.num_observables == circuit.num_observables


def test_a_circuit_without_heralds_gets_stims_model():
    model = REPETITION_CIRCUIT.detector_error_model()
    assert qbaton.circuit_model(REPETITION_CIRCUIT) == model
    decoders = (
        qbaton.from_circuit(REPETITION_CIRCUIT, "bp", "cpu"),
        qbaton.from_dem(model, "bp", "cpu"),
    )
    assert pickle.dumps(decoders[0]) == pickle.dumps(decoders[1])


@pytest.mark.parametrize(
    ("circuit", "message"),
    [
        (
            on_a_bell_pair("M 2\nHERALDED_ERASE(0.1) 1 0", "DETECTOR rec[-1] rec[-2]"),
            r"HERALDED_ERASE on qubit 1 \(measurement 1\) has no detector of its own.* D0",
        ),
        (on_a_bell_pair(ERASE, "M(0.1) 2\nDETECTOR rec[-1] rec[-2]"), "no detector of its own"),
        (channel(0, 0.1, 0, 0.1, herald=""), "no detector reveals .* qubit 0 .* disjoint"),
        (on_a_bell_pair(f"PAULI_CHANNEL_1(0.1, 0, 0.1) 1\n{ERASE}"), "has disjoint errors"),
        (on_a_bell_pair(f"H 1\n{ERASE}"), "non-deterministic"),
        (stim.Circuit(f"REPEAT {10**12} {{\n{ERASE}\n}}"), f"{10**12} heralds, but the limit"),
    ],
)
def test_circuits_that_are_refused(circuit, message):
    with pytest.raises(ValueError, match=message):
        qbaton.from_circuit(circuit)


def test_a_model_is_no_circuit():
    with pytest.raises(TypeError, match=r"must be a stim\.Circuit, not DetectorErrorModel"):
        qbaton.from_circuit(REPETITION_CIRCUIT.detector_error_model())


def test_other_disjoint_errors_are_approximated_on_request():
    noise = f"PAULI_CHANNEL_1(0.1, 0, 0.1) 1\nHERALDED_PAULI_CHANNEL_1(0, 0.2, 0, 0.2) 0\n{ERASE}"
    model = qbaton.circuit_model(on_a_bell_pair(noise), approximate_disjoint_errors=True)
    assert matrices(model)[1] == pytest.approx([0.1, 0.1, 0.2, 0.2] + [0.15] * 4)


def by_hand(model, events):
    """Returns a plain model's matrices, the shots without their heralds, and each shot's priors."""
    checks, usual, flips = matrices(model)
    errors, heralds, _, priors, _ = map(list, zip(*heralded_errors(model), strict=True))
    usual[errors] = 0
    rows = np.tile(usual, (len(events), 1))
    rows[:, errors] = events[:, heralds] * priors
    return (np.delete(checks, heralds, 0), usual, flips), np.delete(events, heralds, 1), rows


@pytest.mark.parametrize("options", [BRIEF, {"algorithm": "bposd", "max_iter": 2}])
@pytest.mark.parametrize(
    "circuit", [erasure_memory(), erasure_memory(0), EXACT["feedback"], EXACT["in an observable"]]
)
def test_heralds_equal_priors_made_by_hand(circuit, precision, options):
    options = options | {"backend": "reference", "precision": precision}
    events, _ = stims_shots(circuit, 50)
    plain, checks, rows = by_hand(qbaton.circuit_model(circuit), events)
    expected = everything(qbaton.from_matrices(*plain, **options), checks, rows)
    assert_same_bits(everything(qbaton.from_circuit(circuit, **options), events), expected)


def with_given_priors(model, events):
    """Returns sparse priors, the same as dense rows, and those rows once the heralds have fired."""
    plain, _, fired = by_hand(model, events)
    rng = np.random.default_rng(4)
    chosen = rng.random(fired.shape) < 0.05
    dense = np.where(chosen, rng.choice([0, 0.01, 0.2, 0.5, 0.9], fired.shape), plain[1])
    rows = dense.copy()
    for error, herald, _, prior, _ in heralded_errors(model):
        rows[events[:, herald], error] = prior
    return scipy.sparse.coo_array((dense[chosen], chosen.nonzero()), fired.shape), dense, rows


def test_a_fired_herald_overrides_given_priors_and_leaves_the_others(precision):
    options = BRIEF | {"backend": "cpu", "precision": precision}
    model, events = qbaton.circuit_model(erasure_memory()), stims_shots(erasure_memory(), 50)[0]
    plain, checks, _ = by_hand(model, events)
    sparse, dense, rows = with_given_priors(model, events)
    expected = everything(qbaton.from_matrices(*plain, **options), checks, rows)
    for given in sparse, dense:
        assert_same_bits(everything(qbaton.from_dem(model, **options), events, given), expected)


def test_every_back_end_gives_the_same_bits(backend, simulated, precision):
    count = 12 if simulated and backend not in ("cpu", "reference") else 1000
    model = qbaton.circuit_model(erasure_memory(erasure=0.15))
    options = BRIEF | {"precision": precision, "osd_method": "osd_0"}
    decoder, reference = (
        qbaton.from_dem(model, backend=b, **options) for b in (backend, "reference")
    )
    events, flips = reference.sample(count, seed=3)
    expected = everything(reference, events)
    assert_same_bits(everything(decoder, events), expected)
    sparse = with_given_priors(model, events == 1)[0]
    assert_same_bits(everything(decoder, events, sparse), everything(reference, events, sparse))
    failing = np.flatnonzero((expected["observables"] != flips).any(axis=1)).tolist()
    counts = decoder.count_failures(count, seed=3, max_failing_shots=count)
    assert counts.failing_shots == failing != []
    assert counts.unconverged == (~expected["converged"]).sum()


@pytest.mark.gpu
@pytest.mark.cuda
def test_shots_on_the_gpu(library, precision):
    to_gpu, to_host = library
    circuit, options = erasure_memory(), BRIEF | {"precision": precision}
    gpu, cpu = (qbaton.from_circuit(circuit, backend=b, **options) for b in ("cuda", "cpu"))
    events, _ = stims_shots(circuit, 10)
    dense = with_given_priors(qbaton.circuit_model(circuit), events)[1]
    for priors, moved in (None, None), (dense, to_gpu(dense)):
        results = everything(gpu, to_gpu(events.view(np.uint8)), moved)
        for name, expected in everything(cpu, events, priors).items():
            np.testing.assert_array_equal(to_host(results[name]), expected, err_msg=name)


def test_heralds_cut_failures():
    circuit = erasure_memory(0.001, 0.03)
    events, flips = stims_shots(circuit, 3000)
    heralds = [error[1] for error in heralded_errors(qbaton.circuit_model(circuit))]
    blind = qbaton.from_circuit(without_heralds(circuit))
    failures = (qbaton.from_circuit(circuit).decode_batch(events) != flips).sum()
    assert 0 < 3 * failures < (blind.decode_batch(np.delete(events, heralds, 1)) != flips).sum()


def test_a_pickle_keeps_the_heralds():
    decoder = qbaton.from_circuit(erasure_memory(), backend="cpu", **BRIEF)
    copy, (events, _) = pickle.loads(pickle.dumps(decoder)), decoder.sample(30, seed=1)
    np.testing.assert_array_equal(copy.sample(30, seed=1)[0], events)
    assert_same_bits(everything(copy, events), everything(decoder, events))


def test_a_tag_written_by_hand_in_a_loop():
    text = "repeat 2 {\nerror[ QBaton-Herald = 0.4 ](0.1) d1 ^ D0 L0\nerror(0.01) D0\n"
    decoder = qbaton.from_dem(text + "shift_detectors 2\n}\ndetector D0")
    shots = [[1, 0, 0, 0, 0], [1, 1, 0, 0, 0], [1, 0, 1, 1, 0], [0, 1, 1, 0, 0], [0, 0, 0, 0, 1]]
    results = decoder.decode_detailed(shots)
    assert results.observables[:4, 0].tolist() == [0, 1, 1, 0]
    assert results.converged.tolist() == [True] * 4 + [False]


def test_a_flip_without_its_herald_has_the_weight_of_an_impossible_error():
    results = qbaton.from_circuit(EXACT["erasure"]).decode_detailed([[1, 1, 0], [0, 1, 0]])
    assert results.weight[0] == 0
    assert results.weight[1] > 690


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("error[qbaton-herald=1.5](0.1) D0 D1", "line 1: qbaton-herald takes a probability"),
        ("error[qbaton-herald=nan](0.1) D0 D1", "line 1: qbaton-herald takes a probability"),
        ("error[qbaton-herald=](0.1) D0 D1", "line 1: qbaton-herald takes a probability"),
        ("error[qbaton-herald](0.1) D0 D1", "line 1: qbaton-herald takes a probability"),
        ("error[qbaton-herald=0.5](0.1) L0 D1", "line 1: the first target .* its herald"),
        ("error[qbaton-herald=0.5](0.1)", "line 1: the first target .* its herald"),
        ("error[qbaton-herald=0.5](0.6) D2 D1\n" * 2, "herald D2 .* more than 1"),
        ("error[qbaton-herald=0.5](0.1) D2 D1\nerror(0.1) D2", "D2 is the herald of error 0"),
        ("error[qbaton-herald=0.5](0.1) D2 D1\nerror(1) D2", "D2 is the herald of error 0"),
        ("error[qbaton-herald=0.5](0.1) D2 D2", "D2 is the herald of error 0"),
    ],
)
def test_models_that_are_refused(text, message):
    with pytest.raises(ValueError, match=message):
        qbaton.from_dem(text)


def test_a_fingerprint_tells_heralds_and_their_priors_apart():
    def fingerprint(*errors):
        return validation.model_fingerprint(stim.DetectorErrorModel("\n".join(errors)))

    case, other = "error[qbaton-herald=0.5](0.2) D0 D1", "error[qbaton-herald=0](0.1) D0"
    changes = [("qbaton-herald", "note"), ("0.5", "0.4"), ("0.2", "0.3"), ("0.2", "0")]
    changes += [("D0 D1", "D1 D0"), ("0.5", "0"), ("", "")]
    assert len({fingerprint(case.replace(*change)) for change in changes}) == len(changes)
    halves = "error[qbaton-herald=0](0.1) D0 D1", "error[ QBaton-herald = .50](0.1) D0 ^ D1"
    assert fingerprint(case, other) == fingerprint(other, *halves)


def test_fit_boosts_the_heralds_too():
    model = qbaton.circuit_model(erasure_memory(0, 0.001))
    events, _ = qbaton.from_dem(model)._sample(1, 0, 2000, 50)
    heralds = sorted({error[1] for error in heralded_errors(model)})
    fired = np.unpackbits(events, axis=1, bitorder="little")[:, heralds]
    assert fired.mean() == pytest.approx(1 - 0.999**50, rel=0.05)
    assert qbaton.fit(model, shots=400).keys() == {"gamma0", "gamma_dist_interval"}


def test_collect_takes_a_heralded_circuit_in_every_form(tmp_path):
    circuit, path = erasure_memory(), tmp_path / "memory.stim"
    circuit.to_file(path)
    limits = {"max_shots": 2000, "seed": 1}
    (expected,) = qbaton.collect(qbaton.circuit_model(circuit), **limits)
    assert expected.errors > 0
    for task in circuit, path, sinter.Task(circuit=circuit):
        (stats,) = qbaton.collect(task, **limits)
        assert (stats.strong_id, stats.errors) == (expected.strong_id, expected.errors)
    (stats,) = stats_of(run_program("collect", "--circuits", path, "--max_shots=2000", "--seed=1"))
    (expected,) = qbaton.collect((circuit, stats.json_metadata), **limits)
    assert (stats.strong_id, stats.errors) == (expected.strong_id, expected.errors)


def test_the_program_takes_a_saved_model_and_stims_shots(tmp_path):
    circuit = erasure_memory()
    qbaton.circuit_model(circuit).to_file(tmp_path / "model.dem")
    events, _ = stims_shots(circuit, 100)
    text = "".join("".join(map(str, row)) + "\n" for row in events.astype(int))
    printed = run_program("predict", "--dem", tmp_path / "model.dem", stdin=text.encode()).stdout
    expected = qbaton.from_circuit(circuit).decode_batch(events)
    assert list(map(int, printed.split())) == expected[:, 0].tolist()


def test_sinter_samples_heralds_exactly():
    # Half of the erasures flip an observable, and no check sees it.
    circuit = stim.Circuit(
        "HERALDED_ERASE(0.8) 0\nDETECTOR rec[-1]\nM 0\nOBSERVABLE_INCLUDE(0) rec[-1]\n"
        "HERALDED_ERASE(0.8) 0\nDETECTOR rec[-1]\nM 0\nOBSERVABLE_INCLUDE(1) rec[-1] rec[-3]"
    )
    tasks = [
        sinter.Task(circuit=circuit, decoder="sampler"),
        sinter.Task(
            circuit=circuit, decoder="decoder", detector_error_model=qbaton.circuit_model(circuit)
        ),
    ]
    ours = {"sampler": SinterSampler(), "decoder": SinterDecoder()}
    results = sinter.collect(num_workers=1, tasks=tasks, custom_decoders=ours, max_shots=100_000)
    rates = [stats.errors / stats.shots for stats in results]
    assert rates == pytest.approx([1 - 0.6**2] * 2, abs=0.008)


def test_a_sampler_takes_only_the_circuits_own_models():
    circuit = erasure_memory()
    approximate = {"approximate_disjoint_errors": True, "decompose_errors": True}
    for model in circuit.detector_error_model(**approximate), qbaton.circuit_model(circuit):
        task = sinter.Task(circuit=circuit, detector_error_model=model)
        assert SinterSampler().compiled_sampler_for_task(task).sample(10).shots > 0
    other = qbaton.circuit_model(erasure_memory(erasure=0.05))
    with pytest.raises(ValueError, match="is not its circuit's"):
        SinterSampler().compiled_sampler_for_task(
            sinter.Task(circuit=circuit, detector_error_model=other)
        )
