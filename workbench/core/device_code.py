"""The part of a unit that its kernels need."""

from collections.abc import Mapping
from dataclasses import dataclass, field

LIBRARY_PREFIX = "gpukernel-library/"


@dataclass(frozen=True)
class DeviceCode:
    """A unit with spaces in place of every declaration that device code does not reach. No line or column moves."""

    texts: Mapping[str, str]
    """The user's sources by path. They include each other by those paths, and libraries under `LIBRARY_PREFIX`."""
    includes: tuple[str, ...] = ()
    """The library headers that the sources include, such as `cub/cub.cuh`."""
    library_names: Mapping[str, str] = field(default_factory=dict)
    """The libraries' names that device code uses, such as `std::max`, each with its header if that is known."""
    variable_names: frozenset[str] = frozenset()
    """The unqualified names of the user's variables with static storage, those in functions and classes too."""
    pre_includes: tuple[str, ...] = ()
    """The headers that `-include` names, in order, and spelt as `texts` would include them."""
