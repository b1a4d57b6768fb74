"""The default thread limit, on a machine of 16 cores whose /proc and /sys are a folder of ours."""

import subprocess
from pathlib import Path

RUNTIME = Path(__file__).parents[3] / "runtime"


def mount(point, root="/", kind="cgroup2", options="rw", tags="shared:4 master:1 "):
    return f"30 23 0:26 {root} {point} rw,nosuid {tags}- {kind} none {options}\n"


def v1(point, options, root="/"):
    return mount(point, root, "cgroup", f"rw,{options}", tags="")


def v2_quota(folder, quota):
    return {f"{folder}/cpu.max": f"{quota} 100000\n"}


def v1_quota(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": f"{quota}\n", f"{folder}/cpu.cfs_period_us": "50000\n"}


OVERLAY = mount("/", kind="overlay", options="lowerdir=" + "/layer:" * 2000)
SERVICE = "0::/a/b/c\n", OVERLAY + mount("/cg")
HYBRID = (
    "4:cpuset:/other\n3:cpuacct,cpu:/a/b\n1:name=cpu:/other\n0::/a/b\n",
    mount("/cg/unified") + v1("/cg/cpuset", "cpuset") + v1("/cg/cpu", "cpuacct,cpu"),
)
DECOYS = v2_quota("cg/unified/a/b", 100000) | v1_quota("cg/cpuset/a/b", 50000)
# The process's groups, its mounts, the groups' files, and the limit.
CASES = {
    "no quota": (*SERVICE, v2_quota("cg/a/b/c", "max"), 16),
    "own": (*SERVICE, v2_quota("cg/a/b/c", 350000) | v2_quota("cg/a", 800000), 3),
    "parent": (*SERVICE, v2_quota("cg/a/b/c", 900000) | v2_quota("cg/a", 200000), 2),
    "sibling": (*SERVICE, v2_quota("cg/a/b/d", 100000) | v2_quota(".", 100000), 16),
    "part of a core": (*SERVICE, v2_quota("cg/a/b", 1000), 1),
    "past 32 bits": (*SERVICE, v2_quota("cg/a/b", 2**32 + 200000), 16),
    "namespace": ("0::/\n", mount("/cg"), v2_quota("cg", 400000), 4),
    "outside the namespace": ("0::/../x\n", mount("/cg"), v2_quota("cg", 400000), 16),
    "odd names": ("0::/p q/r:s", mount(r"/c\040g", r"/p\040q"), v2_quota("c g/r:s", 500000), 5),
    "hybrid": (*HYBRID, DECOYS | v1_quota("cg/cpu/a/b", -1) | v1_quota("cg/cpu/a", 300000), 6),
    "hybrid, with v2's controller": (
        "4:cpuacct:/a\n0::/b\n",
        v1("/cg/cpuacct", "cpuacct") + mount("/cg/unified"),
        v2_quota("cg/unified/b", 700000),
        7,
    ),
    "v1 container": (
        "2:cpu:/docker/abc\n",
        v1("/near", "cpu", root="/docker/ab") + v1("/cg", "cpu", root="/docker/abc"),
        v1_quota("near", 50000) | v1_quota("nearc", 50000) | v1_quota("cg", 100000),
        2,
    ),
    "a parent in another mount": (
        "0::/a/b\n",
        mount("/own", root="/a/b") + mount("/all"),
        v2_quota("own", 900000) | v2_quota("all/a", 300000),
        3,
    ),
    "a path too long": ("0::" + "/long" * 2000, mount("/cg"), v2_quota("cg", 400000), 4),
    "nothing mounted": ("0::/\n", "", {}, 16),
    "no cgroups": ("", mount("/cg"), {}, 16),
}


def test_the_limit_follows_the_own_group_and_its_parents(tmp_path, build_program):
    program = build_program(
        "usable_cores.cpp",
        RUNTIME / "platform" / "LinuxCores.cpp",
        "--driver-mode=g++",
        f"-I{RUNTIME}",
        "-Wl,--wrap=sched_getaffinity,--wrap=open",
    )
    found = {}
    for name, (groups, mounts, files, _) in CASES.items():
        root = tmp_path / name
        for path, text in {
            "proc/self/cgroup": groups,
            "proc/self/mountinfo": mounts,
            **files,
        }.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)
        found[name] = int(subprocess.check_output([program], cwd=root))
    assert found == {name: case[-1] for name, case in CASES.items()}
