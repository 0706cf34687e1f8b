"""A kernel reaches a dot product of four bytes on a target without that instruction. An error.

## Why

NVIDIA has `dp4a` and `dp2a` from `sm_61`, and Intel from Gen12. This takes in CUDA's `__dp4a` and `__dp2a_*`,
the same in inline PTX, HIP's `amd_mixed_dot` on `char4`, and OpenCL's `dot` on `char4`, `dot_acc_sat` and
`dot_4x8packed_*`. A helper that no kernel reaches is fine.

## Example

```cuda
%%gpukernel --check-only --target sm_60
__global__ void score(const char4* a, const char4* b, int* sum) { *sum = __dp4a(*a, *b, 0); }
```

## Instead

Multiply the bytes one by one where the instruction is missing.

```cuda
%%gpukernel --check-only --target sm_60
__global__ void score(const char4* a, const char4* b, int* sum) {
#if __CUDA_ARCH__ >= 610
    *sum = __dp4a(*a, *b, 0);
#else
    *sum = a->x * b->x + a->y * b->y + a->z * b->z + a->w * b->w;
#endif
}
```
"""

import re
from collections.abc import Iterator

from workbench import match as m
from workbench.checks import features
from workbench.checks.subject import CALLS_USERS_FUNCTION, Subject
from workbench.core.diagnostics import Diagnostic, Group

GROUP = Group("dp4a-unsupported", "error")

_ALWAYS = m.matches_name(r"^(__dp4a|__dp2a_(lo|hi)|dot_(acc_sat_)?4x8packed_\w+|__(builtin_amdgcn|ockl)_s?[su]dot4)$")
_ON_BYTES = m.has_name("dot", "dot_acc_sat", "amd_mixed_dot") & m.has_argument(m.where(lambda a: "char" in a.type))
_IN_PTX = m.asm(m.where(lambda node: re.search(r"\bdp[24]a\.", node.text)))
_USE = m.call(_ALWAYS | _ON_BYTES, ~CALLS_USERS_FUNCTION) | _IN_PTX


def find(subject: Subject) -> Iterator[Diagnostic]:
    found = {} if subject.unit.target.dp4a else features.uses(subject, _USE)
    advice = "multiply and add the four bytes one by one on this target"
    return features.reported(subject, found, "a dot product of bytes (dp4a)", advice)
