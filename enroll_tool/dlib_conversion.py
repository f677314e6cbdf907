"""Convert dlib's face recognition ResNet to a TensorFlow Lite model.

Only the one published file is understood, and its hash is checked before it comes here. Its
layers are laid out in dlib's tools/python/src/face_recognition.cpp.
"""

import math

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from device.vision.face_picture import CHIP_SIDE

# (channels, residual blocks). Each level after the first begins by halving the picture.
_LEVELS = (32, 3), (64, 4), (128, 3), (256, 3), (256, 1)
_DEEP = 128  # channels
_OPERATOR = schema.BuiltinOperator
_RELU, _LINEAR = schema.ActivationFunctionType.RELU, schema.ActivationFunctionType.NONE


def convert(dlib_file: bytes) -> bytes:
    """A model from (1, CHIP_SIDE, CHIP_SIDE, 3) R, G, B levels of 0 to 255.

    It gives dlib's 128 numbers, and the (1, 4, 4, 256) map that goes into the last block.
    """
    weights, graph = _Weights(dlib_file), _Graph()
    x = graph.tensor((1, CHIP_SIDE, CHIP_SIDE, 3))

    kernel, bias = weights.convolution(32, 3, 7)
    kernel /= 256  # dlib's scaling of the input, folded in. Nothing is padded, so this is exact.
    x = graph.convolve(x, kernel, bias - (kernel @ weights.mean_colour).sum(axis=(1, 2)), 2, _RELU)
    x = graph.pool(x, _OPERATOR.MAX_POOL_2D, 3, 2)
    for level, (channels, blocks) in enumerate(_LEVELS):
        for block in range(blocks):
            stride, block_input = 2 if level and not block else 1, x
            y = graph.convolve(
                x, *weights.convolution(channels, graph.shape(x)[3], 3), stride, _RELU
            )
            y = graph.convolve(y, *weights.convolution(channels, channels, 3), 1, _LINEAR)
            x = graph.add(graph.pool(x, _OPERATOR.AVERAGE_POOL_2D, 2, 2) if stride == 2 else x, y)
    x = graph.pool(x, _OPERATOR.AVERAGE_POOL_2D, graph.shape(x)[1], 1)
    dense = weights.tensor(b"fc_2").reshape(256, 1, 1, 128).transpose(3, 1, 2, 0)
    return graph.serialised([graph.convolve(x, dense, np.zeros(128), 1, _LINEAR), block_input])


class _Weights:
    """Reads the layers' parameters in the order of the file, which is input to output."""

    def __init__(self, content: bytes) -> None:
        self._content, self._place = content, 0
        self._skip_past(b"input_rgb_image_sized")
        self.mean_colour = np.array([math.ldexp(self._integer(), self._integer()) for _ in "RGB"])

    def convolution(self, outputs: int, inputs: int, side: int) -> tuple[np.ndarray, np.ndarray]:
        """An (outputs, side, side, inputs) kernel and its bias, with the next affine layer."""
        kernel, bias = np.split(self.tensor(b"con_4"), [-outputs])
        gain, offset = np.split(self.tensor(b"affine_"), 2)
        kernel = kernel.reshape(outputs, inputs, side, side).transpose(0, 2, 3, 1)
        return kernel * gain[:, None, None, None], bias * gain + offset

    def tensor(self, layer: bytes) -> np.ndarray:
        """The flat parameters of the next layer of this kind."""
        self._skip_past(layer)
        if layer == b"fc_2":
            self._integer(), self._integer()  # outputs and inputs
        _version, *shape = (self._integer() for _ in range(5))
        values = np.frombuffer(self._content, "<f4", math.prod(shape), self._place)
        self._place += values.nbytes
        return values.astype(np.float64)

    def _skip_past(self, name: bytes) -> None:
        self._place = self._content.index(name, self._place) + len(name)

    def _integer(self) -> int:
        """A byte that holds the sign and the length, and then the magnitude."""
        control, start = self._content[self._place], self._place + 1
        self._place = start + (control & 0x0F)
        magnitude = int.from_bytes(self._content[start : self._place], "little")
        return -magnitude if control & 0x80 else magnitude


class _Graph:
    """Tensors are (1, rows, columns, channels), and are known by number. The first is the input."""

    def __init__(self) -> None:
        self._tensors: list[schema.TensorT] = []
        self._buffers = [schema.BufferT()]  # the first must be empty
        self._operators: list[schema.OperatorT] = []
        self._codes: list[int] = []

    def shape(self, tensor: int) -> tuple[int, ...]:
        return tuple(self._tensors[tensor].shape or ())

    def tensor(self, shape: tuple[int, ...]) -> int:
        self._tensors.append(schema.TensorT(shape=list(shape), type=schema.TensorType.FLOAT32))
        return len(self._tensors) - 1

    def convolve(
        self, x: int, kernel: np.ndarray, bias: np.ndarray, stride: int, activation: int
    ) -> int:
        """dlib pads only where the stride is 1."""
        side = self.shape(x)[1]
        if stride > 1:
            side = (side - kernel.shape[1]) // stride + 1
        options = schema.Conv2DOptionsT(
            padding=schema.Padding.VALID if stride > 1 else schema.Padding.SAME,
            strideW=stride,
            strideH=stride,
            fusedActivationFunction=activation,
        )
        inputs = [x, self._weights(kernel), self._constant(bias, np.float32)]
        return self._apply(_OPERATOR.CONV_2D, inputs, options, (1, side, side, len(kernel)))

    def pool(self, x: int, operator: int, size: int, stride: int) -> int:
        _, side, _, channels = self.shape(x)
        side = (side - size) // stride + 1
        options = schema.Pool2DOptionsT(
            padding=schema.Padding.VALID,
            strideW=stride,
            strideH=stride,
            filterWidth=size,
            filterHeight=size,
        )
        return self._apply(operator, [x], options, (1, side, side, channels))

    def add(self, x: int, y: int) -> int:
        """The rectified sum. Like dlib, it first grows each side with zeros to fit the other."""
        shape = tuple(map(max, self.shape(x), self.shape(y)))
        options = schema.AddOptionsT(fusedActivationFunction=_RELU)
        return self._apply(
            _OPERATOR.ADD, [self._grown(x, shape), self._grown(y, shape)], options, shape
        )

    def serialised(self, outputs: list[int]) -> bytes:
        graph = schema.SubGraphT(self._tensors, [0], outputs, self._operators)
        codes = [
            schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code)
            for code in self._codes
        ]
        model = schema.ModelT(
            version=3, operatorCodes=codes, subgraphs=[graph], buffers=self._buffers
        )
        builder = flatbuffers.Builder(1 << 25)
        builder.Finish(model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def _grown(self, x: int, shape: tuple[int, ...]) -> int:
        if self.shape(x) == shape:
            return x
        padding = np.array([(0, new - old) for old, new in zip(self.shape(x), shape, strict=True)])
        return self._apply(
            _OPERATOR.PAD, [x, self._constant(padding, np.int32)], schema.PadOptionsT(), shape
        )

    def _weights(self, values: np.ndarray) -> int:
        """An (outputs, side, side, inputs) kernel, in as few bytes as leave the results alone.

        The deep layers hold nine tenths of the weights, and are slowed by fetching them. In int8
        they move a similarity by about 0.0004; the early layers would move it by 0.002.
        """
        if values.shape[3] < _DEEP or values.shape[1] == 1:
            halves, options = [self._constant(values, np.float16)], schema.DequantizeOptionsT()
            return self._apply(_OPERATOR.DEQUANTIZE, halves, options, values.shape)
        scales = abs(values).max(axis=(1, 2, 3)) / 127 + 1e-12
        number = self._constant(np.round(values / scales[:, None, None, None]), np.int8)
        self._tensors[number].quantization = schema.QuantizationParametersT(
            scale=scales.astype(np.float32), zeroPoint=np.zeros(len(scales), np.int64)
        )
        return number

    def _constant(self, values: np.ndarray, kind: type[np.number]) -> int:
        content = np.frombuffer(values.astype(kind).tobytes(), np.uint8)
        self._buffers.append(schema.BufferT(data=content))
        number = self.tensor(values.shape)
        self._tensors[number].buffer = len(self._buffers) - 1
        self._tensors[number].type = getattr(schema.TensorType, kind.__name__.upper())
        return number

    def _apply(self, code: int, inputs: list[int], options: object, shape: tuple[int, ...]) -> int:
        if code not in self._codes:
            self._codes.append(code)
        output = self.tensor(shape)
        kind = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
        self._operators.append(
            schema.OperatorT(self._codes.index(code), inputs, [output], kind, options)
        )
        return output
