"""Times rounds in the real loop beside the original's way and llama-server, taking turns."""

import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from harness import NEW_TOKENS, THREADS, home, parser, passage, prose, timed
from ways import Job, Original, Product, Server, Way

SCENES = ("cold start", "first round", "after a pick", "after an edit", "restart")
MEMORY = "peak MB"
HEADLINE = "4x1500"
SHAPES = [f"{n}x{tokens}" for tokens in (200, 1500, 4000) for n in (1, 4, 8)]
Launcher = Callable[[Job], Way]


def scenes(launch: Launcher, job: Job, prompt: str) -> dict[str, float]:
    """One sitting of three rounds, and then a second launch on the same text."""
    ways: list[Way] = []
    texts: list[str] = []

    def start() -> None:
        ways.append(launch(job))

    def write(text: str) -> float:
        return timed(lambda: texts.append(ways[-1].round(text)))

    try:
        loading, first = timed(start), write(prompt)
        prompt += texts[-1]
        picked = write(prompt)
        prompt = f"{prompt[:-200]} really{prompt[-200:]}"
        edited = write(prompt)
        memory = ways[-1].peak_megabytes()
        ways.pop().quit()
        restart = timed(start) + write(prompt)
    finally:
        for way in ways:
            way.quit()
    seconds = (loading + first, first, picked, edited, restart)
    return {**dict(zip(SCENES, seconds, strict=True)), MEMORY: memory}


def launchers(server: Path | None, every: bool) -> dict[str, Launcher]:
    found: dict[str, Launcher] = {"reaiterator": Product, "sequential `Llama()` calls": Original}
    if server:
        serving = partial(Server, program=server)
        tuned = partial(serving, together=True, flags=("-fa", "off"))
        found["llama-server, one request, flash attention off"] = tuned
        if every:
            found["llama-server, one request, its defaults"] = partial(serving, together=True)
            found["llama-server, one at a time"] = partial(serving, together=False)
    return found


def report(results: dict[str, list[dict[str, float]]]) -> None:
    """Each peer's median, and in brackets how many times ours that is."""
    columns = (*SCENES, MEMORY)
    medians = {
        name: [median(run[column] for run in runs) for column in columns]
        for name, runs in results.items()
    }
    print("| Way | " + " | ".join(columns) + " |\n" + "|---" * (len(columns) + 1) + "|")
    for name, row in medians.items():
        cells = [
            f"{value:.1f}" + f" ({value / ours:.2f}×)" * (name != "reaiterator")
            for value, ours in zip(row[:-1], medians["reaiterator"], strict=False)
        ]
        print(f"| {name} | {' | '.join(cells)} | {row[-1]:.0f} |", flush=True)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--server", type=Path, help="a llama-server of our engine's version")
    options.add_argument("--shapes", nargs="+", default=SHAPES, metavar="NxTOKENS")
    options.add_argument("--model", default=Job.model)
    options.add_argument("--quick", action="store_true", help=f"{HEADLINE}, once, tuned peers")
    asked = options.parse_args()
    shapes, repeats = ([HEADLINE], 1) if asked.quick else (asked.shapes, asked.repeats)
    if not asked.server:
        print("No --server was given, so llama-server is left out.", file=sys.stderr)
    for shape in shapes:
        candidates, tokens = map(int, shape.split("x"))
        prompt = passage(prose(asked.text), tokens)
        ways = launchers(asked.server, every=shape == HEADLINE and not asked.quick)
        results = defaultdict(list)
        for _ in range(repeats):
            for name, launch in ways.items():
                with home() as folder:
                    results[name].append(
                        scenes(launch, Job(folder, candidates, tokens, asked.model), prompt)
                    )
                took = " ".join(f"{value:.1f}" for value in results[name][-1].values())
                print(f"{shape} {name}: {took}", file=sys.stderr)
        print(
            f"\n{candidates} × {NEW_TOKENS} tokens after {tokens:,}, on {THREADS} threads. "
            f"Seconds, median of {repeats}.\n"
        )
        report(results)


if __name__ == "__main__":
    main()
