"""Further answers to each exercise, as edits of its solution. A wrong one has words of its verdict."""

BARRIER = "    __syncthreads();\n"
STRIDE = "i += gridDim.x * blockDim.x"
LOOP = f"int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; {STRIDE}"
HALVING = "unsigned step = blockDim.x / 2; step > 0; step /= 2"
FOLD = "if (me < step) part[me] += part[me + step];"
SHUFFLE = "__shfl_up_sync(0xffffffff, value, step)"
EVENT = "    cudaEventRecord(filled, first);\n"
WAIT = "    cudaStreamWaitEvent(second, filled);\n"
BOTH = "lower += left[y + 16][k] * shared_by_both;"
MATCHER = " & m.has_ancestor(m.has_cuda_global_attr())"
RIGHT = None

ANSWERS = {
    "reverse": [
        ("data race", {BARRIER: "", "%%gpukernel": "%%gpukernel -Wno-data-race"}),
        ("data race", {"__syncthreads": "__syncwarp"}),
        ("differs", {"63 - threadIdx.x": "threadIdx.x"}),
        (
            "share the work",
            {
                "x[threadIdx.x] = tile[63 - threadIdx.x]": (
                    "if (!threadIdx.x) for (int i = 0; i < 64; i++) x[i] = tile[63 - i]"
                )
            },
        ),
        (
            RIGHT,
            {"tile[threadIdx.x] = x": "tile[63 - threadIdx.x] = x", "= tile[63 - threadIdx.x]": "= tile[threadIdx.x]"},
        ),
        ("has errors", {BARRIER: "    __syncthreads()\n"}),
        (
            RIGHT,
            {
                "tile[threadIdx.x] = x[threadIdx.x]": "int other = x[63 - threadIdx.x]",
                "tile[63 - threadIdx.x]": "other",
            },
        ),
        ("has errors", {"%%gpukernel": "%%gpukernel --fastest"}),
    ],
    "add": [
        ("threads wrote", {STRIDE: "i += blockDim.x"}),
        ("threads wrote", {STRIDE: "i += gridDim.x"}),
        ("No thread wrote", {STRIDE: "i += 128"}),
        ("threads wrote", {LOOP: "int i = 0; i < n; i++"}),
        ("whole grid apart", {LOOP: "int i = 0; i < n && blockIdx.x + threadIdx.x == 0; i++"}),
        (
            RIGHT,
            {
                LOOP: f"int i = 0; i < n; {STRIDE}",
                "sum[i] = a[i] + b[i];": (
                    "if (int j = i + blockIdx.x * blockDim.x + threadIdx.x; j < n) sum[j] = b[j] + a[j];"
                ),
            },
        ),
    ],
    "mirror": [
        ("before the start", {"if (column < width && row < height) ": ""}),
        ("data race|threads wrote|before the start", {"column < width && ": ""}),
        ("past the end", {"width - 1 - column": "width - column"}),
        ("differs", {"row * width + width - 1 - column": "(height - 1 - row) * width + column"}),
        (
            RIGHT,
            {
                "out[row * width + column] = in[row * width + width - 1 - column]": (
                    "out[(row + 1) * width - 1 - column] = in[row * width + column]"
                )
            },
        ),
    ],
    "doubling": [
        ("nothing has written", {"host, n * sizeof(int)": "host, n"}),
        ("it prints 999", {"(n + 255) / 256": "n / 256"}),
        ("does not double", {"(n + 255) / 256": "n / 256", "host[n - 1]);": "1998);"}),
        ("past the end", {"if (i < n) ": ""}),
        (RIGHT, {"(n + 255) / 256, 256": "10, 100", "host, n * sizeof(int)": "host, sizeof host"}),
    ],
    "line": [
        ("capture", {"[=]": "[&]"}),
        ("this", {"copy * i": "slope * i", "--check-only": "--check-only -w"}),
        ("should give", {"copy * i": "2.5f * i"}),
        (
            "must launch",
            {"fill<<<1, n>>>(out, [=] __device__(int i) { return copy * i; });": "while (n--) out[n] = copy * n;"},
        ),
        (RIGHT, {"[=]": "[*this]", "copy * i": "slope * i"}),
    ],
    "relax": [
        ("data race", {"/ 2;\n        __syncthreads();": "/ 2;"}),
        ("data race", {"/ 2;\n        __syncthreads();": "/ 2;\n        __syncwarp();"}),
        ("data race", {"{\n        __syncthreads();": "{"}),
        ("differs", {"round < rounds": "round < 3"}),
        (
            RIGHT,
            {
                "ring[64]": "rings[2][64];\n    float* ring = rings[0]",
                "__syncthreads();\n        ring[me]": "ring = rings[~round & 1];\n        ring[me]",
            },
        ),
    ],
    "histogram": [
        ("nothing has written", {"    if (me < 10) bins[me] = 0;\n": ""}),
        ("data race", {"= 0;\n" + BARRIER: "= 0;\n"}),
        (
            "data race",
            {
                "atomicAdd(&bins[digits[blockIdx.x * blockDim.x + me]], 1)": (
                    "bins[digits[blockIdx.x * blockDim.x + me]]++"
                )
            },
        ),
        ("only once", {"atomicAdd(&bins[": "atomicAdd(&total["}),
        (
            "one digit",
            {
                "atomicAdd(&bins[digits[blockIdx.x * blockDim.x + me]], 1)": (
                    "if (!me) for (int i = 0; i < 128; i++) bins[digits[blockIdx.x * 128 + i]]++"
                )
            },
        ),
        (
            RIGHT,
            {
                "atomicAdd(&bins[digits[blockIdx.x * blockDim.x + me]], 1)": (
                    "for (int d = 0, own = digits[blockIdx.x * 128 + me]; d < 10; d++) if (int n = "
                    "__syncthreads_count(own == d); !me) bins[d] = n"
                )
            },
        ),
    ],
    "padded": [
        ("wavefronts", {"[33]": "[34]"}),
        ("wavefronts", {"[32][33]": "[33][32]"}),
        ("by rows", {"(left + y) * n + top + x] = tile[x][y]": "(left + x) * n + top + y] = tile[y][x]"}),
        ("data race", {BARRIER: ""}),
        (RIGHT, {"[33]": "[32]", "tile[y][x]": "tile[y][x ^ y]", "tile[x][y]": "tile[x][x ^ y]"}),
    ],
    "gathered": [
        (
            "bank conflicts",
            {
                HALVING: "unsigned step = 1; step < 256; step *= 2",
                FOLD: "if (2 * step * me < 256) part[2 * step * me] += part[2 * step * me + step];",
            },
        ),
        ("too few threads", {FOLD: "if (me == 0) for (int i = 0; i < step; i++) part[i] += part[i + step];"}),
        (
            "one number",
            {
                FOLD: "if (me == 0) for (int i = step; i < 2 * step; i++) part[0] += in[blockIdx.x * 256 + i];",
                "part[me] = in": "if (!me) part[me] = in",
            },
        ),
        (
            "total once",
            {FOLD: "", "if (me == 0) atomicAdd(total, part[0])": "atomicAdd(total, in[blockIdx.x * 256 + me])"},
        ),
        ("without atomics", {FOLD: "if (step == 128 && me) atomicAdd(part, part[me]);"}),
        (RIGHT, {"        __syncthreads();": "        if (step >= 32) __syncthreads(); else __syncwarp();"}),
    ],
    "scan": [
        ("differs", {"step < 32": "step < 16"}),
        ("differs", {"lane >= step": "lane > step"}),
        ("warp-mask", {f"int before = {SHUFFLE};": "", "+= before": f"+= {SHUFFLE}"}),
        (
            "31 shuffles",
            {
                "step *= 2": "step++",
                SHUFFLE: "__shfl_up_sync(0xffffffff, own, step)",
                "= x[lane];": "= x[lane], own = value;",
            },
        ),
        (RIGHT, {SHUFFLE: "__shfl_sync(0xffffffff, value, (lane & -step) - 1)", "lane >= step": "lane & step"}),
    ],
    "paired": [
        ("data race", {"        }\n        __syncthreads();": "        }"}),
        ("differs", {"left[y + 16][k]": "left[y][k]"}),
        ("from tiles", {"shared_by_both = right[k][x]": "shared_by_both = b[(start + k) * n + column]"}),
        ("accesses to shared", {BOTH: "lower += left[y + 16][k] * *(volatile float*)&right[k][x];"}),
        (RIGHT, {"float shared_by_both = right[k][x];": "", "shared_by_both": "right[k][x]"}),
    ],
    "backwards": [
        ("fp64-unsupported", {"float value": "double value"}),
        ("data race", {"    barrier(CLK_LOCAL_MEM_FENCE);\n": ""}),
        ("data race", {"CLK_LOCAL": "CLK_GLOBAL"}),
        ("past the end", {"size - 1 - me": "63 - me"}),
        (RIGHT, {"tile[me] =": "tile[size - 1 - me] =", "= tile[size - 1 - me]": "= tile[me]"}),
    ],
    "printing": [
        ("it matches", {'m.has_name("printf")': ""}),
        ("it matches", {"has_ancestor": "has_parent"}),
        ("it matches", {"m.has_cuda_global_attr()": "m.if_statement()"}),
        ("it matches", {MATCHER: ' & ~m.has_ancestor(m.has_name("main"))'}),
        (RIGHT, {MATCHER: "", '"printf")': '"printf"), m.has_ancestor(m.function(m.has_cuda_global_attr()))'}),
    ],
    "flip": [
        ("differs", {"b[column * rows + row]": "b[row * columns + column]"}),
        ("past the end", {"b[column * rows": "b[column * columns"}),
        ("No thread wrote", {"row < rows && column < columns": "row < rows && column < rows"}),
        ("past the end", {"a[row * columns": "a[row * 6"}),
        (RIGHT, {"int row = blockIdx.y": "int column = blockIdx.y", ", column = blockIdx.x": ", row = blockIdx.x"}),
    ],
    "differences": [
        ("before the start", {"i > 0 ? x[i - 1] : 0": "x[i - 1]"}),
        ("differs", {"x[i - 1]": "x[i]"}),
        ("Every block but the first", {"x[i - 1]": "x[15 - blockIdx.x]"}),
        ("data race", {BARRIER: ""}),
        (RIGHT, {"tile[me + 1] - tile[me]": "x[i] - (i ? x[i - 1] : 0)"}),
    ],
    "largest": [
        ("differs", {"left = (left + 1) / 2": "left /= 2"}),
        ("nothing has written", {"me + half < left": "me < half"}),
        ("differs", {"if (me < n) part[me] = x[me];": "part[me] = me < n ? x[me] : 0;", "left = n": "left = 32"}),
        (
            "keep the halving",
            {
                "if (me + half < left) part[me] = max(part[me], part[me + half]);": (
                    "for (int i = half; i < left && !me; i++) part[0] = max(*(volatile int*)part, part[i]);"
                )
            },
        ),
        (RIGHT, {"if (me < n) part[me] = x[me];": "part[me] = x[me < n ? me : 0];", "left = n": "left = 32"}),
    ],
    "joined": [
        ("nothing orders|not ordered|may", {EVENT: ""}),
        ("nothing orders|not ordered|may", {"(second, filled)": "(first, filled)"}),
        ("more than once", {WAIT: "    cudaStreamSynchronize(first);\n"}),
        ("one stream", {WAIT: "", "0, first>>>": "0, second>>>"}),
        (
            "need not",
            {
                "    fill<<<1, 32, 0, second>>>(b, 2);\n": "",
                "    add<<<": "    fill<<<1, 32, 0, second>>>(b, 2);\n    add<<<",
            },
        ),
        (
            RIGHT,
            {
                "(filled, first)": "(filled, second)",
                "(second, filled)": "(first, filled)",
                "second>>>(a, b)": "first>>>(a, b)",
                "Host, second": "Host, first",
                "Synchronize(second)": "Synchronize(first)",
            },
        ),
    ],
    "backward": [
        ("past the end", {"    incoming = incoming.contiguous();\n": ""}),
        ("differs", {"incoming[i] /": "1 /"}),
        ("finite differences", {"    x = x.contiguous();\n": ""}),
        ("No thread wrote", {"(n + 255) / 256": "n / 256"}),
        (
            RIGHT,
            {
                "incoming[i] / (1 + exp(-x[i]))": "incoming[i] * (1 + tanh(x[i] / 2)) / 2",
                "incoming.contiguous()": "incoming.reshape({-1}).clone()",
            },
        ),
    ],
}
