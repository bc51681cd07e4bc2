"""The failures that users are told about."""


class InputError(ValueError):
    """The input cannot be used. The message is one line that names the cause."""
