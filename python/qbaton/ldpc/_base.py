"""What ldpc's three BP decoders have in common."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from qbaton import _arrays, _options
from qbaton._arrays import Array, HostArrays
from qbaton.ldpc._engine import Engine, Shot
from qbaton.ldpc._settings import Setting, at_least, checked_order, real, word

# These arguments are qbaton's own options. ldpc has none of them.
_OWN_DEFAULTS = {"backend": "auto", "device": None, "precision": "float64"}
_BP_ALONE = {"algorithm": "bp", "osd_method": None, "osd_order": None}


class BpDecoderBase:
    bp_method = Setting(
        word(
            {
                "product_sum": "prod_sum,prod sum,ps,0",
                "minimum_sum": "min_sum,minimum sum,min sum,ms,1",
            }
        )
    )
    schedule = Setting(word({"parallel": "p,0", "serial": "s,1"}, lacked="serial_relative,sr,2"))
    ms_scaling_factor = Setting(real)
    random_serial_schedule = Setting(lambda _, value: bool(value))
    input_vector_type = Setting(word({"syndrome": "s,0,auto,a,2"}, lacked="received_vector,r,1"))

    _DEFAULT_INPUT: ClassVar[str] = "syndrome"

    def __init__(
        self,
        pcm: Array,
        *,
        error_rate: float | None = None,
        error_channel: Array | None = None,
        max_iter: int = 0,
        bp_method: str | int = "product_sum",
        ms_scaling_factor: float = 1.0,
        schedule: str | int = "parallel",
        omp_thread_count: int | None = None,
        random_schedule_seed: int = 0,
        serial_schedule_order: Array | None = None,
        random_serial_schedule: bool = False,
        input_vector_type: str | None = None,
        channel_probs: Any = None,
        **own_options: Any,
    ) -> None:
        if unknown := own_options.keys() - _OWN_DEFAULTS:
            raise ValueError(f"{type(self).__name__} has no parameter {min(unknown)!r}")
        self._checks = _arrays.sparse_columns(pcm, "pcm")
        self._settings: dict[str, Any] = _OWN_DEFAULTS | own_options | {"threads": None}
        self._engine: Engine | None = None
        self._last: Shot | None = None
        self.max_iter, self.bp_method, self.schedule = max_iter, bp_method, schedule
        self.ms_scaling_factor = ms_scaling_factor
        self.serial_schedule_order = serial_schedule_order
        self.random_schedule_seed = random_schedule_seed
        self.random_serial_schedule = random_serial_schedule
        self.input_vector_type = input_vector_type or self._DEFAULT_INPUT
        if omp_thread_count is not None:
            self.omp_thread_count = omp_thread_count
        # Scripts for version 1 write [None] to mean no channel.
        if channel_probs is not None and len(channel_probs) and channel_probs[0] is not None:
            error_channel = channel_probs
        if error_channel is not None:
            self.error_channel = error_channel
        elif error_rate is not None:
            self.error_rate = error_rate
        else:
            raise ValueError("give error_rate, or error_channel with a probability for each bit")

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_engine": None, "_last": None}

    def _change(self, **settings: Any) -> None:
        self._settings = self._settings | settings
        self._engine = None

    def _fallback_options(self) -> dict[str, Any]:
        """qbaton's options for what follows BP, with the algorithm."""
        return {"algorithm": "bp"}

    def _options(self) -> dict[str, Any]:
        options = {name: self._settings[name] for name in (*_OWN_DEFAULTS, "threads", "max_iter")}
        if self.bp_method == "product_sum":
            options["bp_method"] = "product_sum"
        else:
            options["ms_scaling_factor"] = self.ms_scaling_factor
        options["schedule"] = self.schedule
        if self.schedule == "serial" and self.random_serial_schedule:
            options |= {"schedule": "shuffled", "seed": self.random_schedule_seed % 2**64}
        return options | self._fallback_options()

    def _check_settings(self) -> None:
        """Refuses at once what the first decode would. Settings may clash while they change."""
        _options.resolve(**self._options())

    def _new_engine(self) -> Engine:
        order = self._settings["order"] if self.schedule == "serial" else None
        self._engine = Engine(self._checks, order, self._options())
        return self._engine

    def _decode(self, syndrome: NDArray[Any], received: NDArray[Any] | None = None) -> NDArray[Any]:
        engine = self._engine or self._new_engine()
        errors, self._last = engine.decode(syndrome, self._priors, received)
        return errors

    def _again(self, **changes: Any) -> tuple[NDArray[np.int_], NDArray[np.float64]]:
        """The last shot's decoding and posteriors. Few callers read them, so none are kept."""
        if self._last is None:
            return np.zeros(self.bit_count, int), np.zeros(self.bit_count)
        return self._last.again(**changes)

    def decode(self, syndrome: Array) -> NDArray[Any]:
        """Returns a 0 or 1 for each bit, in the syndrome's dtype."""
        return self._decode(np.ascontiguousarray(syndrome))

    def decode_batch(self, syndromes: Array) -> NDArray[np.uint8]:
        """Decodes each row as `decode` would, on all cores or a GPU. No attribute changes."""
        events = HostArrays().packed_shots(syndromes, self.check_count, 0, bit_packed=False)
        return (self._engine or self._new_engine()).decode_batch(events, self._priors)

    def update_channel_probs(self, channel: Array) -> None:
        self.error_channel = channel

    @property
    def error_channel(self) -> NDArray[np.float64]:
        return self._priors.copy()

    @error_channel.setter
    def error_channel(self, channel: Array | None) -> None:
        if channel is None:
            return
        priors = _arrays.numbers(channel, "error_channel").astype(np.float64)
        if priors.shape != (self.bit_count,):
            raise ValueError(
                f"error_channel must have shape ({self.bit_count},), a probability for each bit, "
                f"not {priors.shape}"
            )
        if not 0 <= priors.min(initial=0) <= priors.max(initial=0) <= 1:
            bit = np.argmin((priors >= 0) & (priors <= 1))
            raise ValueError(f"the probability of bit {bit} is {priors[bit]}, not from 0 to 1")
        self._priors: NDArray[np.float64] = priors

    channel_probs = error_channel

    @property
    def error_rate(self) -> NDArray[np.float64]:
        return self.error_channel

    @error_rate.setter
    def error_rate(self, rate: float | None) -> None:
        if rate is not None:
            self.error_channel = np.full(self.bit_count, real("error_rate", rate))

    @property
    def max_iter(self) -> int:
        return int(self._settings["max_iter"])

    @max_iter.setter
    def max_iter(self, value: int) -> None:
        self._change(max_iter=at_least(0)("max_iter", value) or max(1, self.bit_count))

    @property
    def omp_thread_count(self) -> int:
        return int(self._settings["threads"] or 1)

    @omp_thread_count.setter
    def omp_thread_count(self, value: int) -> None:
        self._change(threads=at_least(1)("omp_thread_count", value))

    @property
    def random_schedule_seed(self) -> int:
        return int(self._settings["seed"])

    @random_schedule_seed.setter
    def random_schedule_seed(self, value: int) -> None:
        self._change(seed=at_least(-2)("random_schedule_seed", value), random_serial_schedule=True)

    @property
    def serial_schedule_order(self) -> NDArray[np.int_]:
        order = self._settings.get("order")
        return np.arange(self.bit_count) if order is None else np.array(order)

    @serial_schedule_order.setter
    def serial_schedule_order(self, value: Array | None) -> None:
        if value is None:
            self._change(order=None)
        else:
            self._change(order=checked_order(value, self.bit_count), random_serial_schedule=False)

    @property
    def check_count(self) -> int:
        return self._checks[0]

    @property
    def bit_count(self) -> int:
        return self._checks[1]

    @property
    def converge(self) -> bool:
        """Whether BP alone solved the last shot."""
        return self._last is not None and self._last.is_solved_by_bp

    @property
    def iter(self) -> int:
        return self._last.iterations if self._last else 0

    @property
    def decoding(self) -> NDArray[np.int_]:
        return self._again()[0]

    @property
    def bp_decoding(self) -> NDArray[np.int_]:
        return self._again(**_BP_ALONE)[0]

    @property
    def log_prob_ratios(self) -> NDArray[np.float64]:
        return self._again(**_BP_ALONE)[1]
