"""What a failed `wb.verify` says by itself, and the maps of an array."""

import numpy as np
import pytest

import workbench as wb
from workbench.display import figures

SOURCE = """__global__ void copy(const float* a, float* b, int mistake) {
    int row = blockIdx.x, column = threadIdx.x, i = row * 6 + column;
    if (mistake == 0 && (row == 0 || row == 5 || column == 0 || column == 5)) return;
    if (mistake == 1 && i >= 32) return;
    if (mistake == 5 && i == 9) atomicAdd(&b[7], 1);
    int from = mistake == 2 ? column * 6 + row : mistake == 3 ? column : mistake == 4 ? min(i + 1, 35) : i;
    atomicAdd(&b[i], a[from]);
}
__global__ void most(float* x, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) x[i] = 1;
}"""
SAID = [
    "No thread wrote 20 elements from `b[0, 0]` to `b[5, 5]`: the border.",
    "No thread wrote `b[5, 2:6]`: the tail.",
    "transpose of what is expected.\n`b[0, 1]` was written by thread 1 of block 0 on line 7, from `a[1, 0]`",
    "Every block but the first has written wrong elements.",
    "Each value lies 1 element before the place where it is expected.",
    "written more than once.\n2 threads wrote `b[1, 1]`. The last was thread 1 of block 1 on line 7",
]


@pytest.fixture(scope="module")
def module():
    return wb.build(SOURCE, device="cpu")


@pytest.mark.parametrize("mistake", range(len(SAID)))
def test_the_pattern_and_the_first_wrong_element_are_explained(module, mistake):
    a = np.arange(1, 37, dtype=np.float32).reshape(6, 6)
    with pytest.raises(wb.VerificationError) as raised:
        wb.verify(module.copy[6, 6], a, np.zeros_like(a), mistake, expected={"b": a})
    assert SAID[mistake] in str(raised.value)


def test_one_unwritten_element_shows_on_the_map_of_a_large_array(module):
    x = np.zeros((1024, 1024), np.float32)
    figure = module.most[64, 256].trace(x, x.size - 1).plot("x", expected=1)
    cells = figure.axes[0].images[0].get_array()
    assert (cells != cells[0, 0]).any(axis=2).nonzero() == ([255], [255])
    assert [text.get_text() for text in figure.legends[0].texts] == [
        "right (1,048,575)",
        "wrong, and never written (1)",
    ]


@pytest.mark.parametrize("shape", [(8,), (100,), (2, 3, 4), (), (0,)])
def test_every_kind_of_map_is_drawn_for_every_shape(module, shape):
    x = np.zeros(shape, np.float32)
    trace = module.most[3, 2].trace(x, x.size)
    assert all(figures.png(trace.plot("x", by=by))[0] for by in ("block", "thread", "writes", "reads"))
