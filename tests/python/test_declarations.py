"""The result fields and defaults that public signatures must name agree with the tables in C."""

import inspect
import typing

import numpy as np
import pytest

import qbaton
from qbaton import _fit, _options
from support import REP3


def test_results_annotates_each_field_with_the_dtype_that_c_declares():
    annotated = {}
    for name, hint in typing.get_type_hints(qbaton.Results).items():
        is_optional = type(None) in typing.get_args(hint)
        array_hint = typing.get_args(hint)[0] if is_optional else hint
        annotated[name] = array_hint, is_optional
    declared = {
        name: (np.typing.NDArray[np.dtype(field.dtype).type], field.is_per_error)
        for name, field in qbaton.from_dem(REP3, backend="cpu")._fields.items()
    }
    assert annotated == declared


@pytest.mark.parametrize("factory", [qbaton.from_dem, qbaton.from_matrices])
def test_the_defaults_in_a_signature_are_those_that_c_declares(factory):
    parameters, settings = inspect.signature(factory).parameters, _options.resolve()
    defaults = {name: parameters[name].default for name in parameters if name in settings}
    assert defaults == {k: settings[k].default for k in ("algorithm", "backend", "precision")}


@pytest.mark.parametrize(
    ("axis", "step", "expected"),
    [(0, 5, (1, -0.2, 0.6)), (1, -5, (0.1, -1, 0.6)), (2, 5, (0.1, -0.2, 1))],
)
def test_fit_stops_at_the_ends_of_the_range_that_c_accepts(axis, step, expected):
    moved = _fit._Candidate(0.1, -0.2, 0.6).moved(axis, step)
    assert moved == _fit._Candidate(*expected)
    assert _options.resolve(**moved.options())["gamma0"].value == expected[0]
