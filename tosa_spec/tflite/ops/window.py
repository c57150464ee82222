"""How a kernel moves over an image, which convolutions and pools share."""

from tosa_spec.pseudocode import Shape, error_if, stop_on_error
from tosa_spec.tflite.declaration import constraint
from tosa_spec.tflite.emitter import Emitter, Value
from tosa_spec.tflite.model import Tensor

INPUT_RANK = constraint("input-rank", "The input has 4 dimensions.")
PADDING = constraint("padding", "Padding is SAME or VALID.")
STRIDE = constraint("stride", "A stride lies from 1 to 8192.")
KERNEL = constraint("kernel", "A kernel's size, times any dilation, lies from 1 to 8192.")
KERNEL_EXCEEDS_INPUT = constraint("kernel-exceeds-input", "With VALID padding, the kernel fits within the input.")


def output_sizes(input: Tensor, padding: str, kernel: Shape, stride: Shape, dilation: Shape = (1, 1)) -> Shape:
    """The output's height and width."""
    error_if(input.rank != 4, INPUT_RANK, shape=input.shape)
    error_if(padding not in ("SAME", "VALID"), PADDING, padding=padding)
    error_if(not all(1 <= step <= 8192 for step in stride), STRIDE, stride=stride)
    dilated = (size * max(step, 1) for size, step in zip(kernel, dilation, strict=True))
    error_if(not all(1 <= size <= 8192 for size in dilated), KERNEL, kernel=kernel, dilation=dilation)
    stop_on_error()
    spans = (1, 1) if padding == "SAME" else extent(kernel, dilation)
    sizes = tuple((size - span) // step + 1 for size, span, step in zip(input.shape[1:3], spans, stride, strict=True))
    error_if(min(sizes) < 1, KERNEL_EXCEEDS_INPUT, extent=spans, input=input.shape[1:3])
    return sizes


def extent(kernel: Shape, dilation: Shape) -> Shape:
    return tuple((size - 1) * step + 1 for size, step in zip(kernel, dilation, strict=True))


def framed(b: Emitter, input: Tensor, output: Tensor, spans: Shape, stride: Shape) -> tuple[Value, Shape]:
    """The input and the padding over which whole strides end exactly, as TOSA demands.

    Any odd unit of padding goes after. Rows and columns that the last window does not reach are cut off.
    """
    N, *sizes, C = input.shape
    reach = [(count - 1) * step + span for count, step, span in zip(output.shape[1:3], stride, spans, strict=True)]
    rows, columns = (max(needed - size, 0) for needed, size in zip(reach, sizes, strict=True))
    used = (N, *map(min, reach, sizes), C)
    x = input if used == input.shape else b.slice(input, (0, 0, 0, 0), used)
    return x, (rows // 2, rows - rows // 2, columns // 2, columns - columns // 2)
