"""Opening a file that holds a network, whichever tool wrote it."""

from typing import Any

from ..core.errors import SgenError
from ..core.files import FilePath, as_path, read_bytes
from ..model.network import Model
from .model_file import from_data
from .schema import parse_json

_PICKLE_SUFFIXES = {".pkl", ".pickle", ".joblib", ".pt", ".pth", ".ckpt", ".sav"}
_R_SUFFIXES = {".rds", ".rda", ".rdata"}


def holds_model(path: FilePath) -> bool:
    """Say whether a file is meant as a model rather than as a series."""
    if as_path(path).suffix.lower() in {".json", ".onnx", *_PICKLE_SUFFIXES, *_R_SUFFIXES}:
        return True
    return read_bytes(path).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")


def load(path: FilePath, order: str | None = None, **options: Any) -> Model:
    """Read a model file."""
    content = read_bytes(path)
    try:
        return from_data(parse_json(content))
    except SgenError as error:
        raise SgenError(f"{path}: {error}") from None
