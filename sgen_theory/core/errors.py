"""The one exception that the library raises on purpose."""


class SgenError(ValueError):
    """Input that cannot be answered. The message names the cause and the remedy."""


def brief(value: object, width: int = 40) -> str:
    """Quote a user's value in a message, cut to a readable length."""
    text = repr(value)
    return text if len(text) <= width else text[: width - 3] + "..."
