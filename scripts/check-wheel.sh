#!/bin/sh
# Builds the wheel, installs it in a fresh environment, and runs a round outside the checkout.
# llama.cpp is prebuilt, or the build that `make` kept, which spares a second compile.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$1" -m build --wheel --outdir "$work" . >/dev/null
"$1" -m venv "$work/venv"
"$work/venv/bin/python" scripts/install-engine.py
"$work/venv/bin/pip" install --quiet "$work"/*.whl
cd "$work"
export XDG_CONFIG_HOME="$work/config" XDG_CACHE_HOME="$work/cache"
export HF_HOME="${HF_HOME:-$HOME/.cache/huggingface}"
echo "Mara opened the" >story.txt
venv/bin/reaiterator generate story.txt -m HuggingFaceTB/SmolLM2-135M -t 8 --ignore-eos --seed 1
grep -q '^~~~v~~~ 4' story.txt
test ! -e cache/reaiterator/kernels/failure.log
test -f "$(venv/bin/reaiterator vim-runtime)/loop.vim"
echo "The wheel works."
