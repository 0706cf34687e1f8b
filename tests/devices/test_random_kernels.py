"""Random kernels on each way to translate. `--kernels 5000` makes a long run of it."""

import numpy as np
import pytest

from tests.support.random_kernels import PRELUDE, TABLE, RandomKernel

BATCH = 10  # kernels in one source


def pytest_generate_tests(metafunc):
    metafunc.parametrize("first", range(0, metafunc.config.getoption("--kernels"), BATCH))


@pytest.mark.parametrize("route", ["sanitized", "optimized", "lane by lane"])
def test_random_kernels_agree_with_their_twins(build, device, first, route, tmp_path):
    kernels = [RandomKernel(seed, route != "lane by lane") for seed in range(first, first + BATCH)]
    flags = [] if route == "sanitized" else ["--no-sanitize", f"--keep={tmp_path}"]
    module, rng = build(PRELUDE + "".join(kernel.source for kernel in kernels), *flags), np.random.default_rng(first)
    for kernel in kernels:
        n, table = int(rng.integers(100)), rng.integers(0, 1 << 32, TABLE, np.uint32)
        blocks = 1024 // kernel.threads + 1 if route == "sanitized" else 3  # enough for the sanitizer to use all cores
        expected = kernel.expected(blocks, n, table.tolist())
        arrays = [np.zeros(len(each), np.uint32) for each in expected]
        module[kernel.name][blocks, kernel.shape](n, table, *arrays)
        assert tuple(each.tolist() for each in arrays) == expected, PRELUDE + kernel.source
    if device == "cpu" and route == "lane by lane":
        assert len(list(tmp_path.glob("*.scalar.cpp"))) > BATCH // 2
