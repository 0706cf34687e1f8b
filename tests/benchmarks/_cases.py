"""The kernels that the CPU device is measured on, and their launches."""

from pathlib import Path

import numpy as np

SOURCE = Path(__file__).with_name("kernels.cu").read_text()


def cases(shrink):
    """The grid, block and arguments of each kernel. The result is the last argument."""
    rng = np.random.default_rng(0)
    n, side, small, bodies = (1 << 22) // shrink, 2048 // round(shrink**0.5), 512 // round(shrink ** (1 / 3)), 4096
    bodies //= round(shrink**0.5)

    def floats(count):
        return rng.random(count, np.float32)

    def integers(count, limit):
        return rng.integers(0, limit, count, np.int32)

    line, square, matrix = ((n // 256,), (256,)), ((side // 16,) * 2, (16, 16)), ((small // 16,) * 2, (16, 16))
    few, short = n // 4, ((n // 1024,), (256,))
    starts = np.cumsum([0, *integers(n // 16, 33)], dtype=np.int32)
    entries, pixels = (integers(starts[-1], n // 16), floats(starts[-1])), integers(n, 256).astype(np.uint8)
    return {
        "saxpy": (*line, n, 2.0, floats(n), floats(n)),
        "stencil": (*square, side, floats(n), floats(n)),
        "transpose": (*square, side, floats(n), floats(n)),
        "matmul": (*matrix, small, *(floats(small**2) for _ in "abc")),
        "tiled_matmul": (*matrix, small, *(floats(small**2) for _ in "abc")),
        "blocked_matmul": ((small // 64,) * 2, (16, 16), small, *(floats(small**2) for _ in "abc")),
        "reduction": (*line, floats(n), floats(n // 256)),
        "scan": (*line, integers(n, 100), integers(n, 1)),
        "histogram": ((64,), (256,), n, integers(n, 256), integers(256, 1)),
        "gather": (*line, integers(n, n // 16), floats(n // 16), floats(n)),
        "transcendental": (*line, floats(n), floats(n)),
        "mandelbrot": ((side // 32,) * 2, (16, 16), side // 2, integers(n // 4, 1)),
        "nbody": ((bodies // 128,), (128,), bodies, floats(4 * bodies), floats(4 * bodies)),
        "sparse": ((n // 16 // 256,), (256,), starts, *entries, floats(n // 16), floats(n // 16)),
        "blur": (*square, side, pixels, pixels.copy()),
        "softmax": ((n // 1024,), (128,), 1024, floats(n), floats(n)),
        "convolution": (*short, few, 7, floats(15), floats(few), floats(few)),
        "matvec": ((side // 128,), (128,), side, floats(n), floats(side), floats(side)),
        "bitonic": (*short, integers(few, n), integers(few, 1)),
        "search": (*short, n // 64, np.sort(integers(n // 64, n)), integers(few, n), integers(few, 1)),
        "monte_carlo": (*short, 32, integers(few, 1)),
        "grayscale": (*square, side, np.tile(pixels, 3), pixels.copy()),
        "life": (*square, side, integers(n, 2), integers(n, 1)),
        "nearest": (*short, 16, *(integers(4 * count, 100).astype("f") for count in (16, few)), integers(few, 1)),
        "horner": ((256,), (256,), few, 11, rng.random(12), rng.random(few), rng.random(few)),
    }
