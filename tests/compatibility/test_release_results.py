"""Today's build gives the first release's answers, and opens what that release stored."""

import lzma
import pickle
import shutil

import pytest
import release_cases as cases
import stim
from release_cases import RELEASE, stored, stored_answers

from qbaton.validation import model_fingerprint
from support import PRECISIONS

# Each case costs a GPU back end a compilation. The simulator and PoCL therefore take every set of
# options once, while the smaller models and the precisions rotate.
SMALL_MODELS = ["awkward", "surface", "color", "matrices"]
ROTATION = [(SMALL_MODELS[k % 4], name, PRECISIONS[k % 3]) for k, name in enumerate(cases.OPTIONS)]


def assert_stored_answers(case, backend):
    decoder = cases.make_decoder(*case, backend)
    assert decoder.backend == backend
    assert cases.answers_of(decoder, case[0]) == stored_answers()[case]


@pytest.mark.parametrize(
    "case",
    [pytest.param(c, marks=[] if c in ROTATION else [pytest.mark.real_gpu]) for c in cases.CASES],
    ids="-".join,
)
def test_answers(backend, case):
    assert_stored_answers(case, backend)


@pytest.mark.gpu
@pytest.mark.opencl
@pytest.mark.parametrize("case", ROTATION[1::5], ids="-".join)
def test_answers_on_any_opencl_device(case):
    assert_stored_answers(case, "opencl")


@pytest.mark.parametrize("case", cases.PICKLED_CASES, ids="-".join)
def test_pickled_decoders_give_their_answers(case):
    pickles = pickle.loads(lzma.decompress((RELEASE / "decoders.pickle.xz").read_bytes()))
    assert cases.answers_of(pickle.loads(pickles[case]), case[0]) == stored_answers()[case]


def test_a_collect_file_resumes_to_the_same_totals(tmp_path):
    before = (RELEASE / "collect.csv").read_text()
    save = tmp_path / "collect.csv"
    shutil.copy(RELEASE / "collect.csv", save)
    cases.collect_totals(save, 300)
    assert save.read_text() == before, "shots that the file already holds were decoded again"
    assert cases.collect_totals(save, 1000) == stored("resumed_totals")
    assert save.read_text().startswith(before)


@pytest.mark.parametrize("options", cases.NAMED_OPTIONS, ids=repr)
def test_saved_names_and_ids(options):
    assert cases.saved_name(options) == stored("ids")[repr(options)]


@pytest.mark.parametrize("model", stored("fingerprints"))
def test_fingerprints(model):
    dem = stim.DetectorErrorModel(cases.models()[model])
    assert model_fingerprint(dem) == stored("fingerprints")[model]


@pytest.mark.parametrize("command_line", cases.COMMAND_LINES)
def test_the_programs_outputs_and_exit_codes(command_line, tmp_path):
    assert cases.outcome_of(command_line, tmp_path) == stored("command_lines")[command_line]
