"""Warns when so many shots end unconverged that an error rate would mislead.

src/cli/decode.c applies the same rule for the program.
"""

from __future__ import annotations

from qbaton import _native, _options
from qbaton._errors import ConvergenceWarning, warn_caller

# The warning needs more than one shot in a hundred, and enough of them to be no accident.
_SHOTS_PER_UNCONVERGED, _FEWEST_UNCONVERGED = 100, 10
# Reading a count from a GPU makes the host wait for it, which would show in the time of a small
# call. So only every so many of those are counted.
_SMALL_GPU_CALL, _SMALL_GPU_CALLS_PER_COUNT = 1024, 16
REMEDY = 'preset="auto"'


class ConvergenceWatch:
    """Gives at most one warning about the shots of a decoder with these options."""

    def __init__(self, options: tuple[_native.Option, ...], has_windows: bool = False) -> None:
        self.is_on = True
        self._options, self._has_windows = options, has_windows
        self._shots = self._unconverged = self._small_gpu_calls = 0

    def counts_gpu_call(self, shots: int) -> bool:
        """Decides whether to count a call whose results stay on a GPU."""
        if shots >= _SMALL_GPU_CALL:
            return True
        self._small_gpu_calls += 1
        return self._small_gpu_calls % _SMALL_GPU_CALLS_PER_COUNT == 1

    def add(self, shots: int, unconverged: int) -> None:
        """Adds one call's shots to those of the earlier calls, and judges the sum."""
        self._shots += shots
        if unconverged:
            self._unconverged += unconverged
            self.judge(self._shots, self._unconverged)

    def judge(self, shots: int, unconverged: int, place: str = "") -> None:
        """Warns if too many of the shots are unconverged. `place` starts the message."""
        is_many = (
            unconverged >= _FEWEST_UNCONVERGED and unconverged * _SHOTS_PER_UNCONVERGED > shots
        )
        if not (is_many and self.is_on):
            return
        self.is_on = False
        values = {name: each.value for name, each in _options.settings_of(self._options).items()}
        # Plain BP is chosen as a baseline or as a first stage, and is expected to leave shots.
        if values["algorithm"] == "bp":
            return
        advice = (
            "This decoder solves every shot that the model's errors can cause, so these shots do "
            "not fit the model"
            if values["osd_method"] != "none" or values.get("preset") == "auto"
            else f"Use {REMEDY}, which solves every shot that the model's errors can cause"
        )
        if self._has_windows or values["window"]:
            advice = (
                "A window may have committed errors that leave a later one no solution. If "
                "window=0 solves these shots, use longer windows; if not, they do not fit the model"
            )
        warn_caller(
            f"{place}{unconverged} of {shots} shots ({unconverged / shots:.1%}) did not converge, "
            f"so their predictions are guesses. {advice}",
            ConvergenceWarning,
        )
