"""The cases that record_release.py runs on the first release, and the tests on today's build.

Both sides call the same functions here, which use only the public interface. Changing a case makes
its stored answer stale, so add cases instead, and record them with the release's own build.
"""

import csv
import functools
import hashlib
import json
import lzma
import subprocess

import numpy as np

import qbaton
from support import PRECISIONS, ROOT, run_program

RELEASE = ROOT / "tests" / "data" / "release-0.1.0"
SHOTS = {"awkward": 40, "surface": 60, "color": 40, "matrices": 30, "bb72": 12}
SEED, FIRST_SHOT = 2**63 + 7, 2**40
FIELDS = ["observables", "errors", "posteriors", "converged", "iterations", "legs", "weight"]
FIELDS += ["solutions", "gap"]

SHORT_LEGS = {"num_sets": 3, "pre_iter": 3, "set_max_iter": 3}
OPTIONS = {
    "relay": {},
    "fast": {"preset": "fast"},
    "balanced": {"preset": "balanced"},
    "accurate": {"preset": "accurate"},
    "all_legs": SHORT_LEGS | {"stopping_criterion": "all", "alpha": 0.9, "seed": 5},
    "pre_iter": SHORT_LEGS | {"stopping_criterion": "pre_iter", "alpha": 0, "gamma0": 0.35},
    "own_gammas": {"num_sets": 7, "stop_nconv": 2, "explicit_gammas": "a table"},
    "relay_osd_0": SHORT_LEGS | {"osd_method": "osd_0", "gamma_dist_interval": "-0.1,0.9"},
    "relay_osd_cs": SHORT_LEGS | {"osd_method": "osd_cs", "osd_order": 4},
    "bp": {"algorithm": "bp"},
    "bp_to_the_end": {"algorithm": "bp", "early_exit": False, "max_iter": 9},
    "bposd": {"algorithm": "bposd"},
    "bposd_average": {"algorithm": "bposd", "max_iter": 4, "osd_ranking": "average"},
    "bposd_0": {"algorithm": "bposd", "max_iter": 2, "osd_method": "osd_0"},
}
CASES = [(m, o, p) for m in SHOTS for o in OPTIONS for p in PRECISIONS]
PICKLED_CASES = [
    (model, options, PRECISIONS[index % 3])
    for model in ("awkward", "matrices")
    for index, options in enumerate(OPTIONS)
]


@functools.cache
def models():
    """Each model by name: its text, or the arguments of `from_matrices`."""
    return json.loads(lzma.decompress((RELEASE / "models.json.xz").read_bytes()))


@functools.cache
def stored_answers():
    with (RELEASE / "answers.csv").open() as file:
        rows = list(csv.DictReader(file))
    return {(row.pop("model"), row.pop("options"), row.pop("precision")): row for row in rows}


@functools.cache
def stored(name):
    return json.loads((RELEASE / f"{name}.json").read_text())


def make_decoder(model, options, precision, backend):
    source, options = models()[model], OPTIONS[options]
    if isinstance(source, str):
        make = functools.partial(qbaton.from_dem, source)
    else:
        make = functools.partial(qbaton.from_matrices, *source)
    if "explicit_gammas" in options:
        errors = make(backend="reference").num_errors
        table = np.arange(3 * errors).reshape(3, errors) * 7 % 15 / 16 - 0.25
        options = options | {"explicit_gammas": table}
    return make(precision=precision, backend=backend, **options)


def digest(*arrays):
    """A short hash of the arrays' types, shapes and bits."""
    parts = [f"{array.dtype.str}{array.shape}".encode() + array.tobytes() for array in arrays]
    return hashlib.sha256(b"".join(parts)).hexdigest()[:6]


def answers_of(decoder, model):
    """A row of answers.csv: digests of the sampled shots and of each result, then the counts."""
    where = {"seed": SEED, "first_shot": FIRST_SHOT}
    events, flips = decoder.sample(SHOTS[model], **where)
    # One more shot, with a wrong last detector, is unlikely or impossible under the model.
    damaged = events[:1].copy()
    damaged[0, -1] ^= 1
    results = decoder.decode_detailed(np.vstack([events, damaged]), errors=True, posteriors=True)
    counts = decoder.count_failures(SHOTS[model], max_failing_shots=5, **where)
    return {
        "shots": digest(events, flips),
        **{field: digest(getattr(results, field)) for field in FIELDS},
        "failures": str(counts.failures),
        "unconverged": str(counts.unconverged),
        "unconverged_failures": str(counts.unconverged_failures),
        "failing_shots": " ".join(str(index - FIRST_SHOT) for index in counts.failing_shots),
    }


# Defaults given by name, other spellings and options without effect must not change an id.
NAMED_OPTIONS = [
    *(options for name, options in OPTIONS.items() if name not in ("own_gammas", "all_legs")),
    {"num_sets": 300, "gamma0": "0.10", "preset": "None", "alpha": 1, "osd_method": "none"},
    {"threads": 2, "instruction_set": "portable", "backend": "reference", "device": 0},
    {"precision": "FLOAT32", "decoder_seed": 2**64 - 1},
    {"precision": "float64", "gamma0": -0.0, "pre_iter": 10**6},
    {"gamma0": 1e-7, "alpha": 1 / 3},
    {"gamma_dist_interval": (0, 1)},
    {"gamma_dist_interval": "[-0.240, 6.6e-1]"},
    {"ms_scaling_factor": 0.5},
    {"preset": "FAST", "num_sets": 9},
    {"preset": "balanced", "num_sets": 400, "stop_nconv": 5},
    {"preset": "accurate", "stopping_criterion": "nconv"},
    {"stopping_criterion": "adaptive", "min_nconv": 2, "iter_per_nconv": 60},
    {"stopping_criterion": "all", "stop_nconv": 2, "num_sets": 4},
    {"stopping_criterion": "pre_iter", "stop_nconv": 2},
    {"explicit_gammas": [[0.125] * 3, [0.3] * 3], "decoder_seed": 3},
    {"explicit_gammas": [[0.125] * 3], "gamma_dist_interval": (0, 1)},
    {"osd_method": "osd_cs", "osd_order": 0},
    {"osd_method": "osd_0", "osd_order": 0},
    {"algorithm": " BP ", "alpha": 0.625, "early_exit": True, "decoder_seed": 3},
    {"algorithm": "bp", "alpha": 1, "early_exit": "false"},
    {"algorithm": "bposd", "osd_method": "OSD_CS", "osd_order": 10, "osd_ranking": "last"},
    {"algorithm": "bposd", "osd_order": 0},
]


def saved_name(options):
    """The `decoder` and `strong_id` columns under which `collect` saves these options."""
    task = "error(0.125) D0 L0\nerror(0.25) D0 D1\nerror(0.125) D1", {"z": [1, 0.5], "é": None}
    (stats,) = qbaton.collect(task, max_shots=1, seed=1, **{"backend": "cpu"} | options)
    return [stats.decoder, stats.strong_id]


def collect_totals(save, shots):
    """Brings six tasks in the file up to `shots` each, and returns their totals by id."""
    tasks = [(models()[name], {"model": name}) for name in ("awkward", "surface")]
    return {
        stats.strong_id: [stats.shots, stats.errors, dict(stats.custom_counts)]
        for name in ("balanced", "bp", "bposd_average")
        for stats in qbaton.collect(
            tasks, max_shots=shots, seed=11, save=save, backend="cpu", **OPTIONS[name]
        )
    }


COMMAND_LINES = [
    "predict --dem model --in appended --in_includes_appended_observables --out predictions"
    " --converged_out converged --gap_out gaps --preset fast --time",
    *(
        f"predict --dem=model --in=events --in-format=b8 --out_format {form} --algorithm bposd"
        for form in ("01", "b8", "r8", "ptb64", "hits", "dets")
    ),
    "count_mistakes --dem model --in appended --in_includes_appended_observables --algorithm bp",
    "count_mistakes --dem model --in events --in_format b8 --obs_in flips --obs_in_format b8"
    " --gamma_dist_interval -0.1 0.5 --num_sets 4 --out count",
    "predict --dem model --in events --in_format b8 --algorithm bp --num_sets 3",
    "predict --dem model --no_such_flag",
    "predict --dem no_such_file",
    "count_mistakes --dem model",
]


def outcome_of(command_line, folder):
    """Runs the program in an empty folder. Returns its exit code and digests of what it wrote."""
    sampler = make_decoder("surface", "bp", "fixed", "reference")
    events, flips = sampler.sample(64, seed=SEED, bit_packed=True)
    rows = np.hstack(sampler.sample(64, seed=SEED))
    inputs = {
        "model": models()["surface"].encode(),
        "events": events.tobytes(),
        "flips": flips.tobytes(),
        "appended": "".join("".join(map(str, row)) + "\n" for row in rows).encode(),
    }
    for name, content in inputs.items():
        (folder / name).write_bytes(content)
    result = run_program(*command_line.split(), "--backend=cpu", cwd=folder)
    written = {path.name: path.read_bytes() for path in folder.iterdir() if path.name not in inputs}
    written["standard output"] = result.stdout
    digests = {name: hashlib.sha256(written[name]).hexdigest()[:8] for name in sorted(written)}
    return {"exit code": result.returncode} | digests


def c_program_output(header_folder, library_folder, folder):
    """Builds release_program.c with one header and one shared library, and returns its lines."""
    source, program = ROOT / "tests" / "compatibility" / "release_program.c", folder / "program"
    linking = [f"-L{library_folder}", f"-Wl,-rpath,{library_folder}", "-lqbaton"]
    subprocess.run(["cc", f"-I{header_folder}", source, *linking, "-o", program], check=True)
    return subprocess.check_output([program], text=True).splitlines()
