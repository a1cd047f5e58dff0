"""The cpu back end: every instruction set against the reference, and threads."""

import multiprocessing
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import qbaton
from same_bits import (
    VARIED_OPTIONS,
    assert_same_in_parts,
    compare_with_reference,
    high_degree_case,
    maker,
    random_case,
)
from support import (
    REP3,
    assert_same_bits,
    bb72,
    everything,
    interrupted_after,
    run_program,
    sample,
    surface_code,
)

UNSOLVABLE = "error(0.1) D0 D1 L0"


def chosen_under(cap):
    return qbaton.from_dem(REP3, backend="cpu", instruction_set=cap).device_name.split(",")[0]


@pytest.fixture(params=["portable", "sse4.1", "avx2", "avx512", "neon"])
def on_cpu(request):
    if chosen_under(request.param) != request.param:
        pytest.skip(f"this processor has no {request.param}")
    return {"backend": "cpu", "instruction_set": request.param}


def assert_matches_reference(make, shots, on_cpu, **options):
    """In full lanes, and then in the path for lone shots."""
    variants = [on_cpu | {"threads": 1}]
    decoder, expected = compare_with_reference(make, shots, variants, **options)
    for k in range(min(len(shots), 8)):
        alone = {name: array[k : k + 1] for name, array in expected.items()}
        assert_same_bits(everything(decoder, shots[k : k + 1]), alone)


@pytest.mark.parametrize("options", VARIED_OPTIONS, ids=str)
def test_bivariate_bicycle_code(on_cpu, precision, options):
    shots, _ = sample(bb72(0.005), 140)
    assert_matches_reference(maker(bb72(0.005)), shots, on_cpu, precision=precision, **options)


def test_surface_code(on_cpu, precision):
    dem = surface_code(5, decompose=True)
    shots, _ = sample(dem, 70)
    assert_matches_reference(
        maker(dem), shots, on_cpu, precision=precision, num_sets=3, gamma0=0.35
    )


def test_random_graphs(on_cpu, precision):
    for seed in range(40):
        make, shots = random_case(seed)
        assert_matches_reference(make, np.vstack([shots, shots[::-1]]), on_cpu, precision=precision)


def test_sums_past_sixteen_bits(on_cpu, precision):
    assert_matches_reference(
        *high_degree_case(800), on_cpu, precision=precision, num_sets=2, pre_iter=4, set_max_iter=4
    )


def test_legs_past_the_table_of_gammas(on_cpu, precision):
    make, shots = random_case(6)
    options = {"num_sets": 1100, "set_max_iter": 2, "stopping_criterion": "all", "stop_nconv": None}
    assert_matches_reference(make, shots[:6], on_cpu, precision=precision, **options)


def test_threads_and_batch_split_change_nothing(precision):
    shots, _ = sample(bb72(0.005), 400)
    variants = [{"backend": "cpu", "threads": threads} for threads in (1, 2, 64, 5)]
    decoder, expected = compare_with_reference(
        maker(bb72(0.005)), shots, variants, precision=precision, num_sets=6
    )
    for cuts in [1], [2, 5, 9, 40, 72, 105, 169, 234], [399]:
        assert_same_in_parts(decoder, shots, cuts, expected)


def test_several_decoders_at_once():
    shots, _ = sample(bb72(), 300)
    decoders = [qbaton.from_dem(bb72(), backend="cpu", threads=3) for _ in range(3)]
    expected = everything(decoders[0], shots)
    with ThreadPoolExecutor(6) as pool:
        for results in pool.map(lambda decoder: everything(decoder, shots), decoders * 4):
            assert_same_bits(results, expected)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_in_mid_batch_can_decode():
    shots, _ = sample(bb72(), 300)
    decoder = qbaton.from_dem(bb72(), backend="cpu", threads=3)
    expected = everything(decoder, shots)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_same_bits(everything(decoder, shots), expected), daemon=True
    )
    with ThreadPoolExecutor(1) as pool:
        batch = pool.submit(decoder.decode_batch, np.tile(shots, (200, 1)))
        time.sleep(0.1)
        child.start()
        child.join(60)
        np.testing.assert_array_equal(batch.result()[-300:], expected["observables"])
    assert child.exitcode == 0


@pytest.mark.parametrize("endless", [slice(None), slice(-1, None)], ids=["all", "the last"])
@pytest.mark.parametrize("threads", [1, 4])
def test_ctrl_c_ends_a_batch(threads, endless):
    decoder = qbaton.from_dem(UNSOLVABLE, backend="cpu", threads=threads, num_sets=10**7)
    shots = np.ones((20_000, 2), np.uint8)
    shots[endless, 0] = 0
    with interrupted_after(0.2):
        decoder.decode_batch(shots)
    assert decoder.decode_batch(np.ones((5000, 2))).all()


@pytest.mark.skipif(sys.platform != "linux", reason="affinity is Linux's")
def test_threads_follow_the_affinity():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert qbaton.from_dem(REP3, backend="cpu").device_name.endswith(", 1 thread")
    finally:
        os.sched_setaffinity(0, allowed)


def test_info_shows_the_choice():
    assert f"backend cpu, device 0: {chosen_under('auto')}, " in run_program("info").stdout.decode()
    capped = run_program("info", "--backend=cpu", "--instruction_set=portable", "--threads=3")
    assert b"these options decode on backend cpu: portable, 3 threads\n" in capped.stdout
