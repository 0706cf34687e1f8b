"""Every "Break it" of each lesson, in order: words that must then be shown, and the cells to run with their edits."""

BARRIER = "    __syncthreads();\n"
ON_CPU = {"--no-bench": "--no-bench --device cpu"}
UPLOAD = "    cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice);\n"
INDEX = "blockIdx.x * gridDim.x + threadIdx.x"
SLY = '"sly": "atomicAdd(total, x[threadIdx.x]);"'

BREAKS = {
    2: [
        ("past the end of `out`", {"code-4": {}, "code-5": {"if (i < n) ": ""}}),
        (r"array\(\[0, 0, 0\]", {"code-4": {}, "code-5": {"(n + 255) // 256": "n // 256"}, "code-6": {}}),
        ("1,?024", {"code-5": {"(n + 255) // 256, 256": "1, 2048"}}),
    ],
    3: [
        ("host", {"code-2": ON_CPU | {"4>>>(device)": "4>>>(host)"}}),
        (
            "host code uses a device pointer",
            {"code-2": ON_CPU | {"    cudaFree": '    printf("%d", device[0]);\n    cudaFree'}},
        ),
        ("api-error", {"code-2": ON_CPU | {"(device, host,": "(host, device,"}}),
        ("nothing has written", {"code-2": ON_CPU | {UPLOAD: ""}}),
    ],
    4: [
        ("capture", {"code-6": {"[=]": "[&]"}}),
        ("__host__ function", {"code-6": {"slope * i": "slope * rand()"}}),
    ],
    5: [
        ("data race on `tile`", {"code-2": {BARRIER: ""}}),
        ("barrier|data race", {"code-2": {BARRIER: "    if (me < 32) __syncthreads();\n"}}),
        ("nothing has written", {"code-2": {"tile[me] =": "if (me < 32) tile[me] ="}}),
    ],
    6: [
        ("loads", {"code-2": {"y * n + x]": "x * n + y] ", "out[x * n + y]": "out[y * n + x]"}}),
        ("data race on `tile`", {"code-4": {BARRIER: "", "--profile": "--sanitize --no-bench"}}),
        ("T4", {"code-4": {"A100": "T4"}}),
    ],
    7: [
        ("data race on `total`", {"code-4": {"atomicAdd(total, sum)": "*total += sum"}}),
        ("past the end of `of_warp`", {"code-4": {"me < 8 ? of_warp[me] : 0": "of_warp[me]"}}),
        (
            "atomics",
            {
                "code-2": {
                    "    part[me] = in": "    atomicAdd(total, in",
                    " + me];\n    for": " + me]);\n    return;\n    for",
                }
            },
        ),
    ],
    8: [
        (
            "data race on `(left|right)`",
            {
                "code-6": {"[x];\n        __syncthreads();": "[x];"},
                "code-8": {"=False": "=True", "4, 8, 16, 32, 64": "16"},
            },
        ),
        ("limited by shared memory", {"code-12": {"(16, 16), grid=(n // 16, n // 16))": "256, shared_bytes=30000)"}}),
    ],
    9: [
        ("wavefront-size", {"code-3": {"warpSize / 2": "32"}}),
        (r"array\(\[( ?\d+,){3} ?\d+\]", {"code-5": {"32)": "4)"}, "code-6": {}, "code-7": {}}),
        ("float32", {"code-5": {"np.int32": "np.float32"}, "code-6": {}}),
        ("CLK_LOCAL_MEM_FENCE`", {"rotate": {"CLK_LOCAL": "CLK_GLOBAL"}}),
    ],
    10: [
        ("sly +0 .*stopped after", {"code-6": {SLY: '"sly": "for (;;) {}"'}, "code-8": {'"5"': '"0.5"'}}),
        ("sly +1 +correct", {"code-6": {SLY: '"sly": "*total = 2016;"'}, "code-8": {}}),
    ],
    11: [
        ("4 threads wrote", {"doubled": {INDEX: "threadIdx.x"}, "trace": {}, "questions": {}}),
        (
            r"\(1, 0, 0\): \[5\]",
            {"doubled": {INDEX: "threadIdx.x * gridDim.x + blockIdx.x"}, "trace": {}, "questions": {}},
        ),
    ],
    12: [
        ("missing-synchronization", {"pieces": {"device[p % 2]": "device[0]"}}),
        ("missing-synchronization", {"pieces": {"    cudaDeviceSynchronize();\n": ""}}),
        ("missing-synchronization", {"pieces": {"0, stream>>>": "0, streams[0]>>>"}}),
    ],
    13: [
        ("`return` differs", {"setup": {}, "forward": {"    x = x.contiguous();": ""}, "verify": {}}),
        ("No thread wrote", {"forward": {"(n + 255) / 256": "n / 256"}, "verify": {}}),
        ("not implemented for 'Long'", {"forward": {"(x.t())": "(x.long())"}}),
    ],
}
