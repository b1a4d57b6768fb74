"""The double catches each kind of broken kernel, and passes the repaired one.

A line that ends in `// repair` is left out of the broken kernel.
"""

import ctypes
import re
import subprocess
from dataclasses import dataclass, field

import numpy as np
import pytest
from cuda_double import HEADER, PTXAS, DriverError, Result

WORDS = 256


def kernel(body, declarations=""):
    """%out is an array, and %mine and %cell are the thread's word of it and of shared memory."""
    return f"""{HEADER}.extern .shared .align 16 .b8 dynamic[];
{declarations}
.visible .entry k(.param .u64 out, .param .u64 counter) {{
.reg .pred %p<4>; .reg .b16 %h; .reg .b32 %r<8>, %t, %b;
.reg .b64 %a<4>, %out, %counter, %mine, %cell;
ld.param.b64 %out, [out]; ld.param.b64 %counter, [counter];
mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; setp.eq.u32 %p0, %t, 0;
mov.b64 %cell, dynamic; mad.wide.u32 %cell, %t, 4, %cell; mad.wide.u32 %mine, %t, 4, %out;
{body}
ret;
}}"""


@dataclass
class Case:
    body: str
    fault: str
    expected: object
    result: Result = Result.LAUNCH_FAILED
    blocks: int = 1
    threads: int = 64
    declarations: str = ""
    weakened: str = ".relaxed"
    options: dict = field(default_factory=lambda: {"shared": 256})

    def text(self, repaired):
        text = kernel(self.body, self.declarations)
        return (
            text
            if repaired
            else re.sub(r".*// repair", "", text).replace(self.weakened, ".relaxed")
        )

    def run(self, device, repaired):
        function = device.function(device.load(self.text(repaired)), "k")
        out, counter = device.upload(np.zeros(WORDS, np.int32)), device.upload(np.int32(0))
        device.launch(function, self.blocks, self.threads, out, counter, **self.options)
        return out.read()


def read_partner(partner):
    return f"""xor.b32 %r0, %t, {partner}; mov.b64 %a0, dynamic; mad.wide.u32 %a0, %r0, 4, %a0;
        ld.shared.b32 %r1, [%a0]; st.global.b32 [%mine], %r1;"""


def across_blocks(*repairs):
    """Each of 4 blocks writes 32 words, and after a barrier copies those of the next block."""
    steps = {
        "first barrier": "bar.sync 0;",
        "only thread 0": "@!%p0 bra PASSED;",
        "first fence": "membar.gl;",
        "arrival": "atom.global.add.u32 %r2, [%counter], 1; SPIN:",
        "wait": "atom.global.add.u32 %r2, [%counter], 0; setp.lt.u32 %p1, %r2, 4; @%p1 bra SPIN;",
        "second fence": "fence.acq_rel.gpu;",
        "label": "PASSED:",
        "second barrier": "bar.sync 0;",
    }
    barrier = "\n".join(text + " // repair" * (name in repairs) for name, text in steps.items())
    body = f"""mad.wide.u32 %a0, %b, 128, %mine; add.s32 %r0, %b, 1; st.global.b32 [%a0], %r0;
        {barrier}
        rem.u32 %r0, %r0, 4; mad.wide.u32 %a1, %r0, 128, %mine;
        ld.global.b32 %r1, [%a1]; st.global.b32 [%a0+512], %r1;"""
    expected = np.repeat([1, 2, 3, 4, 2, 3, 4, 1], 32)
    fault = r"global-memory race .* of block \d"
    return Case(body, fault, expected, blocks=4, threads=32, options={"together": True})


def release_and_acquire(weakened):
    """The same barrier without fences. The broken kernel has `.relaxed` for one ordering."""
    case = across_blocks()
    first, last = case.body.index("membar.gl;"), case.body.index("PASSED:")
    barrier = """red.release.gpu.global.add.u32 [%counter], 1;
        SPIN: ld.acquire.gpu.global.b32 %r2, [%counter]; setp.lt.u32 %p1, %r2, 4; @%p1 bra SPIN;"""
    case.body, case.weakened = case.body[:first] + barrier + case.body[last:], weakened
    return case


def rounds_across_blocks():
    """Each of 3 blocks adds all 3 words to its own, 4 times. One barrier a round is too few."""

    def barrier(label):
        return (
            f"bar.sync 0; add.u32 %r3, %r3, 3; @!%p0 bra PAST{label}; membar.gl;"
            f" red.global.add.u32 [%counter], 1; {label}: ld.volatile.global.b32 %r2, [%counter];"
            f" setp.lt.u32 %p1, %r2, %r3; @%p1 bra {label}; membar.gl; PAST{label}: bar.sync 0;"
        )

    body = f"""mad.wide.u32 %a0, %b, 4, %out; mov.b32 %r3, 0; mov.b32 %r4, 0; mov.b32 %r5, %b;
        ROUND: @%p0 st.global.b32 [%a0], %r5;
        {barrier("WRITTEN")}
        ld.global.v2.b32 {{%r0, %r1}}, [%out]; add.u32 %r5, %r5, %r0; add.u32 %r5, %r5, %r1;
        ld.global.b32 %r0, [%out+8]; add.u32 %r5, %r5, %r0;
        {barrier("READ")} // repair
        add.u32 %r4, %r4, 1; setp.lt.u32 %p2, %r4, 4; @%p2 bra ROUND;"""
    return Case(body, "global-memory race", [63, 64, 65], blocks=3, options={"together": True})


THREADS = np.arange(64)
ILLEGAL, MISALIGNED = Result.ILLEGAL_ADDRESS, Result.MISALIGNED_ADDRESS
CASES = {
    "shared read after write": Case(
        f"st.shared.b32 [%cell], %t;\n bar.sync 0; // repair\n {read_partner(32)}",
        "shared-memory race",
        THREADS ^ 32,
    ),
    "shared race inside a warp": Case(
        f"st.shared.b32 [%cell], %t;\n bar.warp.sync -1; // repair\n {read_partner(1)}",
        "shared-memory race at offset 4, which thread 1 wrote",
        THREADS ^ 1,
    ),
    "a warp's barrier orders no other warp": Case(
        f"st.shared.b32 [%cell], %t; bar.warp.sync -1;\n bar.sync 0; // repair\n{read_partner(32)}",
        "shared-memory race",
        THREADS ^ 32,
    ),
    "write after a broadcast read": Case(
        """st.shared.b32 [%cell], 7; bar.sync 0; ld.shared.b32 %r0, [dynamic];
        bar.sync 0; // repair
        @%p0 st.shared.b32 [dynamic], 8; st.global.b32 [%mine], %r0;""",
        "shared-memory race .* read",
        [7] * 64,
    ),
    "writes of different values": Case(
        "mov.b32 %r0, %t;\n mov.b32 %r0, 5; // repair\n st.global.b32 [%out], %r0;",
        "global-memory race .* wrote",
        [5],
    ),
    "bytes of one word": Case(
        """cvt.u64.u32 %a0, %t; add.s64 %a0, %a0, %out; st.global.b8 [%a0], %t;
        bar.sync 0; // repair
        @%p0 ld.global.b32 %r0, [%out];""",
        "global-memory race",
        THREADS.astype(np.uint8).view(np.int32),
    ),
    "one word of a vector": Case(
        """@%p0 st.shared.v4.b32 [dynamic], {1, 2, 3, 4};
        bar.sync 0; // repair
        setp.eq.u32 %p1, %t, 3; @%p1 ld.shared.b32 %r0, [%cell]; @%p1 st.global.b32 [%out], %r0;""",
        "shared-memory race at offset 12",
        [4],
    ),
    "generic addresses": Case(
        f"cvta.shared.u64 %a1, %cell; st.b32 [%a1], %t;\n bar.sync 0; // repair\n{read_partner(5)}",
        "shared-memory race",
        THREADS ^ 5,
    ),
    "plain read of an atomic's word": Case(
        """red.global.add.u32 [%counter], 1;
        bar.sync 0; // repair
        ld.global.b32 %r0, [%counter]; st.global.b32 [%mine], %r0;""",
        "changed atomically",
        [64] * 64,
    ),
    "two blocks write one word": Case(
        "mad.wide.u32 %mine, %b, 4, %mine; // repair\n st.global.b32 [%mine], %b;",
        "global-memory race .* of block",
        range(7),
        blocks=7,
        threads=1,
    ),
    "unchanging load of what the launch wrote": Case(
        """st.global.b32 [%mine], 3; bar.sync 0;
        mov.b64 %mine, %counter; // repair
        ld.global.nc.b32 %r0, [%mine];""",
        r"\.nc load",
        [3] * 64,
    ),
    **{
        f"barrier across blocks with no {step}": across_blocks(step)
        for step in ("first barrier", "first fence", "wait", "second fence", "second barrier")
    },
    "one buffer for all rounds across blocks": rounds_across_blocks(),
    "write of what another block has read": Case(
        """ld.global.b32 %r0, [%out]; bar.sync 0; setp.eq.and.u32 %p1, %b, 0, %p0;
        add.s64 %out, %out, 4; // repair
        @%p1 st.global.b32 [%out], 6;""",
        r"global-memory race .* of block \d read",
        [0, 6],
        blocks=2,
    ),
    "past an allocation": Case(
        "sub.s64 %mine, %mine, 4; // repair\n st.global.b32 [%mine+772], 1;",
        "thread 63: .*out of bounds: offset 1024 of an allocation of 1024 bytes",
        [0] * 192 + [1] * 64,
        ILLEGAL,
    ),
    "before an allocation": Case(
        "add.s64 %mine, %mine, 4; // repair\n st.global.b32 [%mine+-4], 1;",
        "thread 0: .*out of bounds: offset -4",
        [1] * 64,
        ILLEGAL,
    ),
    "past dynamic shared memory": Case(
        "sub.s64 %cell, %cell, 4; // repair\n st.shared.b32 [%cell+4], 1;",
        "offset 256 of dynamic shared memory, which has 256",
        [],
        ILLEGAL,
    ),
    "from one shared array into the next": Case(
        """mov.b64 %a0, first; @%p0 st.shared.b32 [second], 1;
        sub.s64 %a0, %a0, 4; // repair
        @%p0 st.shared.b32 [%a0+16], 1;""",
        "offset 16 of first",
        [],
        ILLEGAL,
        declarations=".shared .align 4 .b8 first[16]; .shared .align 4 .b8 second[16];",
    ),
    "past a local array": Case(
        """.local .align 4 .b8 depot[8]; mov.b64 %a0, depot;
        sub.s64 %a0, %a0, 4; // repair
        st.local.b32 [%a0+8], %t; ld.local.b32 %r0, [depot+4]; st.global.b32 [%mine], %r0;""",
        "local access .* offset 8 of depot",
        THREADS,
        ILLEGAL,
    ),
    "past a parameter": Case(
        "mov.b64 %a0, out;\n sub.s64 %a0, %a0, 4; // repair\n ld.param.b32 %r0, [%a0+8];",
        "param access .* offset 8 of out",
        [],
        ILLEGAL,
    ),
    "a shared address used as a global one": Case(
        "mov.b64 %cell, %mine; // repair\n st.global.b32 [%cell], 2;",
        "in no allocation",
        [2] * 64,
        ILLEGAL,
    ),
    "misaligned vector": Case(
        "add.s64 %out, %out, 8; // repair\n @%p0 st.global.v4.b32 [%out+8], {1, 2, 3, 4};",
        "misaligned access of 16 bytes",
        [0, 0, 0, 0, 1, 2, 3, 4],
        MISALIGNED,
    ),
    "barrier that some threads skip": Case(
        """setp.ge.u32 %p1, %t, 40;
        @%p1 exit; // repair
        @%p1 bra END; bar.sync 0; st.global.b32 [%mine], 1; END:""",
        "unmatched barrier: thread 40",
        [1] * 40,
    ),
    "two different barriers": Case(
        """setp.ge.u32 %p1, %t, 32;
        setp.ge.u32 %p1, %b, 32; // repair
        @%p1 bra ELSE; bar.sync 0; bra END;
        ELSE: bar.sync 0; END: st.global.b32 [%mine], 1;""",
        "divergent barrier: thread 32",
        [1] * 64,
    ),
    "shuffle that some lanes skip": Case(
        """setp.ge.u32 %p1, %t, 16; mov.b32 %r1, -1; mov.b32 %r0, 0;
        mov.b32 %r1, 0xffff; // repair
        @%p1 bra END; shfl.sync.bfly.b32 %r0, %t, 1, 31, %r1;
        END: bar.sync 0; st.global.b32 [%mine], %r0;""",
        "missing lanes",
        THREADS[:16] ^ 1,
    ),
    "shuffle from a lane that has exited": Case(
        """setp.ge.u32 %p1, %t, 16; @%p1 exit; mov.b32 %r1, 16;
        mov.b32 %r1, 8; // repair
        shfl.sync.bfly.b32 %r0, %t, %r1, 31, -1; st.global.b32 [%mine], %r0;""",
        "missing lanes: lane 16",
        THREADS[:16] ^ 8,
    ),
    "waiting for a value that never comes": Case(
        """setp.eq.u32 %p1, %t, 31; @!%p0 bra OTHERS;
        SPIN: ld.acquire.gpu.global.b32 %r0, [%counter]; setp.eq.u32 %p2, %r0, 0; @%p2 bra SPIN;
        ld.global.b32 %r0, [%out+4]; st.global.b32 [%out], %r0;
        OTHERS: @%p1 st.global.b32 [%out+4], 9;
        @%p1 st.release.gpu.global.b32 [%counter], 1; // repair""",
        "deadlock",
        [9, 9],
        Result.LAUNCH_TIMEOUT,
    ),
    "arrival that releases nothing": release_and_acquire(".release"),
    "wait that acquires nothing": release_and_acquire(".acquire"),
    "trap": Case("exit; // repair\n trap;", "trap", []),
}


@pytest.mark.parametrize("name", CASES)
def test_a_broken_kernel_is_caught(device, name):
    case = CASES[name]
    with device.expect_fault(case.fault, case.result):
        case.run(device, repaired=False)


@pytest.mark.parametrize("name", CASES)
def test_the_repaired_kernel_runs(device, name):
    expected = np.zeros(WORDS, np.int32)
    expected[: len(CASES[name].expected)] = CASES[name].expected
    np.testing.assert_array_equal(CASES[name].run(device, repaired=True), expected)


@pytest.mark.skipif(not PTXAS, reason="ptxas is not installed")
def test_all_these_kernels_assemble(tmp_path):
    for index, case in enumerate(CASES.values()):
        source = tmp_path / f"{index}.ptx"
        source.write_text(case.text(repaired=True))
        subprocess.run([PTXAS, "-O0", "-arch=sm_80", source, "-o", tmp_path / "out"], check=True)


def test_a_fault_says_where_it_happened(device):
    case = Case("setp.eq.u32 %p1, %t, 37; setp.eq.and.u32 %p1, %b, 2, %p1;\n@%p1 trap;", "", [])
    case.blocks = 5
    line = case.text(False).splitlines().index("@%p1 trap;") + 1
    with device.expect_fault(f"^kernel k, PTX line {line}, block 2, thread 37: trap\n  @%p1 trap;"):
        case.run(device, repaired=False)


def test_blocks_wait_for_each_other_only_in_a_cooperative_launch(device):
    case = across_blocks()
    case.options = {}
    with device.expect_fault("deadlock.*cooperative", Result.LAUNCH_TIMEOUT):
        case.run(device, repaired=True)


def test_loads_from_global_memory_are_counted_by_address(device):
    body = """ld.global.b32 %r0, [%mine]; ld.global.v4.b32 {%r1, %r2, %r3, %r4}, [%out];
        ld.shared.b32 %r5, [%cell];"""
    Case(body, "", []).run(device, repaired=True)
    assert device.bytes_loaded == 64 * 4 + 2 * 16


def test_an_endless_loop_ends(device):
    device.configure(instruction_limit=10_000)
    with device.expect_fault("no end after 10000 instructions", Result.LAUNCH_TIMEOUT):
        Case("AGAIN: bra AGAIN;", "", []).run(device, repaired=False)


def test_freed_memory_stays_out_of_reach(device):
    function = device.function(device.load(kernel("st.global.b32 [%mine], 1;")), "k")
    address = np.uint64(device.query("cuMemAlloc_v2", 256, kind=ctypes.c_uint64))
    device.call("cuMemFree_v2", int(address))
    device.launch(function, 1, 64, address, device.empty(64))
    with device.expect_fault("use after free", Result.ILLEGAL_ADDRESS):
        device.call("cuCtxSynchronize")


def test_each_block_starts_with_shared_memory_full_of_nan(device):
    body = """ld.shared.b32 %r0, [%cell]; st.shared.b32 [%cell], 0;
        mad.wide.u32 %mine, %b, 256, %mine; st.global.b32 [%mine], %r0;"""
    assert np.isnan(Case(body, "", [], blocks=4).run(device, True).view(np.float32)).all()


def test_ordinary_blocks_do_not_run_in_order(device):
    body = "atom.global.add.u32 %r0, [%counter], 1; mad.wide.u32 %a0, %r0, 4, %out;"
    case = Case(body + "st.global.b32 [%a0], %b;", "", [], blocks=WORDS, threads=1)
    order = case.run(device, True).tolist()
    assert order != sorted(order) == list(range(WORDS))


@pytest.mark.parametrize(
    ("body", "declarations", "message"),
    [
        ("frobnicate.b32 %r0, %r1;", "", "line 12: unknown instruction frobnicate.b32"),
        ("add.wild.s32 %r0, %r1, 1;", "", "unknown modifier .wild in add.wild.s32"),
        ("ld.global.wild.b32 %r0, [%out];", "", "unknown modifier .wild"),
        (".wild 3;", "", "unknown directive .wild"),
        ("", ".extern .func (.param .b32 y) __nv_expf(.param .b32 x);", ".extern .func __nv_expf"),
        ("", ".func unused() { frobnicate; }", "unknown instruction frobnicate"),
        ("call again;", ".func again() { call again; }", "recursion of again"),
        ("add.s32 %r8, %r1, 1;", "", "unknown name '%r8'"),
        ("add.s32 %r0, %a0, 1;", "", "64 bits instead of 32"),
        ("add.s32 %r0, %r1;", "", "expected 3 operands"),
        ("fma.f32 %r0, %r1, %r1, %r1;", "", "unsupported types or modifiers"),
        ("add.rn.bf16 %h, %h, %h;", "", "sm_90 or later"),
        ("bra NOWHERE;", "", "unknown label NOWHERE"),
        ("{", "", "expected a name"),
    ],
)
def test_a_bad_module_is_rejected(device, body, declarations, message):
    with pytest.raises(DriverError, match=f"INVALID_PTX: PTX .*{re.escape(message)}"):
        device.load(kernel(body, declarations))
    assert message in device.fault
    device.recover()
