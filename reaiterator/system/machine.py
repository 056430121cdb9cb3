"""How much CPU and memory this process may use, which in a container is not all there is."""

import math
import os
import platform
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")
_POWER_SUPPLIES = Path("/sys/class/power_supply")
_USEFUL_FEATURES = (
    "avx|avx2|avx512f|avx512_vnni|avx512_bf16|avx_vnni|amx_int8|f16c|fma|asimd|asimddp|i8mm|sve"
)


def usable_cores() -> int:
    """The threads worth starting. More than the cores, or than the quota, only wait for others."""
    quota = cpu_quota()
    return min(physical_cores(), max(1, math.floor(quota))) if quota else physical_cores()


def physical_cores() -> int:
    if not hasattr(os, "sched_getaffinity"):
        return max(1, (os.cpu_count() or 2) // 2)
    cpus = os.sched_getaffinity(0)
    siblings = (Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings") for cpu in cpus)
    try:
        return len({path.read_text() for path in siblings})
    except OSError:
        return len(cpus)


def cpu_quota() -> float | None:
    """In cores, if there is one."""
    quotas = []
    for folder in _cgroup_folders("cpu"):
        numbers = _read_numbers(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(numbers) == 2 and min(numbers) > 0:
            quotas.append(numbers[0] / numbers[1])
    return min(quotas, default=None)


def memory_bytes() -> int:
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for folder in _cgroup_folders("memory"):
        limits += _read_numbers(folder, "memory.max", "memory.limit_in_bytes")
    return min(limits)


def is_on_battery() -> bool:
    if platform.system() == "Darwin":
        with suppress(OSError):
            return (
                b"Battery Power"
                in subprocess.run(["pmset", "-g", "ps"], capture_output=True).stdout
            )
    for path in _POWER_SUPPLIES.glob("*/uevent"):
        with suppress(OSError):
            facts = path.read_text(errors="replace")
            # A mouse has a battery too.
            if "STATUS=Discharging" in facts and "SCOPE=Device" not in facts:
                return True
    return False


def describe_cpu() -> tuple[str, list[str]]:
    """Its name, and those of its features that make llama.cpp faster."""
    with suppress(OSError):
        facts = Path("/proc/cpuinfo").read_text().split("\n\n")[0]
        name = re.search(r"^model name\s*: (.*)", facts, re.MULTILINE)
        features = re.findall(rf"\b(?:{_USEFUL_FEATURES})\b", facts)
        return name[1] if name else platform.machine(), sorted(set(features))
    return platform.machine(), []


def _cgroup_folders(controller: str) -> Iterator[Path]:
    """Our own group and all above it, in either version's layout. Each may set a limit."""
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = Path(path.lstrip("/"))
                for each in (group, *group.parents):
                    yield _CGROUPS / controllers / each


def _read_numbers(folder: Path, *names: str) -> list[int]:
    """Nothing, if a file says "max"."""
    words = []
    for name in names:
        with suppress(OSError):
            words += (folder / name).read_text().split()
    return [] if "max" in words else [int(word) for word in words]
