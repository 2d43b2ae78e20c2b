"""The one exception that users see as a message instead of a traceback, and what they are spared."""

import contextlib
import io
import logging
import warnings
from collections.abc import Iterator


class InputError(ValueError):
    """A file, param or argument cannot be used. The message names it and says what to do."""


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Hide what a library, such as torch's exporter, prints, logs and warns about its own workings."""
    logging.disable(logging.CRITICAL)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
        ):
            yield
    finally:
        logging.disable(logging.NOTSET)
