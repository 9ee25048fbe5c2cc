"""The errors we raise on purpose. Each message names its cause and is shown without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class WickraError(Exception):
    """Bad input or a failed run, as opposed to a bug of ours."""


class SuiteError(WickraError):
    """A suite, a lock or a pin file cannot be read or written."""


class TooLargeError(SuiteError):
    """A file would be too large to be read again."""


class DatasetError(WickraError):
    """A file cannot be read as candles without guessing."""


class MissingDatasetError(DatasetError):
    """A file that a case names is not there."""


class ManifestError(WickraError, ValueError):
    """A simulation manifest is invalid."""


class EngineError(WickraError):
    """An engine gave no report. When user code raised, that exception is the `__cause__`."""


class ReportError(WickraError, TypeError):
    """A report holds a value that has no canonical form."""


class CannotCheck(Exception):
    """The engine or its report lacks what a check needs, so the check is skipped."""


class WickraWarning(UserWarning):
    """Something that is probably a mistake but does not stop a case."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A suffix for a message, such as ` (did you mean 'upper'?)`; empty when nothing is close."""
    by_lowercase = {name.lower(): name for name in known}
    close = get_close_matches(word.lower(), by_lowercase, n=1)
    return f" (did you mean {by_lowercase[close[0]]!r}?)" if close else ""
