"""ONNX graphs of forecasters, as ``torch.onnx`` and skl2onnx write them."""

import copy
import math
from functools import partial
from typing import Any

import numpy as np

from ....core.arrays import FloatArray, whole_number
from ....core.errors import SgenError, brief
from ....core.files import FilePath, as_path, read_bytes
from ....core.limits import MAX_WEIGHTS
from ....core.optional import optional_library
from ....model.network import Model
from .agreement import Source
from .assembly import imported_model
from .layouts import declared_layout
from .onnx_operators import OPERATORS, apply
from .signal import Signal, unsupported

MAX_NODES = 10_000


def from_onnx(source: FilePath | Any, order: str | None = None, **options: Any) -> Model:
    """Return the model of an ONNX file or ``ModelProto``, whose first input is the window.

    ``order`` and the options are those of ``from_sklearn``.

    Args:
        source: The path of the file, or the ``ModelProto``.
        order: ``"newest_first"`` or ``"oldest_first"``: the order of the inputs.
        **options: Those of ``from_sklearn``.

    Examples:
        >>> from onnx.parser import parse_model
        >>> graph = parse_model(
        ...     '<ir_version: 8, opset_import: ["": 17]> g (double[n, 1] x) => (double[n, 1] y)'
        ...     "{ y = Tanh(x) }"
        ... )
        >>> from_onnx(graph, "oldest_first").lags
        1
    """
    onnx = optional_library("onnx", "onnx")
    try:
        proto = source if isinstance(source, onnx.ModelProto) else _read(onnx, source)
        return _convert(onnx, proto, order, options)
    except SgenError:
        raise
    except Exception as error:  # protobuf, onnx and NumPy each have their own for a broken graph
        cause = str(error).partition("\n")[0][:200]
        raise SgenError(f"this is not a valid ONNX model ({cause}); export it again") from None


def _read(onnx: Any, path: FilePath) -> Any:
    proto = onnx.load_model_from_string(read_bytes(path))
    weights = sum(math.prod(tensor.dims) for tensor in proto.graph.initializer)
    whole_number(weights, "the number of weights", 0, MAX_WEIGHTS)
    # torch.onnx keeps larger tensors in a second file. onnx confines that to this folder.
    onnx.load_external_data_for_model(proto, str(as_path(path).resolve().parent))
    return proto


def _convert(onnx: Any, proto: Any, order: str | None, options: dict[str, Any]) -> Model:
    graph = proto.graph
    whole_number(len(graph.node), "the number of ONNX nodes", 1, MAX_NODES)
    if unknown := sorted({node.op_type for node in graph.node} - OPERATORS):
        raise unsupported(f"the ONNX operator {', '.join(unknown)}")
    if any(n.op_type == "BatchNormalization" and any(n.output[1:]) for n in graph.node):
        raise SgenError("the batch normalisation is in training mode; export after eval()")
    if proto.functions:
        raise SgenError("ONNX local functions are not supported; export without them")
    stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    free = {entry.name: entry.type.tensor_type for entry in graph.input if entry.name not in stored}
    dtypes = [onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type) for tensor in free.values()]
    if odd := [dtype for dtype in dtypes if dtype not in (np.float32, np.float64)]:
        raise SgenError(f"an input of type {odd[0]} is not supported; export float32 or float64")
    shapes = {name: [dim.dim_value for dim in tensor.shape.dim] for name, tensor in free.items()}
    layout, batch, options = declared_layout(shapes, options)
    evaluator = optional_library("onnx.reference", "onnx").ReferenceEvaluator
    opsets = {entry.domain: entry.version for entry in proto.opset_import}

    def run(node: Any, *arguments: Any) -> Any:
        # One tensor may be read twice, and then be given two sets of entries' numbers.
        alone = copy.copy(node)
        alone.input[:] = [name and f"input {index}" for index, name in enumerate(node.input)]
        fed = dict(zip(alone.input, arguments, strict=True))
        results = evaluator(alone, opsets=opsets).run(None, fed)
        return list(results) if len(node.output) > 1 else results[0]

    def follow(row: Signal) -> list[Signal]:
        given = dict(zip(free, layout.signals(row, batch), strict=True))
        values: dict[str, Any] = stored | {"": None} | given
        for node in graph.node:
            settings = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
            if missing := [name for name in node.input if name not in values]:
                raise unsupported(f"the tensor {brief(missing[0])}, a side result of its operator,")
            arguments = [values[name] for name in node.input]
            is_old = node.op_type == "Softmax" and opsets[""] < 13
            result = apply("Old" * is_old + node.op_type, arguments, settings, partial(run, node))
            results = result if isinstance(result, list) else [result]
            values |= {name: v for name, v in zip(node.output, results, strict=False) if name}
        outputs = [values[output.name] for output in graph.output]
        if not any(isinstance(output, Signal) for output in outputs):
            raise SgenError("the graph's output does not depend on its input")
        first_rows = [layout.first_row(row.lifted(output), batch) for output in outputs]
        if not first_rows[0].constant.size:
            raise SgenError(
                "the graph has no output for each row; export it with the batch as the first axis"
            )
        return first_rows

    def predict(rows: FloatArray) -> list[FloatArray]:
        session = evaluator(proto, new_ops=_mended_operators())
        # A batch holds different rows, which shows a graph whose first axis is no batch.
        batches, filled = [], np.resize(rows, (len(rows) + batch - 1, rows.shape[1]))
        for first in range(0, len(rows), batch):
            tensors = layout.tensors(filled[first : first + batch])
            fed = {n: t.astype(dtype) for n, t, dtype in zip(free, tensors, dtypes, strict=True)}
            batches.append([layout.by_row(output, batch) for output in session.run(None, fed)])
        return [np.concatenate(parts)[: len(rows)] for parts in zip(*batches, strict=True)]

    casts = [a.i for node in graph.node if node.op_type == "Cast" for a in node.attribute]
    in_float32 = np.float32 in dtypes or onnx.TensorProto.FLOAT in casts
    # Whatever their input, these keep their statistics in float32.
    in_float32 |= any(n.op_type in ("LayerNormalization", "RMSNormalization") for n in graph.node)
    source = Source("an ONNX graph", predict, np.float32 if in_float32 else np.float64)
    size = 1 + max(places.max() for places in layout.places)
    return imported_model(follow, (1, size), source, order, options)


def _mended_operators() -> list[type]:
    """Return the reference operators that are to replace two wrong ones.

    Batch normalisation at opsets 9 to 13 mixes in the statistics of the batch, as if it were
    training. Max pooling with a stride of 1 takes a short cut that misplaces the padding.
    """
    norms = optional_library("onnx.reference.ops.op_batch_normalization", "onnx")
    pool = optional_library("onnx.reference.ops.op_max_pool", "onnx").MaxPool
    return [
        type("BatchNormalization", (norms.BatchNormalization_14,), {"op_domain": ""}),
        type("MaxPool", (pool,), {"op_domain": "", "_run": pool._max_pool}),
    ]
