"""The runtime's calls, by family. To add one whose arguments are integers and pointers, add a method to one."""

from workbench.host.cudart.calls import (  # noqa: F401
    allocation,
    cublas,
    curand,
    device,
    graphs,
    host,
    launches,
    streams,
    transfers,
)
