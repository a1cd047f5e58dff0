"""The library's failures as exceptions."""


class BackendError(RuntimeError):
    """A back end cannot run here, cannot take the model, or failed on its device."""


class FallbackWarning(UserWarning):
    """This machine has a GPU, but backend="auto" could not use it."""


# By qb_status. Any other is the back end's.
_EXCEPTIONS: dict[int, type[Exception]] = {
    1: ValueError,
    2: TypeError,
    3: ValueError,
    4: MemoryError,
    8: OSError,
}


def exception_for(status: int, message: bytes) -> Exception:
    """Called by the extension module."""
    return _EXCEPTIONS.get(status, BackendError)(message.decode(errors="replace"))
