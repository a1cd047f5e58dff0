"""A decoder and its results."""

from __future__ import annotations

import os
import threading
import warnings
import weakref
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qbaton import _arrays, _native, _priors
from qbaton._arrays import Array, HostArrays, packed_bytes, whole_number
from qbaton._convergence import ConvergenceWatch
from qbaton._errors import FallbackWarning
from qbaton._gpu_arrays import GpuArrays, is_on_gpu
from qbaton._options import encode, implied_auto_version, settings_of
from qbaton._postselection import Postselection, checked_mask, checked_min_gap
from qbaton._stream import Stream

# What a model is made from: the text of a detector error model, or a tuple of the check matrix, the
# priors and the observable matrix. A decoder keeps its source so that it can be pickled.
_Source: TypeAlias = "str | bytes | tuple[_native.Matrix, bytes, _native.Matrix]"
_PICKLE_FORMAT = 1


class _Field(NamedTuple):
    """The form of a result field's array for one model, from the table in src/stage/fields.h."""

    dtype: str
    row_shape: tuple[int, ...]
    """The array's shape without its first axis, which runs over the shots."""
    packed_bits: int | None
    """The number of bits in a row if the field consists of packed bits, and otherwise None."""
    is_per_error: bool
    """Whether a row has an entry per error. Such an array is large, so it is made on request."""


# The arrays are made from the table in src/stage/fields.h. This class lists the fields again only
# for documentation and type checkers, and a test keeps the list equal to the table.
@dataclass(frozen=True, eq=False, kw_only=True)
class Results:
    """What `Decoder.decode_detailed` returns: arrays with a row or an entry per shot."""

    observables: NDArray[np.uint8]
    """The predicted flip of each observable."""
    converged: NDArray[np.bool_]
    """Whether the error estimate explains the detection events.

    If no leg converged, the estimate is the first leg's guess. With OSD, `converged` is false only
    for detection events that no set of errors can cause.
    """
    iterations: NDArray[np.uint32]
    """The number of BP iterations, summed over the legs. With chains, it is the race's depth."""
    legs: NDArray[np.uint32]
    """The number of legs that ran, including the first. A leg is one run of BP within Relay-BP."""
    solutions: NDArray[np.uint32]
    """The number of legs that found a solution: a set of errors that explains the shot."""
    weight: NDArray[np.float64]
    """ln(P(likeliest error pattern) / P(estimate)), from the shot's priors."""
    gap: NDArray[np.float64]
    """The weight of the lightest solution with a different prediction, minus the estimate's weight.

    A small gap means that the prediction is in doubt, and it is 0 if no leg found a solution. If
    all solutions agree it is infinite, but `preset="auto"` estimates a finite one that ranks shots.
    """
    errors: NDArray[np.uint8] | None
    """The error estimate, with a column per error of the model as it was given."""
    posteriors: NDArray[np.float64] | None
    """ln(P(no error) / P(error)) per error, at the end of the leg that gave the estimate."""


@dataclass(frozen=True, kw_only=True)
class Counts:
    """What `Decoder.count_failures` returns."""

    shots: int
    failures: int
    """Shots with a wrong prediction, whether they converged or not."""
    unconverged: int
    unconverged_failures: int
    failing_shots: list[int]
    """The indices of the first shots that failed, at most `max_failing_shots` of them."""
    discards: int = 0
    """Shots that post-selection discarded. They are among `shots`, and in no other count."""
    gap_shots: list[int] | None = None
    """With `gap_curve`, the kept shots by their gap: entry k counts from k / 2 to the next."""
    gap_failures: list[int] | None = None


def _checked_shot_range(seed: int, first_shot: int, shots: int) -> tuple[int, int, int]:
    first, count = whole_number("first_shot", first_shot, 63), whole_number("shots", shots, 63)
    return whole_number("seed", seed), first, count


class Decoder:
    """A model prepared for one back end. Make one with `from_dem` or `from_matrices`.

    Threads may share a decoder; their calls take turns. Decoding releases the GIL. With backend
    "cuda", shots that are a torch tensor or a CuPy array on the GPU give results of the same kind.

    A pickle holds the model and the options, and loading the pickle builds a new decoder from them.
    """

    backend: str
    """The back end in use, never "auto"."""
    device_name: str
    """The name of the GPU or CPU that the back end runs on."""
    kernel_shape: str | None
    """A GPU kernel's launch shape, for people to read. It is None on other back ends."""
    recipe: str | None
    """What `preset="auto"` chose, for people to read. It is None with any other preset."""
    window: int | None
    """The rounds that are decoded at a time, or None if the decoder has no windows."""
    commit: int | None
    """How many of a window's first rounds it decides for good."""
    num_detectors: int
    num_observables: int
    num_errors: int
    num_variables: int
    """The number of variables in the graph that is decoded.

    Equal errors make one variable. Errors that are certain, impossible or undetectable make none.
    """
    num_edges: int
    """The number of edges in that graph. An edge joins a variable to a detector."""

    def __init__(self, source: _Source, options: tuple[_native.Option, ...]) -> None:
        self._source, self._options = source, options
        if isinstance(source, tuple):
            model = _native.model_from_matrices(*source)
        else:
            model = _native.model_from_dem(source)
        self._model, self.num_detectors, self.num_observables, self.num_errors = model[:4]
        self.num_variables, self.num_edges = model[4:]
        self._fields = {row[0]: _Field(*row[1:]) for row in _native.result_fields(self._model)}
        made = _native.create_decoder(self._model, options)
        self._handle, self.backend, self.device_name, self.kernel_shape = made[:4]
        self.recipe, fallback_reason = made[4:]
        self.window, self.commit = (rounds or None for rounds in _native.windows(self._handle))
        self._lock, self._watch = threading.Lock(), ConvergenceWatch(options, bool(self.window))
        _LIVE_DECODERS.add(self)
        if fallback_reason is not None:
            message = f"using backend {self.backend} instead of {fallback_reason}"
            warnings.warn(message, FallbackWarning, stacklevel=3)

    def __reduce__(self) -> tuple[Any, ...]:
        version = encode(**implied_auto_version(settings_of(self._options)))
        return _unpickle, (_PICKLE_FORMAT, self._source, (*self._options, *version))

    def __repr__(self) -> str:
        return (
            f"<qbaton.Decoder: {self.num_detectors} detectors, {self.num_observables} observables, "
            f"{self.num_errors} errors, backend {self.backend}>"
        )

    def decode(self, shot: Array, *, priors: Array | None = None) -> NDArray[np.uint8]:
        """Decodes one shot, a 0 or 1 per detector, as `decode_batch` would."""
        events: Any = shot if is_on_gpu(shot) else _arrays.numbers(shot, "shot")
        if tuple(events.shape) not in ((self.num_detectors,), (1, self.num_detectors)):
            raise ValueError(
                f"a shot must have shape ({self.num_detectors},), an entry per detector, "
                f"not {tuple(events.shape)}"
            )
        events = events.reshape(1, self.num_detectors)
        row: NDArray[np.uint8] = self.decode_batch(events, priors=_priors.as_one_row(priors))[0]
        return row

    def decode_batch(
        self,
        shots: Array,
        bit_packed_shots: bool = False,
        bit_packed_predictions: bool = False,
        *,
        priors: Array | None = None,
    ) -> NDArray[np.uint8]:
        """Predicts the observable flips of each row of detection events.

        If the model has no observables, returns the error estimates instead. Packed rows are as in
        stim: `numpy.packbits(rows, axis=1, bitorder="little")`. A shot that does not converge gets
        the first leg's guess; `decode_detailed` tells which shots converged. If more than 1% of
        the decoder's shots end so, it gives one `ConvergenceWarning`.

        `priors` gives each shot its own probabilities, in a row per shot and a column per error of
        the model. In a SciPy sparse matrix, only the stored entries replace the model's.

        >>> import qbaton
        >>> decoder = qbaton.from_dem("error(0.1) D0 L0\\nerror(0.1) D0 D1\\nerror(0.1) D1")
        >>> decoder.decode_batch([[0b01], [0b11]], bit_packed_shots=True).tolist()
        [[1], [0]]
        """
        name = "observables" if self.num_observables else "errors"
        results = self._decode(
            shots, [name], priors, bit_packed_shots, bit_packed_predictions, self._watch.is_on
        )
        rows: NDArray[np.uint8] = results[name]
        return rows

    def decode_detailed(
        self,
        shots: Array,
        *,
        priors: Array | None = None,
        errors: bool = False,
        posteriors: bool = False,
        bit_packed_shots: bool = False,
        bit_packed_predictions: bool = False,
    ) -> Results:
        """Decodes each row of detection events and returns the predictions with diagnostics.

        The result's `errors` and `posteriors` are large, so each is None unless the argument of the
        same name is true. `bit_packed_predictions` packs the observables and the errors. `priors`
        is as for `decode_batch`.

        >>> import qbaton
        >>> results = qbaton.from_dem("error(0.1) D0 D1 L0").decode_detailed([[1, 1], [1, 0]])
        >>> results.converged.tolist()
        [True, False]
        """
        wanted = self._detailed_fields(errors=errors, posteriors=posteriors)
        results = self._decode(shots, wanted, priors, bit_packed_shots, bit_packed_predictions)
        unwanted: dict[str, Any] = {"errors": None, "posteriors": None}
        return Results(**unwanted | results)

    def prepare(
        self,
        shots: Array | int = 1,
        *,
        priors: Array | None = None,
        errors: bool = False,
        posteriors: bool = False,
        bit_packed_shots: bool = False,
    ) -> None:
        """Readies the decoder for real time, so that no later call stalls to compile a kernel.

        `shots` is the most that a call will have, or an example of such a batch. The other
        arguments are those that the calls will have. On a GPU, this also compiles a kernel that
        ends small batches sooner.
        """
        if isinstance(shots, int | np.integer):
            shots, bit_packed_shots = self.sample(int(shots), seed=0, bit_packed=True)[0], True
        predictions = ["observables" if self.num_observables else "errors", "converged"]
        for wanted in predictions, self._detailed_fields(errors=errors, posteriors=posteriors):
            self._decode(shots, wanted, priors, bit_packed_shots, True, prepares=True)

    def detector_rounds(self) -> NDArray[np.uint32]:
        """Returns each detector's round, counting from 0. The decoder must have windows.

        >>> import qbaton
        >>> model = "repeat 3 {\\n error(0.1) D0 L0\\n error(0.1) D0 D1\\n shift_detectors 1\\n}"
        >>> qbaton.from_dem(model, window=2).detector_rounds().tolist()
        [0, 1, 2, 3]
        """
        rounds = np.empty(self.num_detectors, np.uint32)
        _native.detector_rounds(self._handle, self._model, rounds)
        return rounds

    def stream(self, shots: int | None = None) -> Stream:
        """Opens a stream, which decodes rounds as they arrive. The decoder must have windows.

        With `shots`, that many run in step, and the stream's arrays have a row for each.
        """
        return Stream(self, None if shots is None else whole_number("shots", shots, 63))

    def sample(
        self, shots: int, *, seed: int, first_shot: int = 0, bit_packed: bool = False
    ) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        """Samples shots, and returns their detection events and their true observable flips.

        A seed defines an endless sequence of shots, which this method reads from `first_shot` on.
        Shot i of a seed is the same on every back end, however the sequence is split into calls.

        >>> import qbaton
        >>> events, flips = qbaton.from_dem("error(1) D1 L0").sample(2, seed=5)
        >>> events.tolist(), flips.tolist()
        ([[0, 1], [0, 1]], [[1], [1]])
        """
        events, flips = self._sample(*_checked_shot_range(seed, first_shot, shots))
        if bit_packed:
            return events, flips
        unpack = _HOST_ARRAYS.unpack
        return unpack(events, self.num_detectors), unpack(flips, self.num_observables)

    def count_failures(
        self,
        shots: int,
        *,
        seed: int,
        first_shot: int = 0,
        max_failing_shots: int = 0,
        min_gap: float = 0,
        postselection_mask: Array | None = None,
        postselected_observables_mask: Array | None = None,
        gap_curve: bool = False,
    ) -> Counts:
        """Decodes the shots that `sample` would give, and counts the wrong predictions.

        A GPU samples the shots itself where it can, so that only the counts are copied to the host.
        `max_failing_shots` asks for the indices of the first shots that fail. To look at such a
        shot, pass its index to `sample` as `first_shot`.

        A shot is discarded if its gap is below `min_gap`, or by the two packed masks, which mean
        what they do in a `sinter.Task`. `gap_curve` gathers what `discard_curve` needs.

        >>> import qbaton
        >>> qbaton.from_dem("error(0.1) D0 L0").count_failures(1000, seed=5).failures
        0
        """
        postselection = Postselection(
            checked_mask("postselection_mask", postselection_mask, self.num_detectors),
            checked_mask(
                "postselected_observables_mask", postselected_observables_mask, self.num_observables
            ),
            checked_min_gap(min_gap),
        )
        listed = whole_number("max_failing_shots", max_failing_shots)
        span = _checked_shot_range(seed, first_shot, shots)
        return self._count(span, postselection, gap_curve, listed)

    def _count(
        self,
        span: _native.ShotRange,
        postselection: Postselection,
        gap_curve: bool,
        listed: int = 0,
    ) -> Counts:
        shots = span[2]
        failing = np.empty(min(shots, listed), np.uint64)
        bins = np.empty((2, _native.GAP_BINS), np.uint64) if gap_curve else None
        with self._lock:
            failures, unconverged, unconverged_failures, discards = _native.count_failures(
                self._handle, postselection, span, len(failing), failing, bins
            )
        self._watch.add(shots, unconverged)
        gap_shots, gap_failures = (None, None) if bins is None else bins.tolist()
        return Counts(
            shots=shots,
            failures=failures,
            unconverged=unconverged,
            unconverged_failures=unconverged_failures,
            failing_shots=failing[:failures].tolist(),
            discards=discards,
            gap_shots=gap_shots,
            gap_failures=gap_failures,
        )

    def _detailed_fields(self, **asked_for: bool) -> list[str]:
        return [k for k, field in self._fields.items() if not field.is_per_error or asked_for[k]]

    def _sample(
        self, seed: int, first_shot: int, shots: int, boost: float = 1
    ) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        """Returns packed shots. `boost` multiplies every error's rate, which `fit` needs."""
        events = np.empty((shots, packed_bytes(self.num_detectors)), np.uint8)
        flips = np.empty((shots, packed_bytes(self.num_observables)), np.uint8)
        _native.sample(self._model, seed, first_shot, shots, boost, events, flips)
        return events, flips

    def _decode(
        self,
        shots: Array,
        wanted: Iterable[str],
        priors: Array | None,
        packed_in: bool,
        packed_out: bool,
        watched: bool = False,
        prepares: bool = False,
    ) -> dict[str, Any]:
        """Returns the wanted result fields by name, in the shots' own array type and device.

        If `watched`, the shots count towards the decoder's `ConvergenceWarning`.
        """
        arrays = GpuArrays(shots, self.backend) if is_on_gpu(shots) else _HOST_ARRAYS
        with arrays.device():
            packed = arrays.packed_shots(shots, self.num_detectors, self.num_observables, packed_in)
            count, results, outputs = len(packed), {}, {}
            for name in wanted:
                field = self._fields[name]
                results[name] = arrays.empty((count, *field.row_shape), field.dtype)
                outputs[name] = arrays.share(results[name])
            own_priors = _priors.shared_priors(priors, arrays, count, self.num_errors)
            inputs = arrays.share(packed)
            if watched and arrays.on_device:
                watched = self._watch.counts_gpu_call(count)
            if watched:
                outputs["converged"] = arrays.share(converged := arrays.flags(count))
            how = arrays.on_device, prepares
            with self._lock:
                _native.decode(self._handle, self._model, *how, count, inputs, outputs, own_priors)
            if watched:
                self._watch.add(count, arrays.count_unset(converged))
            for name in () if packed_out else results:
                if (bits := self._fields[name].packed_bits) is not None:
                    results[name] = arrays.unpack(results[name], bits)
        return results


def _unpickle(version: int, *arguments: Any) -> Decoder:
    """Stored pickles name this function and its module, so neither may be renamed."""
    if version > _PICKLE_FORMAT:
        raise ValueError(f"this decoder was pickled by a later qbaton, in format {version}")
    return Decoder(*arguments)


_HOST_ARRAYS = HostArrays()
_LIVE_DECODERS: weakref.WeakSet[Decoder] = weakref.WeakSet()


def _unlock_after_fork() -> None:
    """Gives every decoder a new lock in a forked child.

    A thread that was decoding at the fork does not exist in the child, so nothing there would ever
    release the lock that the thread held.
    """
    for decoder in _LIVE_DECODERS:
        decoder._lock = threading.Lock()


os.register_at_fork(after_in_child=_unlock_after_fork)
