"""A block's barrier stands under a condition that depends on the thread. A warning.

## Why

Every thread of a block must reach the same `__syncthreads()`. If some go round it, the others hang or are
released too early. The rule follows the thread's index through variables, loops and calls. Conditions on the
block, on parameters and on shared variables are the same for all threads, and threads that have returned do
not hold up a barrier.

## Example

```cuda
%%gpukernel --check-only
__global__ void shift(float* x, int n) {
    __shared__ float tile[256];
    int i = threadIdx.x;
    if (i < n) {
        tile[i] = x[i];
        __syncthreads();
        x[i] = tile[(i + 1) % n];
    }
}
```

## Instead

Guard the work, and leave the barrier outside.

```cuda
%%gpukernel --check-only
__global__ void shift(float* x, int n) {
    __shared__ float tile[256];
    int i = threadIdx.x;
    if (i < n) tile[i] = x[i];
    __syncthreads();
    if (i < n) x[i] = tile[(i + 1) % n];
}
```
"""

from collections.abc import Iterable

from workbench import match as m
from workbench.checks.subject import CALLS_USERS_FUNCTION, Subject, at, note
from workbench.checks.uniformity import Divergent, Uniformity
from workbench.core.diagnostics import Diagnostic, Group

GROUP = Group("divergent-barrier")

_BLOCK = m.where(lambda node: node.plain_type.endswith(("::thread_block", "::grid_group")))
_BARRIER = m.call(
    m.matches_name(r"^(__syncthreads(_and|_or|_count)?|barrier|work_group_(?!re|commit)\w+|work_group_reduce\w+)$")
    | m.has_name("thread_block::sync", "grid_group::sync")
    | m.has_name("sync") & m.has_argument(_BLOCK),
    ~CALLS_USERS_FUNCTION,
)


def find(subject: Subject) -> Iterable[Diagnostic]:
    barriers = set(_BARRIER.filter(subject.tree.all_nodes))
    if not barriers:
        return []
    analysis = Uniformity(subject.calls, barriers, subject.whole_functions)
    thread = subject.unit.language.terms.thread
    return [_finding(divergent, thread) for divergent in analysis.divergent_barriers()]


def _finding(divergent: Divergent, thread: str) -> Diagnostic:
    site, barrier, condition, origin = divergent
    notes = [note(condition, f"this condition depends on `{origin.text or origin.name}`")]
    if barrier is not site:
        notes.append(note(barrier, "the barrier is here"))
    what = "this barrier" if barrier is site else f"the barrier in `{site.name}`"
    advice = f"move the barrier out of the branch, or give a loop the same number of rounds in every {thread}"
    return at(site, f"not every {thread} may reach {what}", notes=tuple(notes), help=advice)
