"""Write small TFLite models, and run them on LiteRT's reference kernels."""

from dataclasses import dataclass, field, replace

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import tosa_spec as tosa

TABLES = {
    "CONV_2D": "Conv2D",
    "DEPTHWISE_CONV_2D": "DepthwiseConv2D",
    "AVERAGE_POOL_2D": "Pool2D",
    "MAX_POOL_2D": "Pool2D",
    "MEAN": "Reducer",
}
CHOICES = {"padding": schema.Padding, "fusedActivationFunction": schema.ActivationFunctionType}


@dataclass(eq=False)
class Tensor:
    """Without a shape, it is left to the reader to infer. With no data and no producer, it is an input."""

    type: str
    shape: tuple | None = None
    scale: object = None
    zero_point: object = 0
    data: object = None
    axis: int = 0
    name: str | None = None
    signature: tuple | None = None

    def but(self, **changes):
        return replace(self, **changes)


def constant(values, type="int32", **fields):
    data = np.asarray(values, type)
    return Tensor(type, data.shape, data=data, **fields)


@dataclass
class Op:
    name: str
    inputs: list
    outputs: list
    options: dict = field(default_factory=dict)  # by the schema's names; with none there is no table

    def but(self, changes=(), **options):
        """With some operands replaced, which are counted through the inputs and then the outputs."""
        operands = [dict(changes).get(at, x) for at, x in enumerate([*self.inputs, *self.outputs])]
        return Op(self.name, operands[: len(self.inputs)], operands[len(self.inputs) :], self.options | options)


def tree(*ops, outputs=None):
    """The model as the schema's objects, which a test can still change."""
    tensors = list(dict.fromkeys(x for op in ops for x in (*op.inputs, *op.outputs, *(outputs or ())) if x))
    produced, read = {x for op in ops for x in op.outputs}, {x for op in ops for x in op.inputs}
    model = schema.ModelT(version=3, operatorCodes=[], buffers=[schema.BufferT()])
    graph = schema.SubGraphT(tensors=[_tensor(x, model.buffers) for x in tensors], operators=[])
    graph.inputs = [at for at, x in enumerate(tensors) if x.data is None and x not in produced]
    graph.outputs = [tensors.index(x) for x in outputs or [x for op in ops for x in op.outputs if x not in read]]
    for at, op in enumerate(ops):
        code = getattr(schema.BuiltinOperator, op.name)
        model.operatorCodes.append(schema.OperatorCodeT(deprecatedBuiltinCode=min(code, 127), builtinCode=code))
        inputs, results = ([tensors.index(x) if x else -1 for x in each] for each in (op.inputs, op.outputs))
        operator = schema.OperatorT(opcodeIndex=at, inputs=inputs, outputs=results)
        if op.options:
            table = TABLES.get(op.name, op.name.title().replace("_", "")) + "Options"
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, table)
            values = {key: getattr(CHOICES[key], x) if isinstance(x, str) else x for key, x in op.options.items()}
            operator.builtinOptions = getattr(schema, f"{table}T")(**values)
        graph.operators.append(operator)
    model.subgraphs = [graph]
    return model


def _tensor(x, buffers):
    tensor = schema.TensorT(type=getattr(schema.TensorType, x.type.upper()), name=x.name, hasRank=x.shape is not None)
    tensor.shape, tensor.shapeSignature = list(x.shape or ()), x.signature and list(x.signature)
    if x.data is not None:
        tensor.buffer = len(buffers)
        buffers.append(schema.BufferT(data=np.frombuffer(x.data.tobytes(), np.uint8)))
    if x.scale is not None:
        scale = np.array(x.scale, np.float32, ndmin=1)
        zero_point = np.zeros(scale.shape, np.int64) + x.zero_point
        tensor.quantization = schema.QuantizationParametersT(
            scale=scale, zeroPoint=zero_point, quantizedDimension=x.axis
        )
    return tensor


def packed(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def written(*ops, outputs=None):
    return packed(tree(*ops, outputs=outputs))


def noise(rng, type, shape):
    if type.startswith("float"):
        return np.asarray(rng.standard_normal(shape) * 3, type)
    return np.asarray(rng.integers(np.iinfo(type).min, np.iinfo(type).max, shape, endpoint=True), type)


def inputs_for(*ops, seed=0):
    rng, produced = np.random.default_rng(seed), {x for op in ops for x in op.outputs}
    read = dict.fromkeys(x for op in ops for x in op.inputs if x and x.data is None and x not in produced)
    return [noise(rng, x.type, x.shape) for x in read]


def reference(content):
    return Interpreter(model_content=content, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)


def litert(content, inputs):
    interpreter = reference(content)
    for details, values in zip(interpreter.get_input_details(), inputs, strict=True):
        if tuple(details["shape"]) != values.shape:
            interpreter.resize_tensor_input(details["index"], values.shape)
    interpreter.allocate_tensors()
    for details, values in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(details["index"], values)
    interpreter.invoke()
    return [interpreter.get_tensor(details["index"]) for details in interpreter.get_output_details()]


def ours(content, inputs):
    result = tosa.load(content).run(inputs)
    assert not result.findings
    return [output.values for output in result.outputs.values()]


def assert_same(found, expected):
    """Integers are equal, and floats are within 2**-18 of the largest element."""
    for x, y in zip(found, expected, strict=True):
        assert x.shape == y.shape
        if y.dtype.kind == "f":
            np.testing.assert_allclose(x, y, rtol=0, atol=2.0**-18 * abs(y).max())
        else:
            np.testing.assert_array_equal(x.view(np.uint8) if y.dtype == np.uint8 else x, y)


def assert_matches_litert(*ops, inputs=None, seed=0):
    content, inputs = written(*ops), inputs_for(*ops, seed=seed) if inputs is None else inputs
    assert_same(ours(content, inputs), litert(content, inputs))
