"""ONNX graphs of feed-forward networks, as ``torch.onnx`` and skl2onnx write them."""

import math
from typing import Any

import numpy as np

from ...core.arrays import FloatArray, whole_number
from ...core.errors import SgenError
from ...core.files import FilePath, as_path, read_bytes
from ...core.limits import MAX_WEIGHTS
from ...core.optional import optional_library
from ...model.network import Model
from .assembly import FLOAT32_TOLERANCE, FLOAT64_TOLERANCE, imported_model
from .onnx_operators import OPERATORS, apply
from .signal import Signal

MAX_NODES = 10_000


def from_onnx(source: FilePath | Any, order: str | None = None, **options: Any) -> Model:
    """Return the model of an ONNX file or ``ModelProto`` with one input and one output.

    ``order`` and the options are those of ``from_sklearn``.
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
        raise SgenError(
            f"the ONNX operator {', '.join(unknown)} is not supported; a model is a feed-forward "
            "network of dense layers and elementwise activations"
        )
    if proto.functions:
        raise SgenError("ONNX local functions are not supported; export without them")
    stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    free = [entry for entry in graph.input if entry.name not in stored]
    if len(free) != 1 or len(graph.output) != 1:
        raise SgenError(
            f"the graph has {len(free)} inputs and {len(graph.output)} outputs; it needs one of "
            "each, so outside regressors are not supported"
        )
    tensor = free[0].type.tensor_type
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
    if dtype not in (np.float32, np.float64):
        raise SgenError(f"an input of type {dtype} is not supported; export float32 or float64")
    declared = tuple(dim.dim_value or 1 for dim in tensor.shape.dim)
    shape = (1, *declared[1:]) if len(declared) > 1 else declared
    evaluator = optional_library("onnx.reference", "onnx").ReferenceEvaluator
    opsets = {entry.domain: entry.version for entry in proto.opset_import}

    def follow(x: Signal) -> Signal:
        values: dict[str, Any] = stored | {"": None, free[0].name: x}
        for node in graph.node:

            def run(arguments: list[Any], node: Any = node) -> Any:
                names = [f"in{index}" if name else "" for index, name in enumerate(node.input)]
                alone = onnx.helper.make_node(node.op_type, names, ["out"], domain=node.domain)
                alone.attribute.extend(node.attribute)
                fed = dict(zip(names, arguments, strict=True))
                return evaluator(alone, opsets=opsets).run(None, fed)[0]

            settings = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
            arguments = [values[name] for name in node.input]
            if node.op_type == "Reshape" and isinstance(arguments[0], Signal):
                # One row is followed, but an export may have its example's batch size built in.
                target = arguments[1]
                if target.size and target[0] == declared[0] != shape[0]:
                    arguments[1] = np.r_[1, target[1:]]
            values[node.output[0]] = apply(node.op_type, arguments, settings, run)
        output = values[graph.output[0].name]
        if not isinstance(output, Signal):
            raise SgenError("the graph's output does not depend on its input")
        return output

    def predict(rows: FloatArray) -> list[Any]:
        session = evaluator(proto)
        whole_number(math.prod(declared), "the size of the input", 1, MAX_WEIGHTS)
        batches = (np.broadcast_to(row.reshape(shape), declared).astype(dtype) for row in rows)
        with np.errstate(all="ignore"):
            return [session.run(None, {free[0].name: b})[0].ravel()[0] for b in batches]

    casts = [a.i for node in graph.node if node.op_type == "Cast" for a in node.attribute]
    in_float32 = dtype == np.float32 or onnx.TensorProto.FLOAT in casts
    tolerance = FLOAT32_TOLERANCE if in_float32 else FLOAT64_TOLERANCE
    return imported_model(
        follow, shape, predict, source="an ONNX graph", order=order, tolerance=tolerance, **options
    )
