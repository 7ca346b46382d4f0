"""The errors that a user can cure."""


class InputError(ValueError):
    """A wrong call or an unusable input. The message is one line that names the cause and the cure."""


class WrongKind(InputError):
    """A sound checkpoint of another kind than was asked for: a reader for a generator, or the reverse."""


class Diverged(RuntimeError):
    """Training met a NaN or an infinity."""
