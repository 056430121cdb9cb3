"""`eval` against one `Llama()` call per case, on short cases under one long instruction."""

import csv
import json
import subprocess
import time
from pathlib import Path
from statistics import median

from llama_cpp import Llama

from harness import COMMAND, THREADS, environment, home, parser, passage, prose, starter_gguf
from ways import SAMPLING

FRAME = "\n\nLine: {{line}}\nIts mood, in one word, is"


def ours(folder: Path, tokens: int) -> tuple[float, list[str]]:
    """Seconds without loading, and the prompts."""
    flags = ["--json", "--no-history", "--ignore-eos", "-t", tokens, "--threads", THREADS]
    command = [COMMAND, "eval", "prompt.txt", "--cache-size", "0", *map(str, flags)]
    found = json.loads(subprocess.check_output(command, cwd=folder, env=environment(folder)))
    return found["totals"][0]["seconds"], [each["prompt"] for each in found["results"]]


def one_by_one(prompts: list[str], tokens: int) -> float:
    """One `Llama` serves all the calls, and so it too reads the instruction only once."""
    llama = Llama(
        str(starter_gguf()), n_ctx=1024, n_threads=THREADS, n_threads_batch=THREADS, verbose=False
    )
    started = time.perf_counter()
    for prompt in prompts:
        llama(prompt, max_tokens=tokens, logit_bias={llama.token_eos(): -100}, **SAMPLING)
    return time.perf_counter() - started


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--cases", type=int, default=100)
    options.add_argument("--tokens", type=int, nargs="+", default=[4, 16], help="in an answer")
    arguments = options.parse_args()
    text = prose(arguments.text)
    words = text[len(text) // 2 :].split()
    with home() as folder:
        with (folder / "cases.csv").open("w", newline="") as file:
            lines = ([" ".join(words[n * 7 : n * 7 + 7])] for n in range(arguments.cases))
            csv.writer(file).writerows([["line"], *lines])
        (folder / "prompt.txt").write_text(f";;;@cases cases.csv\n{passage(text, 500)}{FRAME}\n")
        for tokens in arguments.tokens:
            pairs = []
            for _ in range(arguments.repeats):
                seconds, prompts = ours(folder, tokens)
                pairs.append((seconds, one_by_one(prompts, tokens)))
            own, theirs = (median(each) for each in zip(*pairs, strict=True))
            print(f"{tokens:>3} tokens: {own:.1f} s against {theirs:.1f} s, {theirs / own:.2f}x")


if __name__ == "__main__":
    main()
