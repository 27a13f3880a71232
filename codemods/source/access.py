"""Files that another program holds open, which on Windows keeps others from them."""

import errno
import os
import time
from contextlib import suppress
from pathlib import Path

_PAUSES = (0.02, 0.1, 0.3, 0.6) if os.name == "nt" else ()


def move(source: Path, target: Path) -> None:
    """Renames over the target. Windows refuses while either is open, so a virus scanner gets a moment."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)


def cause_of(error: OSError) -> str:
    """Why a file operation failed. Windows gives a file in use the error of a missing permission."""
    if os.name == "nt" and error.errno == errno.EACCES:
        return "another program has it open, or access is denied"
    return error.strerror or str(error)
