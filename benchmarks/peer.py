"""Tokens a second beside ik_llama.cpp's llama-batched-bench, and as shares of the machine's limits.

Linux only. The peer samples nothing, and gets the better of flash attention on and off.
"""

import json
import os
import subprocess
import sys
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import median

import gguf

import harness
from harness import COMMAND, THREADS
from reaiterator.settings.schema import STARTER_MODEL
from reaiterator_backends.llama.kernels.loader import compiler_flags, usable_builds

PROMPT_TOKENS = 1000


@dataclass(frozen=True)
class Speeds:
    reading: float
    one: float
    four: float
    megabytes: float


def time_ours(folder: Path, model: Path, build: str, tokens: int) -> Speeds:
    command = [COMMAND, "compare", "story.txt", "--json", "--repeats", 1, "-m", model, "-t", tokens]
    command += ["--sweep", "n_gens=1,4", "--ignore-eos", "--no-redraw", "--cache-size", 0]
    command += ["--threads", THREADS, "--engine-option", f"kernels={build}"]
    printed = subprocess.check_output(
        list(map(str, command)), cwd=folder, env=harness.environment(folder)
    )
    one, four = json.loads(printed)
    reading = median(each["reading_tokens_per_second"] for each in (one, four))
    megabytes = four["peak_memory_bytes"] / 1e6
    return Speeds(reading, one["tokens_per_second"], four["tokens_per_second"], megabytes)


def time_peer(folder: Path, program: Path, model: Path, flash: str, tokens: int) -> Speeds:
    """It writes a log into the folder that it runs in."""
    command = [program.resolve(), "-m", model, "-pps", "-rtr", "-fa", flash]
    command += ["-t", THREADS, "-npl", "1,4"]
    command += ["-npp", PROMPT_TOKENS, "-ntg", tokens, "-c", PROMPT_TOKENS + 4 * tokens + 256]
    with subprocess.Popen(
        list(map(str, command)), cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        assert process.stdout
        printed = process.stdout.read().decode(errors="replace")
        usage = os.wait4(process.pid, 0)[2]
    rows = [line.replace("|", " ").split() for line in printed.splitlines() if line.startswith("|")]
    rows = [row for row in rows if row[0] == str(PROMPT_TOKENS)]
    if len(rows) != 2:
        sys.exit(f"{printed[-2000:]}\n{program} printed no table.")
    reading = median(float(row[5]) for row in rows)
    return Speeds(reading, float(rows[0][7]), float(rows[1][7]), usage.ru_maxrss * 1024 / 1e6)


def measure_limits(folder: Path, build: str) -> tuple[float, float]:
    """Bytes read, and 8-bit products, in a second."""
    source, program = Path(__file__).with_name("limits.cpp"), folder / "limits"
    subprocess.check_call(["c++", *compiler_flags(build), "-fopenmp", source, "-o", program])
    printed = subprocess.check_output(program, env={"OMP_NUM_THREADS": str(THREADS)})
    bandwidth, products = map(float, printed.split())
    return bandwidth, products


def fastest_possible(model: Path, bandwidth: float, products: float) -> tuple[float, float, float]:
    """If reading only multiplied the layers' weights, and a step only read all the weights."""
    tensors = gguf.GGUFReader(model).tensors
    in_layers = sum(each.n_elements for each in tensors if each.name.startswith("blk."))
    sizes = {each.name: each.n_bytes for each in tensors}
    unread = sizes["token_embd.weight"] if "output.weight" in sizes else 0
    steps = bandwidth / (sum(sizes.values()) - unread)
    return products / in_layers, steps, 4 * steps


def medians(runs: list[Speeds]) -> list[float]:
    return [median(column) for column in zip(*map(astuple, runs), strict=True)]


def main() -> None:
    options = harness.parser(__doc__)
    options.add_argument("peer", type=Path, help="llama-batched-bench, built for the same CPU")
    options.add_argument("--model", default=STARTER_MODEL)
    options.add_argument("--kernels", choices=usable_builds(), default=usable_builds()[0])
    options.add_argument("--flash", nargs="+", choices=("on", "off"), default=("on", "off"))
    options.add_argument("--tokens", type=int, default=64, metavar="N", help="in a candidate")
    asked = options.parse_args()
    model = harness.starter_gguf(asked.model)
    ours: list[Speeds] = []
    theirs: dict[str, list[Speeds]] = {flash: [] for flash in asked.flash}
    with harness.home() as folder:
        (folder / "story.txt").write_text(harness.passage(harness.prose(asked.text), PROMPT_TOKENS))
        bandwidth, products = measure_limits(folder, asked.kernels)
        for _ in range(asked.repeats):
            ours.append(time_ours(folder, model, asked.kernels, asked.tokens))
            for flash, runs in theirs.items():
                runs.append(time_peer(folder, asked.peer, model, flash, asked.tokens))
    print(ours, theirs, sep="\n", file=sys.stderr)  # Each run, for its spread.

    *own, own_memory = medians(ours)
    *columns, memories = zip(*map(medians, theirs.values()), strict=True)
    best, limits = list(map(max, columns)), fastest_possible(model, bandwidth, products)
    print(f"Memory gives {bandwidth / 1e9:.1f} GB/s, and 8 bits {products / 1e9:.0f} G products/s.")
    print("\n| Tokens a second | Reading | One candidate | Four | Peak MB |\n|---|---|---|---|---|")
    for name, row, memory in (("reaiterator", own, own_memory), ("peer", best, min(memories))):
        cells = (f"{x:.1f} ({x / limit:.0%})" for x, limit in zip(row, limits, strict=True))
        print(f"| {name} | {' | '.join(cells)} | {memory:,.0f} |")
    ratios = zip([*own, own_memory], [*best, min(memories)], strict=True)
    print(f"| Ratio | {' | '.join(f'{a / b:.2f}' for a, b in ratios)} |")


if __name__ == "__main__":
    main()
