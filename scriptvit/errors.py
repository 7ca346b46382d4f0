"""The one error that a user can cure."""


class InputError(ValueError):
    """A wrong call or an unusable input. The message is one line that names the cause and the cure."""
