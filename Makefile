SHELL := bash
.SHELLFLAGS := -o pipefail -c
PYTHON ?= python3
BIN := .venv/bin
ENGINES ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/reaiterator-test-engines

# make.py has the install, and what needs no make. Its --help explains these.
export GPU COMPILE

.PHONY: run install check test test-training test-modern lint test-wheel test-engines test-vulkan test-editors test-windows vscode bench docs

run:
	@$(PYTHON) make.py run $(ARGS)

install lint check test:
	@$(PYTHON) make.py $@

.PHONY: .venv/installed-dev
.venv/installed-dev:
	@$(PYTHON) make.py install-dev

test-training: .venv/installed-dev
	$(BIN)/pytest -q -m model tests/cli/test_train.py

# Downloads SmolLM3-3B, which is 6 GB, and keeps it as Q4_K_M in the ordinary cache.
test-modern: .venv/installed-dev
	$(BIN)/pytest -m modern $(ARGS)

test-wheel: .venv/installed-dev
	scripts/check-wheel.sh $(BIN)/python

test-engines: .venv/installed-dev
	PYTHON=$(PYTHON) scripts/build-engines.sh "$(ENGINES)"
	REAITERATOR_TEST_ENGINES="$(ENGINES)" $(BIN)/pytest -m engines -n 2 --dist worksteal $(ARGS)

# The conformance suite on a Vulkan build. With no GPU, Mesa's software device stands in.
test-vulkan: .venv/installed-dev
	test -x "$(ENGINES)/vulkan/bin/pip" || $(PYTHON) -m venv "$(ENGINES)/vulkan"
	GPU=vulkan COMPILE=1 "$(ENGINES)/vulkan/bin/python" scripts/install-engine.py
	grep -q '"built": "vulkan"' "$(ENGINES)/vulkan/engine.json"
	"$(ENGINES)/vulkan/bin/pip" install --quiet .
	GGML_VK_VISIBLE_DEVICES=$${GGML_VK_VISIBLE_DEVICES:-0} \
		REAITERATOR_PYTHON_LLAMA_CPP="$(ENGINES)/vulkan/bin/python" \
		$(BIN)/pytest -m gpu -k llama_cpp $(ARGS)

# The language server in Neovim, Helix, Emacs and VS Code. docs/editors.md says what it needs.
test-editors: .venv/installed-dev vscode
	test -d "$(ENGINES)/editors" || \
		micromamba create -y -p "$(ENGINES)/editors" -c conda-forge nvim helix code-server
	$(BIN)/pip install --quiet --group browser
	PATH="$(ENGINES)/editors/bin:$$PATH" $(BIN)/pytest -m heavy $(ARGS)

# Windows's Python, under Wine. docs/install.md says what it needs.
test-windows: .venv/installed-dev
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	PYTHON=$(BIN)/python scripts/build-windows.sh "$(ENGINES)/windows"
	WINEPREFIX="$(ENGINES)/windows/wine" WINEDEBUG=-all LC_ALL=C.UTF-8 PYTHONUTF8=1 \
		wine 'C:\venv\Scripts\python.exe' -m pytest -q -n 2 \
		-m 'not model and not heavy' $(ARGS) </dev/null 2>&1 | cat

vscode:
	mkdir -p dist
	cp LICENSE editors/vscode/
	cd editors/vscode && npm ci --ignore-scripts && \
		npx vsce package --allow-missing-repository --out ../../dist/reaiterator.vsix

bench: install
	$(BIN)/python benchmarks/rounds.py $(ARGS)

docs: .venv/installed-dev
	$(BIN)/python scripts/settings-reference.py > docs/settings.md
