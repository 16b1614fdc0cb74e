"""The one error type that is shown to people without a traceback."""

from typing import Any


class CaptionlabError(Exception):
    """Something that the user can put right; the message names the cause."""


def explain(error: BaseException) -> str | None:
    """A message for a fault in the input or the machine; None for anything else, which deserves its traceback."""
    if "No space left on device" in str(error) or "Disk quota exceeded" in str(error):
        return "The disk is full. Finished results and checkpoints are intact: free some space and run again."
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}, line {error.lineno}: {error.msg}."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error) if isinstance(error, CaptionlabError | OSError) else None


def first_fault(error: Any, unknown: str) -> str:
    """What is wrong with keyword settings, from pydantic's error. `unknown` is said of a key that does not exist."""
    fault = error.errors()[0]
    return ": ".join([*map(str, fault["loc"]), unknown if fault["type"] == "extra_forbidden" else fault["msg"]])
