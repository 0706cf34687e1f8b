"""Random kernels, each with a Python twin in which every thread is a generator of its own.

The twin knows nothing of warps as vectors, masks or reconvergence, so it is an independent result.
Barriers and shuffles stand only where all live threads of their block or warp get to them.
"""

import random
from typing import NamedTuple

VARIABLES = "abcd"
TABLE = 2048
THREAD, WARP, BLOCK = range(3)  # how widely a value or a path is shared


class Code(NamedTuple):
    cuda: str
    python: str


def same(text):
    return Code(text, text)


class Writer:
    def __init__(self, seed, most_statements, lanes_meet):
        self.random, self.most_statements, self.lanes_meet = random.Random(seed), most_statements, lanes_meet
        self.threads = self.random.choice([32, 64, 96])
        self.width = self.random.choice([self.threads, 32, 16, 16, 8, 8, 4])
        self.has_global_atomics = lanes_meet and self.random.random() < 0.3
        self.names = iter(range(1000))
        self.helpers = []
        self.counters = []

    def value(self, scope=THREAD, depth=2):
        """An expression of unsigned words that is the same throughout the scope."""
        choose = self.random.choice
        if depth == 0 or self.random.random() < 0.2:
            names = ["block", "n", *(name for name, shared in self.counters if shared >= scope)]
            names += ["warp"] * 2 * (scope <= WARP) + [*VARIABLES, *VARIABLES, "t", "tx", "ty"] * (scope == THREAD)
            number = choose([1, 2, 3, 7, 100, 2654435761])
            return same(choose(names)) if self.random.random() < 0.8 else Code(f"{number}u", str(number))
        if scope == THREAD and self.random.random() < 0.25:
            return choose([self.even_load, self.even_load, self.widened])()
        x, y = self.value(scope, depth - 1), self.value(scope, depth - 1)
        patterns = [same(f"(# {operator} @)") for operator in "^|&"]
        patterns += [Code(f"(# {operator} @)", f"((# {operator} @) & M)") for operator in "++-*"]
        patterns += map(same, ["(# >> (@ & 7))", "(# % (1 + @ % 13))", "min(#, @)", "table[(# ^ @) % 64]"])
        patterns += [same("own[(# ^ @) % 4]")] * (scope == THREAD)
        return Code(*(p.replace("#", a).replace("@", b) for p, a, b in zip(choose(patterns), x, y, strict=True)))

    def linear(self):
        """A small integer that rises or falls evenly along a row of threads. It is within 450 of 0."""
        across = self.random.choice(
            ["tx", "tx", "t", "(tx & 31)", "(t | 256)", "(t >> 5)", "(tx ^ 32)", "(tx * 2 | 1)"]
        )
        factor = self.random.choice([1, 1, -1] + [0, 2, 3, -2] * (across in ("t", "tx")))
        shift, rows = self.value(BLOCK, 1), self.random.choice([0, 1, -2])
        return Code(
            f"({factor} * (int){across} + {rows} * (int)ty + (int)({shift.cuda} % 16) - 8)",
            f"({factor} * {across} + {rows} * ty + {shift.python} % 16 - 8)",
        )

    def even_load(self):
        index = self.linear()
        type, size = self.random.choice([("unsigned", 4)] * 3 + [("unsigned char", 1), ("unsigned long long", 8)])
        word = f"(4096 + {index.python} * {size})"
        return Code(
            f"unsigned(((const {type}*)(table + 1024))[{index.cuda}])",
            f"(table[{word} // 4] >> {word} % 4 * 8 & {(1 << 8 * min(size, 4)) - 1})",
        )

    def widened(self):
        """The upper bits of a 64-bit value made from one of 32, which wraps around in some rows."""
        value, edge = self.linear(), self.random.choice([0, 1 << 31])
        factor, type = self.random.choice([1, 4, -3, 1000]), self.random.choice(["int", "unsigned"])
        offset = 1 << 31 if type == "int" else 0
        return Code(
            f"unsigned((long long){type}({value.cuda} + {edge}u) * {factor} + n >> 20)",
            f"((({value.python} + {edge + offset} & M) - {offset}) * {factor} + n >> 20 & M)",
        )

    def condition(self, scope):
        modulus = self.random.choice([2, 3, 5, 16])
        below = self.random.randrange(1, modulus)
        return Code(*(f"{text} % {modulus} < {below}" for text in self.value(scope)))

    def block(self, depth, path, exits):
        """`path` is how widely the way here is shared. `exits` says how widely each kind of jump must be."""
        parts = [self.statement(depth, path, exits) for _ in range(self.random.randint(1, self.most_statements))]
        python = "\n".join(part.python for part in parts).replace("\n", "\n ")
        return Code("{\n" + "\n".join(part.cuda for part in parts) + "\n}", f":\n {python}")

    def statement(self, depth, path, exits):
        kinds = [self.assignment] * 3 + [self.store, self.even_store, self.walk] + [self.jump] * 2
        kinds += [self.atomic] * self.has_global_atomics
        kinds += [self.branch, self.branch, self.loop, self.loop, self.switch, self.call] * (depth > 0)
        if self.lanes_meet:
            kinds += [self.exchange] * 2 * (path >= WARP) + [self.barrier] * 2 * (path == BLOCK)
        return self.random.choice(kinds)(depth - 1, path, exits)

    def assignment(self, *_):
        name, value = self.random.choice(VARIABLES), self.value()
        return Code(f"{name} = {name} * 3 + {value.cuda};", f"{name} = {name} * 3 + {value.python} & M")

    def store(self, *_):
        array, index, value = self.random.choice(["own", "out"]), self.value(), self.value()
        return Code(f"{array}[{index.cuda} % 4] ^= {value.cuda};", f"{array}[{index.python} % 4] ^= {value.python}")

    def even_store(self, *_):
        """Each thread has a word in the first plane, and one in the second that counts down."""
        place, value = self.random.choice(["t", f"{2 * self.threads - 1} - t"]), self.value()
        return Code(f"planes[{place}] += {value.cuda};", f"planes[{place}] = planes[{place}] + {value.python} & M")

    def atomic(self, *_):
        index, value = self.value(), self.value()
        cell = f"totals[{index.python} % 4]"
        return Code(f"atomicAdd(totals + {index.cuda} % 4, {value.cuda});", f"{cell} = {cell} + {value.python} & M")

    def walk(self, *_):
        name, start, count = self.random.choice(VARIABLES), self.value(), self.value()
        return Code(
            f"{name} ^= walk(table + {start.cuda} % 64, {count.cuda} % 7);",
            f"{name} ^= walk(table, {start.python} % 64, {count.python} % 7)",
        )

    def jump(self, depth, path, exits):
        allowed = [word for word, scope in exits.items() if path >= scope]
        if not allowed:
            return self.assignment()
        word = self.random.choice(allowed)
        test, rare = self.condition(exits[word]), self.condition(exits[word])
        jump = "return a ^ b + c ^ d" if word == "return" else word
        return Code(f"if ({test.cuda} && {rare.cuda}) {jump};", f"if {test.python} and {rare.python}: {jump}")

    def branch(self, depth, path, exits):
        scope = self.random.choice([THREAD, THREAD, WARP, BLOCK])
        test, body = self.condition(scope), self.block(depth, min(path, scope), exits)
        code = Code(f"if ({test.cuda}) {body.cuda}", f"if {test.python}{body.python}")
        if self.random.random() < 0.5:
            other = self.block(depth, min(path, scope), exits)
            return Code(f"{code.cuda} else {other.cuda}", f"{code.python}\nelse{other.python}")
        return code

    def switch(self, depth, path, exits):
        exits = {word: scope for word, scope in exits.items() if word != "break"}
        name, value = f"s{next(self.names)}", self.value()
        cases = [self.block(depth, THREAD, exits) for _ in range(3)]
        cuda = "switch ({} % 4) {{ case 0: {} case 1: {} break; case 2: {} }}".format(
            *(c.cuda for c in (value, *cases))
        )
        tests = (
            f"\nif {name} in {values}{case.python}" for values, case in zip(([0], [0, 1], [2]), cases, strict=True)
        )
        return Code(cuda, f"{name} = {value.python} % 4{''.join(tests)}")

    def loop(self, depth, path, exits):
        scope = min(path, self.random.choice([THREAD, WARP, BLOCK]))
        name, count = f"i{next(self.names)}", self.value(scope)
        self.counters.append((name, scope))
        body = self.block(depth, scope, exits | {"break": scope, "continue": scope})
        self.counters.pop()
        return Code(
            f"for (unsigned {name} = 0, end = {count.cuda} % 5; {name} < end; ++{name}) {body.cuda}",
            f"for {name} in range({count.python} % 5){body.python}",
        )

    def call(self, depth, path, exits):
        target = self.random.choice(VARIABLES)
        name = self.function(
            depth, path, self.random.choice(["__noinline__", ""]) if self.lanes_meet else "__forceinline__"
        )
        return Code(f"{target} += {name}(PASSED);", f"{target} = {target} + (yield from {name}({PASSED})) & M")

    def function(self, depth, path, attribute, returns=None):
        counters, self.counters = self.counters, []
        body = self.block(depth, path, {"return": path if returns is None else returns})
        self.counters, name = counters, f"f{next(self.names)}"
        self.helpers.append(
            Code(
                f"__device__ {attribute} unsigned {name}(PARAMETERS) {{ {body.cuda} return a + b ^ c + d; }}",
                f"def {name}({PASSED}){body.python}\n return a + b ^ c + d\n yield",
            )
        )
        return name

    def exchange(self, *_):
        name, value, lane = self.random.choice(VARIABLES), self.value(), self.value()
        if self.random.random() < 0.5:
            python = f"{name} ^= sum((v & 1) << i for i, v in enumerate((yield 'warp', {value.python})))"
            return Code(f"{name} ^= __ballot_sync(~0u, {value.cuda} & 1);", python)
        python = f"{name} ^= (yield 'warp', {value.python})[{lane.python} % 32]"
        return Code(f"{name} ^= __shfl_sync(~0u, {value.cuda}, {lane.cuda} % 32);", python)

    def barrier(self, *_):
        name, value, other = self.random.choice(VARIABLES), self.value(), same(self.random.choice("bcd"))
        other = self.random.choice([other, same("(t + n)"), same(f"({self.threads - 1} - t)"), same("ty")])
        cuda, python = (f"slots[{each} % {self.threads}]" for each in other)
        steps = [Code(f"slots[t] = {value.cuda}", f"slots[t] = {value.python}")]
        if self.random.random() < 0.4:
            steps.append(Code(f"atomicAdd(&{cuda}, a)", f"{python} = {python} + a & M"))
        steps.append(Code(f"{name} ^= {cuda}", f"{name} ^= {python}"))
        return Code(
            "".join(f"{step.cuda}; __syncthreads(); " for step in steps),
            "".join(f"{step.python}; yield 'block', 0; " for step in steps),
        )


PASSED = "a, b, c, d, t, tx, ty, warp, block, n, table, own, out, planes, totals, slots"
PRELUDE = f"""
#define PASSED {PASSED}
#define PARAMETERS unsigned a, unsigned b, unsigned c, unsigned d, unsigned t, unsigned tx, unsigned ty, \\
    unsigned warp, unsigned block, unsigned n, const unsigned* table, unsigned* own, unsigned* out, \\
    unsigned* planes, unsigned* totals, unsigned* slots
__device__ __forceinline__ unsigned walk(const unsigned* words, unsigned count) {{
    unsigned sum = 0;
    #pragma unroll 1
    for (; count; --count, ++words) sum += words[0] ^ words[2];
    return sum;
}}
"""
KERNEL = """
__global__ void fuzzed(unsigned n, const unsigned* table, unsigned* results, unsigned* all_planes, unsigned* totals) {
    unsigned tx = threadIdx.x, ty = threadIdx.y, t = ty * blockDim.x + tx, threads = blockDim.x * blockDim.y;
    unsigned warp = t / 32, block = blockIdx.x, own[4] = {}, *planes = all_planes + 2 * block * threads;
    unsigned a = t, b = table[t], c = n, d = block, *out = results + (block * threads + t) * 4;
    START
    a = BODY(PASSED);
    out[0] += a;
}
"""
STARTS = {
    True: "__shared__ unsigned slots[96]; slots[t] = 0; __syncthreads();",
    False: "unsigned* slots = nullptr; d += walk(table + b % 64, b % 5);",  # which makes the lanes run one by one
}


def walk(words, start, count):
    return sum(words[i] ^ words[i + 2] for i in range(start, start + count)) & 0xFFFFFFFF


class RandomKernel:
    def __init__(self, seed, lanes_meet=True):
        # Large kernels try reconvergence, and small ones are quick to compile.
        depth, most_statements = (4, 4) if seed % 50 == 0 else (3, 2) if seed % 5 == 0 else (1 + seed % 2, 2)
        writer = Writer(seed, most_statements, lanes_meet)
        # Whole warps may leave early, since a barrier does not wait for them; a shuffle would.
        body = writer.function(depth, BLOCK, "__forceinline__", returns=WARP)
        self.threads, self.shape = writer.threads, (writer.width, writer.threads // writer.width)
        self.name, self._lanes_meet = f"number{seed}::fuzzed", lanes_meet
        kernel = KERNEL.replace("BODY", body).replace("START", STARTS[lanes_meet])
        self.source = (
            f"namespace number{seed} {{" + "\n".join(helper.cuda for helper in writer.helpers) + kernel + "}\n"
        )
        """It follows the `PRELUDE`."""
        namespace = {"M": 0xFFFFFFFF, "walk": walk}
        exec("\n".join(helper.python for helper in writer.helpers), namespace)
        self._body = namespace[body]

    def expected(self, blocks, n, table):
        """The kernel's last three arguments after a launch on zeros."""
        results, all_planes, totals = [], [], [0] * 4
        for block in range(blocks):
            planes = [0] * 2 * self.threads
            results += (word for out in self._block(block, n, table, planes, totals) for word in out)
            all_planes += planes
        return results, all_planes, totals

    def _block(self, block, n, table, planes, totals):
        slots, outs = [0] * self.threads, [[0] * 4 for _ in range(self.threads)]

        def thread(t):
            (ty, tx), b = divmod(t, self.shape[0]), table[t]
            d = block if self._lanes_meet else block + walk(table, b % 64, b % 5) & 0xFFFFFFFF
            result = yield from self._body(
                t, b, n, d, t, tx, ty, t // 32, block, n, table, [0] * 4, outs[t], planes, totals, slots
            )
            outs[t][0] = outs[t][0] + result & 0xFFFFFFFF

        def to_next_barrier(warp):
            """Returns whether the warp is still alive."""
            requests = [next(lane, None) for lane in warp]
            while requests[0] and requests[0][0] == "warp":
                values = [value for _, value in requests]
                requests = [resumed(lane, values) for lane in warp]
            assert len({request and request[0] for request in requests}) == 1
            return requests[0] is not None

        warps = [[thread(t) for t in range(first, first + 32)] for first in range(0, self.threads, 32)]
        while warps:
            warps = list(filter(to_next_barrier, warps))
        return outs


def resumed(generator, value):
    try:
        return generator.send(value)
    except StopIteration:
        return None
