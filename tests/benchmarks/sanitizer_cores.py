"""Launches with all checks: on two cores against one, and against another version of the workbench.

python -m tests.benchmarks.sanitizer_cores [--against CHECKOUT] [KERNEL...]
"""

import argparse
import functools
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from tests.benchmarks._cases import SOURCE, cases

ROUNDS = 3


def set_up(cores, checkout):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    sys.path[:0] = [checkout] if checkout else []


@functools.cache
def built():
    import workbench  # only now, since `set_up` chooses which

    return workbench.build(SOURCE, device="cpu"), cases(1)


def seconds(name):
    module, launches = built()
    grid, block, *arguments = launches[name]
    return module[name][grid, block].sanitize(*arguments).seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", help="a folder that has the other version's `workbench`")
    parser.add_argument("kernels", nargs="*")
    chosen, rows = parser.parse_args(), []
    settings = [(2, None), (1, None), *([(2, chosen.against)] if chosen.against else [])]
    versions = [ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), set_up, each) for each in settings]
    print("kernel | ms | two cores against one" + " | against the other version" * bool(chosen.against))
    for name in chosen.kernels or cases(64):
        ours, *others = np.min([[each.submit(seconds, name).result() for each in versions] for _ in range(ROUNDS)], 0)
        rows.append([1e3 * ours, *(other / ours for other in others)])
        print(name, *(f"{value:.2f}" for value in rows[-1]), sep=" | ", flush=True)
    print("geometric mean", *(f"{value:.2f}" for value in np.exp(np.log(rows).mean(axis=0))), sep=" | ")


if __name__ == "__main__":
    main()
