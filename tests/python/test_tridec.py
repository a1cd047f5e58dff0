"""Compares qbaton.tridec with the parts of the installed tridec that run without a GPU."""

import importlib.metadata
import inspect
import pickle
import re

import numpy as np
import pytest
import scipy.sparse
import sinter
import stim
import tridec as original
from tridec.backends import BpBaseline

import qbaton.circuits
from qbaton import tridec
from qbaton.tridec import adapters, validation
from qbaton.tridec.backends.megakernel import BpMegaTriton, RelayBpMegaTriton
from qbaton.tridec.sinter import TridecSinterDecoder, sinter_decoders
from qbaton.tridec.validation.stats import wilson_consistent
from support import REP3, bb72, sample, surface_code

with_and_without_a_gpu = pytest.mark.parametrize(
    "needs_gpu", [False, pytest.param(True, marks=[pytest.mark.gpu, pytest.mark.cuda])]
)


@with_and_without_a_gpu
def test_known_rates(needs_gpu, simulated):
    circuit = qbaton.circuits.tridec_circuit(0.003)
    dem, shots = circuit.detector_error_model(), 20 if needs_gpu and simulated else 20_000
    dets, obs = circuit.compile_detector_sampler(seed=0).sample(shots, separate_observables=True)
    for algorithm, known in ("bp", 1346), ("relay", 284):
        decoder = tridec.from_dem(dem, backend="auto", algorithm=algorithm)
        pred = decoder.decode_batch(dets)
        assert (pred.dtype, pred.shape) == (bool, obs.shape)
        assert wilson_consistent((pred != obs).any(axis=1).sum(), shots, known, 16_667)
        if needs_gpu:
            assert (decoder.backend, decoder.device) == ("triton", "cuda")
            assert decoder.qbaton.backend == "cuda"


@with_and_without_a_gpu
@pytest.mark.parametrize("module", ["qbaton.tridec.sinter", "qbaton.sinter"])
def test_tridecs_readme_runs(module, needs_gpu, simulated, tmp_path, monkeypatch):
    pytest.importorskip("pymatching", reason="it has no wheel for this Python")
    if needs_gpu and simulated:
        pytest.skip("too slow for the simulator")
    # The README comes from the Description field, because get_payload() is empty once Dask has
    # imported the backport of importlib.metadata.
    readme = importlib.metadata.metadata("tridec")["Description"]
    code = "\n".join(re.findall(r"```python\n(.*?)```", readme, re.DOTALL))
    code = code.replace("import tridec", "from qbaton import tridec")
    code = code.replace("from tridec.sinter", f"from {module}")
    name = "tridec_bp" if "tridec" in module else "qbaton_bp"
    circuit = stim.Circuit.generated(
        "surface_code:rotated_memory_z", distance=3, rounds=2, after_clifford_depolarization=0.01
    )
    monkeypatch.chdir(tmp_path)
    circuit.to_file("memory.stim")
    names = {"tasks": [sinter.Task(circuit=circuit)]}
    exec(code.replace("tridec_bp", name), names)

    assert isinstance(names["decoder"].qbaton, qbaton.Decoder)
    assert not needs_gpu or names["decoder"].qbaton.backend == "cuda"
    rates = {each.decoder: each.errors / each.shots for each in names["stats"]}
    direct = (names["pred"] != names["obs"]).mean()
    assert rates["pymatching"] < direct < names["obs"].mean()
    assert rates["pymatching"] < rates[name] < 1.1 * direct
    theirs = original.from_dem(names["dem"], backend="numpy").decode_batch(names["dets"][:300])
    assert (theirs != names["pred"][:300]).mean() < 0.02


def test_names_and_signatures_are_tridecs():
    import tridec.adapters as their_adapters
    import tridec.sinter as their_sinter
    import tridec.validation as their_validation

    pairs = [(original, qbaton.tridec), (their_validation, validation)]
    pairs.append((their_sinter, qbaton.tridec.sinter))
    pairs = [(getattr(a, name), getattr(b, name)) for a, b in pairs for name in a.__all__]
    pairs += [(getattr(their_adapters, name), getattr(adapters, name)) for name in adapters.__all__]
    for theirs, ours in pairs:
        if callable(theirs):
            expected, actual = (
                [(p.name, p.default) for p in inspect.signature(f).parameters.values()]
                for f in (theirs, ours)
            )
            assert actual[: len(expected)] == expected, theirs


def test_bp_has_tridecs_attributes_and_nearly_its_answers():
    options = {"backend": "numpy", "max_iter": 20, "block_s": 64, "cuda_graph": False}
    ours, theirs = tridec.from_dem(bb72(), **options), original.from_dem(bb72(), **options)
    assert ours.tie_break == theirs.tie_break
    for name, value in vars(theirs).items():
        if not name.startswith("_") and name != "config":
            assert getattr(ours, name) == value, name
    assert ours.dem is bb72()
    assert theirs.config.items() <= ours.config.items()
    events, _ = sample(bb72(), 150)
    # A few shots differ: tridec's numpy back end treats messages of equal magnitude differently.
    assert (ours.decode_batch(events) != theirs.decode_batch(events)).any(axis=1).mean() < 0.06


@pytest.mark.parametrize(
    "dem",
    [
        surface_code(3, decompose=True),
        stim.DetectorErrorModel("error(0) D0 D0 L1 ^ L1\nerror(0.2) L0\ndetector D4"),
        stim.DetectorErrorModel(),
    ],
    ids=["decomposed", "repeats", "empty"],
)
def test_extract_equals_tridecs(dem):
    ours, theirs = tridec.extract(dem), original.extract(dem)
    assert ours.keys() == theirs.keys()
    for name in "H", "Lo":
        assert (ours[name].format, ours[name].dtype) == ("csr", np.uint8)
        np.testing.assert_array_equal(ours.pop(name).toarray(), theirs.pop(name).toarray())
    np.testing.assert_array_equal(ours.pop("priors"), theirs.pop("priors"))
    assert ours == theirs


@pytest.mark.parametrize("algorithm", ["bp", "relay"])
def test_inputs_and_outputs(algorithm):
    checks = scipy.sparse.csr_matrix([[1, 1, 2], [0, 3, 1]])
    decoder = tridec.from_matrices(checks, [[0.1], [0.2], [-1]], algorithm=algorithm)
    assert (decoder.n_checks, decoder.n_bits, decoder.n_obs, decoder.dem) == (2, 3, None, None)
    assert decoder.decode_batch([1, 1]).tolist() == [[0, 1, 0]]
    assert decoder.decode([2, 0]).tolist() == [algorithm == "relay", 0, 0]
    assert decoder.decode([1, 1]).dtype == np.uint8
    decoder = tridec.from_dem(stim.DetectorErrorModel(REP3), algorithm=algorithm, dtype="fixed")
    assert pickle.loads(pickle.dumps(decoder)).decode([2, 0]).tolist() == [True]
    no_observables = tridec.from_dem(stim.DetectorErrorModel("error(0.1) D0"), algorithm=algorithm)
    assert no_observables.decode_batch([[1]]).shape == (1, 0)


def test_relay_parameters():
    knobs = {"megakernel": False, "block": 128, "num_warps": 4, "block_s": 32}
    decoder = tridec.RelayBpDecoder.from_dem(bb72(), "numpy", **knobs, num_sets=9, gamma_seed=4)
    assert decoder.name == "portable-relay-bp[numpy,two-kernel]"
    assert {"dtype": "float64", "num_sets": 9, "stop_nconv": 5}.items() <= decoder.config.items()
    events, _ = sample(bb72(), 200)
    same = qbaton.from_dem(bb72(), precision="float64", backend="cpu", num_sets=9, seed=4)
    for name in "iterations", "observables":
        ours, expected = (vars(d.decode_detailed(events))[name] for d in (decoder.qbaton, same))
        np.testing.assert_array_equal(ours, expected)


@pytest.mark.parametrize(
    ("options", "legs"),
    [
        ({"stopping_criterion": "all"}, 5),
        ({"early_exit": False}, 9),
        ({"megakernel": False, "stopping_criterion": "pre_iter"}, 9),
    ],
)
def test_which_settings_run_every_leg(options, legs):
    decoder = tridec.from_dem(bb72(), "numpy", "relay", num_sets=8.0, **options)
    assert decoder.qbaton.decode_detailed(np.zeros((1, 252))).legs.tolist() == [legs]


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"algorithm": "osd"}, ValueError, "algorithm"),
        ({"backend": "tpu"}, ValueError, "backend"),
        ({"device": "gpu0"}, ValueError, "device must be like"),
        ({"num_sets": 3}, TypeError, "num_sets"),
        ({"backend": "numpy", "device": "cuda"}, ValueError, "cannot use device cuda"),
        ({"ms_scaling_factor": 0}, ValueError, "ms_scaling_factor must be above 0"),
        ({"cuda_graph": "yes"}, ValueError, "cuda_graph"),
        ({"algorithm": "relay", "max_iter": 3}, TypeError, "max_iter"),
        ({"algorithm": "relay", "dtype": "float16"}, ValueError, "dtype must be"),
    ],
)
def test_bad_options(options, error, cause):
    with pytest.raises(error, match=cause):
        tridec.from_dem(bb72(), **options)


def test_a_gpu_is_used_or_refused():
    names = tridec.available_backends()
    assert names[-1] == "numpy"
    assert tridec.resolve_backend() == names[0]
    assert tridec.from_dem(bb72(), device="cpu").qbaton.backend == "cpu"
    for options in {"backend": "triton"}, {"device": "cuda:0"}:
        if names[0] in ("torch", "numpy"):
            with pytest.raises(RuntimeError, match="needs a GPU"):
                tridec.from_dem(bb72(), **options)
        else:
            assert tridec.from_dem(bb72(), **options).qbaton.backend in ("cuda", "opencl")


def test_sinter_decoder():
    decoder = pickle.loads(pickle.dumps(TridecSinterDecoder("relay", "numpy", num_sets=3)))
    assert (decoder.algorithm, decoder.backend, decoder.opts) == ("relay", "numpy", {"num_sets": 3})
    compiled = decoder.compile_decoder_for_dem(dem=stim.DetectorErrorModel(REP3))
    shots = {"bit_packed_detection_event_data": np.uint8([[1], [3]])}
    for each in sinter_decoders("numpy", max_iter=5, num_sets=3, dtype="fixed").values():
        other = each.compile_decoder_for_dem(dem=stim.DetectorErrorModel(REP3))
        assert other.decode_shots_bit_packed(**shots).tolist() == [[1], [0]]
    with pytest.raises(TypeError, match="alpha"):
        TridecSinterDecoder("bp", alpha=0.9).compile_decoder_for_dem(dem=bb72())
    with pytest.raises(ValueError, match="shape"):
        compiled.decode_shots_bit_packed(bit_packed_detection_event_data=np.zeros((1, 2), np.uint8))


@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=[pytest.mark.gpu, pytest.mark.cuda])]
)
def test_single_launch_classes(device):
    events, _ = sample(bb72(), 10)
    bp = BpMegaTriton.from_dem(bb72(), 12, block=512, num_warps=8)
    expected = tridec.from_dem(bb72(), "numpy", max_iter=12, dtype="float32")
    np.testing.assert_array_equal(bp.decode_batch(events, device), expected.decode_batch(events))
    assert (bp.H.shape, bp.n_edges, bp.ms) == ((252, 1584), 4536, 0.625)

    checks, priors = [[1, 1, 0], [0, 1, 1]], [0.1, 0.2, 0.3]
    theirs = BpBaseline(np.array(checks), np.array(priors))
    for count in 0, 1, 3:
        ours = BpMegaTriton(checks, priors).run_iterations([1, 0], count, device)
        for name, array in theirs.run_iterations(np.array([1, 0]), count).items():
            np.testing.assert_allclose(ours[name], array, rtol=1e-5)
    with pytest.raises(RuntimeError, match="observable map"):
        BpMegaTriton(checks, priors).decode_batch([[1, 0]], device)

    relay = RelayBpMegaTriton.from_dem(bb72(), num_sets=6, early_exit=False, dtype="float32")
    assert relay.last_stats is None
    assert relay.decode_batch(events, device).shape == (10, 12)
    assert (relay.last_stats["legs"] == 7).all()
    assert relay.last_stats["nconv"].max() == 7
    np.testing.assert_array_equal(
        relay.minsum_posterior_batch(events, 12, alpha=0.625, device=device),
        bp.run_iterations_batch(events, device=device),
    )
    timing = BpMegaTriton.bench_latency(stim.DetectorErrorModel(REP3), 4, device, 1, 3, max_iter=5)
    assert timing["throughput_shots_per_s"] == pytest.approx(4000 / timing["mean_ms"])
