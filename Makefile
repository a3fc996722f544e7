# Every target builds the virtual environment that it needs, from nothing but Python 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
NOTEBOOKS ?= notebooks/*.ipynb
NBVAL := --nbval --nbval-current-env --nbval-sanitize-with notebooks/sanitize.cfg

.PHONY: verify lab test test-full docs bench notebooks errata

verify: $(VENV)/with-base
	$(BIN)/sgen verify

# Served from here, not from notebooks/, so that the course's links into docs/ open.
lab: $(VENV)/with-lab
	$(BIN)/jupyter lab $(if $(filter 0,$(shell id -u)),--allow-root) \
		--LabApp.default_url=/lab/tree/notebooks/00_index.ipynb

# Two test processes share the cores, so neither gains from more BLAS threads.
test test-full: export OPENBLAS_NUM_THREADS = 1

test: $(VENV)/with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 2 --dist loadscope $(NBVAL) tests sgen_theory notebooks

# Needs git, pdflatex, and Chromium on PATH or its path in CHROMIUM.
test-full: $(VENV)/with-test-full docs
	$(BIN)/pytest -q tests/full

# From nothing each time, so that no warning, such as of a broken link, is hidden by a cache.
docs: $(VENV)/with-docs
	rm -rf build/site build/jupyter_execute
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs/site . build/site
	@echo "Open build/site/index.html"

bench: $(VENV)/with-bench
	$(BIN)/python -m benchmarks $(TOPICS)

notebooks: $(VENV)/with-lab
	$(BIN)/jupyter nbconvert --execute --inplace --ExecutePreprocessor.record_timing=False \
		--ExecutePreprocessor.store_widget_state=False $(NOTEBOOKS)

errata: $(VENV)/with-base
	$(BIN)/sgen verify --errata docs/errata.md

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".$(if $(filter base,$*),,[$*])"
	@touch $@
