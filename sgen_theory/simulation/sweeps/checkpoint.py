"""A folder that holds a sweep's finished points, as JSON. Nothing in it is ever executed.

``sweep.json`` says which sweep it is. Each run appends to a ``points-*.jsonl`` of its own, one line
for each batch, with a checksum: a line torn by a crash, or damaged later, is computed again.
"""

import base64
import json
import uuid
import zlib
from typing import Any

import numpy as np

from ...core.errors import SgenError
from ...core.files import FilePath, as_path, read_bytes, write_atomically
from .outputs import NUMERIC, Outputs

FORMAT = "sgen-sweep/1"
_MANIFEST, _POINTS = "sweep.json", "points-*.jsonl"
_DIFFERENCES = {
    "format": "is in another format",
    "grid": "was made with different parameters",
    "function": "was made with a different function, or with other values of the variables it uses",
    "seed": "was made with a different seed",
}


class Checkpoint:
    """Opens the folder of a sweep, or starts it. ``entropy`` is the seed of its first run."""

    def __init__(self, folder: FilePath, identity: dict[str, str], entropy: int) -> None:
        self.folder = as_path(folder)
        self._points = self.folder / _POINTS.replace("*", uuid.uuid4().hex)
        identity = {"format": FORMAT, **identity}
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise self._refusal(f"cannot be made: {error.strerror}") from None
        if not (self.folder / _MANIFEST).exists():
            if any(self.folder.glob(_POINTS)):
                raise self._refusal(f"has points but no {_MANIFEST}")
            write_atomically(self.folder / _MANIFEST, json.dumps(identity | {"entropy": entropy}))
        content = read_bytes(self.folder / _MANIFEST)
        try:
            found = json.loads(content)
            different = [key for key in _DIFFERENCES if found[key] != identity[key]]
            self.entropy = abs(int(found["entropy"]))
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
            raise self._refusal(f"has a damaged {_MANIFEST}") from None
        if different:
            raise self._refusal(_DIFFERENCES[different[0]])
        # In every checksum, so that the points of another sweep cannot be copied in.
        self._salt = zlib.crc32(json.dumps([identity, self.entropy]).encode())

    def _refusal(self, reason: str) -> SgenError:
        return SgenError(f"the checkpoint {self.folder} {reason}; name another folder or delete it")

    def _checksum(self, body: bytes) -> bytes:
        return b"%08x" % zlib.crc32(body, self._salt)

    def load(self) -> dict[int, Outputs]:
        """Return the outputs of the finished points, by their number in the grid."""
        finished: dict[int, Outputs] = {}
        for path in sorted(self.folder.glob(_POINTS)):
            try:
                with path.open("rb") as file:
                    for line in file:
                        checksum, _, body = line.rstrip().partition(b" ")
                        if checksum == self._checksum(body):
                            for number, outputs in json.loads(body):
                                finished[number] = {k: _decoded(v) for k, v in outputs.items()}
            except (OSError, ValueError, TypeError, AttributeError, RecursionError) as error:
                raise self._refusal(f"has an unreadable {path.name} ({error})") from None
        return finished

    def save(self, finished: dict[int, Outputs]) -> None:
        """Add some points."""
        body = json.dumps(list(finished.items()), default=_encoded).encode()
        try:
            with self._points.open("ab") as file:
                file.write(self._checksum(body) + b" " + body + b"\n")
        except OSError as error:
            raise SgenError(
                f"cannot write to the checkpoint {self.folder}: {error.strerror}; "
                "mend that and run the sweep again, which resumes it"
            ) from None


def _encoded(value: Any) -> list[Any]:
    array = np.asarray(value)
    return [array.dtype.str, array.shape, base64.b64encode(array.tobytes()).decode()]


def _decoded(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    dtype, shape, content = value
    if np.dtype(dtype).kind not in NUMERIC:
        raise ValueError("an array is not of numbers")
    array = np.frombuffer(base64.b64decode(content), dtype).reshape(shape)
    return array if shape else array.item()
