"""qbaton's own exception and warnings. python/native/errors.c maps C statuses to exceptions."""

import inspect
import warnings


class BackendError(RuntimeError):
    """A back end cannot run here, cannot take the model, or failed on its device."""


class FallbackWarning(UserWarning):
    """This machine has a GPU, but backend="auto" could not use it."""


class ConvergenceWarning(UserWarning):
    """More than 1% of the shots ended without a solution, so their predictions are guesses."""


class DoubtWarning(UserWarning):
    """An estimate of a rare failure's rate has not passed its own checks."""


def warn_caller(message: str, category: type[Warning] = UserWarning) -> None:
    """Gives a warning that points to the line which called qbaton, however deep the call went."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "qbaton":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
