"""How soon the language server answers, on a long manuscript, while a round runs."""

import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median, quantiles

from lsprotocol.types import MessageType

from harness import environment, home, parser, prose, timed

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.lsp import Editor

SIZE = 700_000


def main() -> None:
    text = prose(parser(__doc__).parse_args().text)
    text = (text * (1 + SIZE // len(text)))[:SIZE].rsplit(" ", 1)[0]
    waits = defaultdict(list)
    with home() as folder:
        editor = Editor(folder, ["--ignore-eos", "-x", 1500], env=environment(folder))
        editor.open(f";;;@set overflow=trim\n;;;# Typed\n{text} THE END\n")
        top = {"line": 0, "character": 9}
        here = editor.place("THE END|")
        questions = {
            "codeAction": {"range": here, "context": {"diagnostics": []}},
            "codeLens": {},
            "hover": {"position": top},
            "completion": {"position": top},
            "semanticTokens/full": {},
        }
        editor.start("Continue here", "THE END|")
        while not editor.edits:
            for message in editor.heard("window/showMessage"):
                if message["type"] == MessageType.Error:
                    sys.exit(message["message"])
            for method, params in questions.items():
                editor.type("# Typed|", "a")  # So that no answer comes from a cache.
                waits[method].append(timed(lambda m=method, p=params: editor.about(m, **p)))
                time.sleep(0.05)
            stops_to_think = len(waits["hover"]) % 20 == 0
            time.sleep(4 if stops_to_think else 0.4)
        editor.quit()
    print(f"{'ms':<20} {'median':>7} {'95%':>7} {'worst':>7} {'answers':>8}")
    for method, seconds in waits.items():
        figures = (median(seconds), quantiles(seconds, n=20, method="inclusive")[-1], max(seconds))
        print(f"{method:<20}", *(f"{1000 * each:>7.1f}" for each in figures), f"{len(seconds):>8}")


if __name__ == "__main__":
    main()
