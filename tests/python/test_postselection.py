"""Discarding shots by masks and by their gaps, in `count_failures`, `collect` and sinter."""

import pickle

import numpy as np
import pytest
import sinter
import stim

import qbaton
from qbaton.sinter import SinterDecoder, SinterSampler, sinter_samplers
from support import REP3, REPETITION_CIRCUIT, run_program, stats_of

# One error is likelier than not, so that the masks must see the true events and not the syndrome.
MODEL = """
    error(0.1) D0 L0
    error(0.1) D0 D1
    error(0.2) D1 D2 L1
    error(0.15) D2
    error(0.1) D1 L1
    error(0.9) D9 D2
    error(0.05) D9 L0
"""
OPTIONS = {"num_sets": 8, "stopping_criterion": "all", "pre_iter": 3, "set_max_iter": 3}


def mask(*bits, size):
    return np.packbits(np.isin(np.arange(size), bits), bitorder="little")


@pytest.mark.parametrize(
    ("detectors", "observables", "min_gap"), [((), (), 0), ((9,), (), 0), ((0,), (1,), 1.3)]
)
def test_counts_are_those_of_the_decoded_shots(backend, detectors, observables, min_gap):
    decoder = qbaton.from_dem(MODEL, backend=backend, **OPTIONS)
    counts = decoder.count_failures(
        600,
        seed=1,
        max_failing_shots=600,
        min_gap=min_gap,
        postselection_mask=mask(*detectors, size=10),
        postselected_observables_mask=mask(*observables, size=2),
        gap_curve=True,
    )
    events, flips = decoder.sample(600, seed=1)
    results = qbaton.from_dem(MODEL, backend="cpu", **OPTIONS).decode_detailed(events)
    wrong = results.observables != flips
    kept = ~events[:, detectors].any(axis=1) & ~wrong[:, observables].any(axis=1)
    kept &= results.gap >= min_gap
    failed = wrong.any(axis=1) & kept
    assert counts.discards == (~kept).sum()
    assert counts.failing_shots == np.flatnonzero(failed).tolist() != []
    assert counts.unconverged == (~results.converged & kept).sum()
    bins = np.minimum(2 * results.gap, 127).astype(int)
    assert counts.gap_shots == np.bincount(bins[kept], minlength=128).tolist()
    assert counts.gap_failures == np.bincount(bins[failed], minlength=128).tolist()


def test_a_herald_can_be_post_selected():
    erasure = "error[qbaton-herald=0.5](0.2) D1 D0 L0\nerror(0.1) D0"
    decoder = qbaton.from_dem(erasure)
    counts = decoder.count_failures(999, seed=1, postselection_mask=mask(1, size=2))
    assert counts.discards == decoder.sample(999, seed=1)[0][:, 1].sum() > 0 == counts.failures


def test_one_run_gives_what_a_run_with_each_threshold_would(tmp_path):
    settings = {"max_shots": 3000, "seed": 1, "preset": "auto", "save": tmp_path / "a.csv"}
    qbaton.collect(MODEL, gap_curve=True, **settings)
    (saved,) = sinter.read_stats_from_csv_files(tmp_path / "a.csv")
    curve = qbaton.discard_curve(saved)
    assert len(curve.min_gap) > 3
    for k, min_gap in enumerate(curve.min_gap):
        (stats,) = qbaton.collect(MODEL, min_gap=min_gap, **settings)
        assert (stats.errors, stats.shots - stats.discards) == (curve.errors[k], curve.kept[k])
        assert stats.discards / stats.shots == pytest.approx(curve.discarded[k])
        assert stats.decoder.endswith(f":min_gap={min_gap:g}") == (min_gap > 0)


def post_selecting(*detectors):
    size = REPETITION_CIRCUIT.num_detectors
    return sinter.Task(circuit=REPETITION_CIRCUIT, postselection_mask=mask(*detectors, size=size))


def test_a_mask_is_part_of_a_task_s_id_unless_it_is_empty():
    tasks = [post_selecting(), post_selecting(0), post_selecting(1)]
    none, first, second = qbaton.collect(tasks, max_shots=2000, seed=1)
    (plain,) = qbaton.collect(REPETITION_CIRCUIT, max_shots=1)
    assert plain.strong_id == none.strong_id != first.strong_id != second.strong_id
    assert none.discards == 0 < first.discards


def test_samplers_discard_as_sinter_does_with_our_decoders():
    def rates(decoder):
        (stats,) = sinter.collect(
            num_workers=1,
            tasks=[post_selecting(0)],
            decoders=["ours"],
            custom_decoders={"ours": decoder},
            max_shots=100_000,
        )
        return stats.discards / stats.shots, stats.errors / stats.shots, stats

    settings = {"preset": "auto", "min_gap": 2.3}
    *ours, stats = rates(SinterSampler(gap_curve=True, **settings))
    assert ours == pytest.approx(rates(SinterDecoder(**settings))[:2], rel=0.03, abs=0.003)
    curve = qbaton.discard_curve(stats)
    assert curve.min_gap[0] >= 2
    assert curve.discarded[0] == pytest.approx(ours[0])
    assert ours[0] > 0.1


def test_every_sampler_takes_the_settings_and_old_pickles_have_none():
    assert {(s.min_gap, s.gap_curve) for s in sinter_samplers(min_gap=2, gap_curve=1).values()} == {
        (2, True)
    }
    old = SinterSampler()
    del old.min_gap, old.gap_curve
    assert repr(pickle.loads(pickle.dumps(old))) == repr(SinterSampler())


def test_the_command_s_flags(tmp_path):
    (model := tmp_path / "a.dem").write_text(MODEL)
    flags = ["--max_shots=999", "--preset=auto", "--min-gap", "1.5", "--gap-curve"]
    (stats,) = stats_of(run_program("collect", "--dems", model, *flags))
    assert qbaton.discard_curve(stats).kept[0] == 999 - stats.discards < 999


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"min_gap": -1}, ValueError, "min_gap must be 0 or more"),
        ({"min_gap": float("nan")}, ValueError, "min_gap must be 0 or more"),
        ({"min_gap": "2"}, TypeError, "min_gap must be a number"),
        ({"postselection_mask": [True, False]}, ValueError, "must be 1 bytes of uint8"),
        ({}, ValueError, "run with gap_curve=True"),
    ],
)
def test_refusals(arguments, error, message):
    decoder = qbaton.from_dem(stim.DetectorErrorModel(REP3))
    with pytest.raises(error, match=message):
        qbaton.discard_curve(decoder.count_failures(9, seed=1, **arguments))
