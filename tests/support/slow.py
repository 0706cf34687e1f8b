"""The README's test command leaves out the tests that are marked `slow`, and CI runs them."""

import re

import pytest


def slow_among(cases, pattern):
    """A test's cases, of which those that match a pattern are marked."""
    return [pytest.param(case, marks=pytest.mark.slow) if re.search(pattern, str(case)) else case for case in cases]
