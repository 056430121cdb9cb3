"""For `doctor`: prints which build of the kernels suits, and what keeps it from being called."""

import json
import sys
from pathlib import Path

from reaiterator_backends.llama.kernels.loader import engage, usable_builds

if __name__ == "__main__":
    usable, asked = usable_builds(), sys.argv[2]
    build = asked if asked in usable else next(iter(usable), "")
    print(json.dumps([build, engage(build, Path(sys.argv[1])).obstacle if build else ""]))
