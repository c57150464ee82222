"""Sliding windows: which input element each tap of a kernel meets at each output position."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from tosa_spec.pseudocode.indexing import index
from tosa_spec.pseudocode.tensors import Shape, Tensor, exact


@dataclass(slots=True)
class Slide:
    """A kernel moving along one dimension."""

    letter: str  # H gives the names IH, KH and OH
    size: int
    kernel: int
    pad: Sequence[int]  # before and after
    stride: int
    dilation: int = 1

    @property
    def travel(self) -> int:
        """How far the kernel can move within the padded input."""
        return self.size + sum(self.pad) - ((self.kernel - 1) * self.dilation + 1)

    @property
    def outputs(self) -> int:
        return self.travel // self.stride + 1

    @property
    def transposed_outputs(self) -> int:
        return (self.size - 1) * self.stride + self.kernel + sum(self.pad)


def slides(
    along: str, sizes: Sequence[int], kernel: Shape, pad: Shape, stride: Shape, dilation: Shape | None = None
) -> list[Slide]:
    """One Slide for each letter of `along`, given attributes in TOSA's order."""
    dilation = dilation or (1,) * len(along)
    return [
        Slide(x, sizes[at], kernel[at], pad[2 * at : 2 * at + 2], stride[at], dilation[at])
        for at, x in enumerate(along)
    ]


def windows(
    input: Tensor, along: str, kernel: Shape, pad: Shape, stride: Shape, dilation: Shape | None = None
) -> Tensor:
    """Slide a kernel along dimensions: IH becomes OH for its position and KH for its taps, and so on."""
    for slide in slides(along, [input.sizes[f"I{x}"] for x in along], kernel, pad, stride, dilation):
        output = index(f"O{slide.letter}", slide.outputs)
        tap = index(f"K{slide.letter}", slide.kernel)
        position = output * slide.stride + tap * slide.dilation - slide.pad[0]
        input = read_or_absent(input, f"I{slide.letter}", position)
    return input


def transposed_windows(input: Tensor, along: str, kernel: Shape, out_pad: Shape, stride: Shape) -> Tensor:
    """For each output and tap, the input element that reaches that output through that tap, if there is one."""
    for slide in slides(along, [input.sizes[f"I{x}"] for x in along], kernel, out_pad, stride):
        output = index(f"O{slide.letter}", slide.transposed_outputs)
        tap = index(f"K{slide.letter}", slide.kernel)
        distance = output - tap - slide.pad[0]  # which is position * stride, for the input that reaches the output
        position = (distance // slide.stride).where(distance % slide.stride == 0, -1)
        input = read_or_absent(input, f"I{slide.letter}", position)
    return input


def read_or_absent(input: Tensor, dim: str, position: Tensor) -> Tensor:
    """The elements at some positions. One outside the input is absent: it shows as 0, and `present` is false there."""
    inside = (position >= 0) & (position < input.sizes[dim])
    read: Tensor = exact(input.isel({dim: position.where(inside, 0)}))
    present = inside & read.coords.get("present", True)
    return read.where(present, 0).assign_coords(present=present)


def taps(windows: Tensor) -> list[Hashable]:
    """The dimensions within a window, from the outermost."""
    return [dim for dim in ("KD", "KH", "KW") if dim in windows.dims]


def by_output_channel(windows: Tensor, filters: Tensor) -> tuple[Tensor, Tensor]:
    """Give output channel c * M + m the input's channel c, and that channel's filter m."""
    C, M = filters.sizes["C"], filters.sizes["M"]
    channel = index("OC", C * M)
    return windows.isel(C=channel // M), filters.isel(C=channel // M, M=channel % M)
