"""Installs llama.cpp into the Python that runs this, before reaiterator itself is installed."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from reaiterator.building.install import main

main()
