"""examples/scale_add in Triton."""

import triton
import triton.language as tl


@triton.jit
def scale_add(out, x, x_stride, y, a, n, BLOCK: tl.constexpr):
    row, i = tl.program_id(0), tl.arange(0, BLOCK)
    tl.store(out + row * n + i, a * tl.load(x + row * x_stride + i, i < n) + tl.load(y + row * n + i, i < n), i < n)
