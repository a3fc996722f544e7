"""Opening a file that holds a network, whichever tool wrote it."""

from typing import Any

from ...core.arrays import flag, one_of
from ...core.errors import SgenError
from ...core.files import FilePath, as_path, read_bytes
from ...core.limits import MAX_MODEL_BYTES
from ...model.network import Model
from .model_file import from_data
from .schema import parse_json

_PICKLE_SUFFIXES = {".pkl", ".pickle", ".joblib", ".pt", ".pth", ".ckpt", ".sav"}
_R_SUFFIXES = {".rds", ".rda", ".rdata"}


def holds_model(path: FilePath) -> bool:
    """Say whether a file is meant as a model rather than as a series."""
    if as_path(path).suffix.lower() in {".json", ".onnx", *_PICKLE_SUFFIXES, *_R_SUFFIXES}:
        return True
    return read_bytes(path, MAX_MODEL_BYTES).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")


def load(path: FilePath, order: str | None = None, **options: Any) -> Model:
    """Read a model file, an ONNX file, or the JSON export of R's ``nnetar`` or ``nnet``.

    No file's content is ever run as code.

    Args:
        path: The file.
        order: ``"newest_first"`` or ``"oldest_first"``: the order of the inputs of an ONNX file or
            a bare ``nnet``. The other two record theirs.
        **options: A ``history`` in place of the file's own. ONNX and a bare ``nnet`` take all
            options of ``from_sklearn``.

    Examples:
        >>> import tempfile, sgen_theory as sg
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     sg.save(sg.linear([0.5], history=[1]), f"{folder}/model.json")
        ...     load(f"{folder}/model.json", history=[2, 3]).history
        array([2., 3.])
    """
    if order is not None:
        one_of(order, "order", ("newest_first", "oldest_first"))
    flag(options.get("insist", False), "insist")
    content = read_bytes(path, MAX_MODEL_BYTES)
    try:
        return _model_in(path, content, order, options)
    except SgenError as error:
        raise SgenError(f"{path}: {error}") from None


def _model_in(path: FilePath, content: bytes, order: str | None, options: dict[str, Any]) -> Model:
    suffix = as_path(path).suffix.lower()
    if suffix in _PICKLE_SUFFIXES or content.startswith(b"\x80"):
        raise SgenError(
            "this is a pickle, which can run code and is never loaded; in the program that made "
            "it, pass the network to from_sklearn or from_torch and save the result"
        )
    if suffix in _R_SUFFIXES:
        raise SgenError(
            "R's own files are not read; export JSON as docs/how-to/my-trained-model.md shows"
        )
    # The importers are deferred because they bring in SciPy, which a model file does not need.
    if suffix == ".onnx":
        from .importers.onnx import from_onnx

        return from_onnx(path, order, **options)
    data = parse_json(content)
    if isinstance(data, dict) and "format" not in data and {"model", "wts"} & data.keys():
        from .importers.r_nnet import from_r_export

        return from_r_export(data, order, **options)
    if others := options.keys() - {"history", "insist"}:
        raise SgenError(f"a model file takes no {min(others)!r}; use replace() on the model")
    model = from_data(data)
    return model if options.get("history") is None else model.replace(history=options["history"])
