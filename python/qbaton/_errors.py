"""qbaton's own exception and warning. python/native/errors.c maps C statuses to exceptions."""


class BackendError(RuntimeError):
    """A back end cannot run here, cannot take the model, or failed on its device."""


class FallbackWarning(UserWarning):
    """This machine has a GPU, but backend="auto" could not use it."""
