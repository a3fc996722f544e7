"""Opening a file that holds a network."""

from ..core.errors import SgenError
from ..core.files import FilePath, read_bytes
from ..model.network import Model
from .model_file import from_data
from .schema import parse_json


def load(path: FilePath) -> Model:
    """Read a model file."""
    content = read_bytes(path)
    try:
        return from_data(parse_json(content))
    except SgenError as error:
        raise SgenError(f"{path}: {error}") from None
