"""Failures that are meant to be read: each says what happened, where, and what to do next."""


class TopropeError(Exception):
    """An expected failure. Its message goes to the user or the model as it is, without a traceback."""


class SetupError(TopropeError):
    """Something that the user must mend first, such as a bad config or a missing program."""


class AuthError(SetupError):
    """There is no API key, or the provider refused it."""


class NotFoundError(TopropeError):
    """The session, turn or change that was named does not exist."""
