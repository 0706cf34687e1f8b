"""The numbers behind cuRAND's generators: NumPy's PCG64, and a Sobol sequence with direction numbers of our own."""

import functools
import itertools
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass
class RandomSequence:
    is_quasi: bool
    seed: int = 0
    offset: int = 0
    dimensions: int = 1
    drawn: int = 0

    def restart(self, **settings: int) -> None:
        vars(self).update(settings, drawn=0)

    def draw(self, distribution: str, type: str, count: int, mean: float, deviation: float) -> Any:
        """The next numbers. Each takes one place in the sequence, so an offset skips as many."""
        bits = self._bits(count)
        if distribution == "bits":
            return (bits >> np.uint64(64 - 8 * np.dtype(type).itemsize)).astype(type)
        if distribution == "poisson":
            return np.random.default_rng(bits[:4].tolist()).poisson(mean, count).astype(type)
        uniform = ((bits >> np.uint64(12)) + 0.5) * 2.0**-52  # never 0; as a float it can round to 1, as cuRAND's can
        if distribution == "uniform":
            return uniform.astype(type)
        if self.is_quasi:  # pairing numbers up would spoil their even spread
            normal = np.vectorize(statistics.NormalDist().inv_cdf, [float])(np.maximum(uniform, 2.0**-33))
        else:
            radius, angle = np.sqrt(-2 * np.log(uniform[::2])), 2 * np.pi * uniform[1::2]
            normal = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1).ravel()
        values = mean + deviation * normal
        return (np.exp(values) if distribution == "lognormal" else values).astype(type)

    def _bits(self, count: int) -> Any:
        """The next 64-bit words. Quasirandom ones come dimension by dimension."""
        first, count = self.offset + self.drawn, count // self.dimensions
        self.drawn += count
        if not self.is_quasi:
            return np.random.PCG64(self.seed).advance(first).random_raw(count)
        indices = np.arange(first, first + count, dtype=np.uint64)
        gray, points = indices ^ indices >> np.uint64(1), np.zeros((self.dimensions, count), np.uint64)
        for bit in range((first + count).bit_length()):
            points ^= directions(self.dimensions)[:, bit, None] * (gray >> np.uint64(bit) & np.uint64(1))
        return points.ravel()


@functools.lru_cache(maxsize=1)
def directions(dimensions: int) -> Any:
    """Sobol's 64 direction numbers for each dimension. Any odd numbers may start them, so those are drawn."""
    draw, rows = np.random.default_rng(0), [[1] * 64]
    for polynomial in itertools.islice(_primitive_polynomials(), dimensions - 1):
        degree = polynomial.bit_length() - 1
        row = [2 * int(draw.integers(1 << i)) + 1 for i in range(degree)]
        while len(row) < 64:
            terms = (row[-back] << back for back in range(1, degree + 1) if polynomial >> degree - back & 1)
            row.append(functools.reduce(int.__xor__, terms, row[-degree]))
        rows.append(row)
    return np.array([[m << 63 - i for i, m in enumerate(row)] for row in rows], np.uint64)


def _primitive_polynomials() -> Iterator[int]:
    """The polynomials over GF(2), as bits, modulo which the powers of x go through all that is not 0."""
    for degree in itertools.count(1):
        period = (1 << degree) - 1
        shorter = [each for each in range(1, period) if period % each == 0]
        for polynomial in range(period + 2, 2 << degree, 2):
            if _power_of_x(period, polynomial) == 1 and all(_power_of_x(each, polynomial) != 1 for each in shorter):
                yield polynomial


def _power_of_x(exponent: int, modulus: int) -> int:
    result = 1
    for bit in f"{exponent:b}":
        result = int("0".join(f"{result:b}"), 2) << int(bit)  # squaring spreads the bits
        while (excess := result.bit_length() - modulus.bit_length()) >= 0:
            result ^= modulus << excess
    return result
