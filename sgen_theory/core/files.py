"""Reading within the size limit, and writing atomically."""

import os
import shutil
import uuid
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from .errors import SgenError, brief
from .limits import MAX_FILE_BYTES

FilePath: TypeAlias = str | os.PathLike[str]

_PIECE_BYTES = 2**16


def as_path(path: FilePath) -> Path:
    """Return a user's path argument as a ``Path``."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise SgenError(f"expected the path of a file, not {brief(path)}")
    return Path(os.path.expanduser(path))  # Path's own raises for an unknown user


def read_bytes(path: FilePath) -> bytes:
    """Return a file's content."""
    source = as_path(path)
    try:
        with source.open("rb") as file:
            # In pieces, since one read of the limit's size would reserve that much at once.
            pieces = iter(lambda: file.read(_PIECE_BYTES), b"")
            content = b"".join(islice(pieces, MAX_FILE_BYTES // _PIECE_BYTES + 1))
    except OSError as error:
        raise SgenError(f"cannot read {source}: {error.strerror}; check the path") from None
    if len(content) > MAX_FILE_BYTES:
        raise SgenError(f"{source} is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
    return content


def write_atomically(path: FilePath, content: str | bytes) -> None:
    """Write a file so that it holds either all of the new content or all of the old."""
    target = Path(os.path.realpath(as_path(path)))
    draft = target.parent / f".sgen-{uuid.uuid4().hex}.tmp"
    try:
        if target.exists() and not target.is_file():
            raise SgenError(f"cannot write {path}: it is not a regular file; name a file")
        try:
            with draft.open("xb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise SgenError(f"cannot write {path}: {error.strerror}; check the folder") from None
