"""The failures that users are told about."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """The input cannot be used. The message is one line that names the cause."""


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Put the name of a file ahead of any InputError, and turn a failure to open the file into one."""
    try:
        yield
    except (InputError, OSError) as error:
        raise InputError(f"{subject}: {getattr(error, 'strerror', None) or error}") from error
