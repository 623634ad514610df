VERSION := $(shell cat .python-version)
PYTHON := python$(VERSION)
BIN := .venv/bin

.PHONY: demo test test-system lint install

demo: .venv/installed
	$(BIN)/python examples/demo_data.py demo
	$(BIN)/saljob run demo/images --method w2ms --method dsp --method net --masks demo/masks --out demo/saliency.zarr --report demo/report
	@echo "Open demo/report/index.html"

install: .venv/installed

# Many tests wait for other processes, so three at a time suit two cores. Those processes start sooner from bytecode.
test: .venv/installed-dev
	$(BIN)/python -m compileall -q jobs saliency_lib
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

# As root, with Debian's slurm-wlm, munge, iproute2 and texlive-latex-base.
test-system: .venv/installed-dev
	$(BIN)/pytest --override-ini addopts=--import-mode=importlib tests/system

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# An environment of another Python lacks this file, and is replaced.
$(BIN)/$(PYTHON):
	@$(PYTHON) -c "" 2>/dev/null || { echo "saljob needs $(PYTHON) on PATH: get it with 'uv python install $(VERSION)', or from python.org." >&2; exit 1; }
	$(PYTHON) -m venv --clear .venv

.venv/installed: pyproject.toml | $(BIN)/$(PYTHON)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/$(PYTHON)
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/installed
