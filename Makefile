# `serve`, `test`, `lint` and `bench` need only Python 3.11+ and make. `.ci/run` installs what the checks need besides.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
CHECKS := check-contract check-clients check-container check-deploy check-install

.PHONY: serve test test-bounds lint lint-js bench browser load openapi pins compile $(CHECKS)
.NOTPARALLEL:

serve: compile
	$(BIN)/basisfit serve $(ARGS)

test: .venv/has-test compile
	$(BIN)/python -m pytest $(ARGS)

# Kernels do not check their indices, so a stray one would corrupt memory unseen. These are compiled to check them.
test-bounds: .venv/has-test
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=build/checked-kernels $(BIN)/python -m pytest \
	    tests/fits/test_random_requests.py tests/fits/test_large.py tests/fits/test_batch.py tests/tables $(ARGS)

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-js:
	cd checks/browser && npm ci && npm run lint

bench: .venv/has-bench compile
	$(BIN)/python -m benchmarks $(ARGS)

browser: .venv/has-checks compile
	$(BIN)/python -m pytest checks/browser $(ARGS)

$(CHECKS): check-%: .venv/has-checks compile
	$(BIN)/python -m pytest checks/test_$*.py $(ARGS)

load: .venv/has-checks compile
	$(BIN)/python -m checks.load $(ARGS)

openapi: .venv/has-service
	$(BIN)/basisfit openapi > openapi/openapi.json.new && mv openapi/openapi.json.new openapi/openapi.json

# Needs uv. Keeps the pins that still fit; ARGS=--upgrade renews them all.
pins:
	uv pip compile pyproject.toml --all-extras --group bench --group checks --group lint --group installer \
	    --universal --python-version 3.11 --fork-strategy fewest --no-header --no-annotate \
	    --quiet --output-file constraints.txt $(ARGS)

compile: .venv/has-service
	@echo "Loading the compiled kernels. The first time, compiling them takes about a minute."
	@$(BIN)/python -m basisfit.http.warm_up

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-service: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --upgrade pip
	$(INSTALL) --build-constraint constraints.txt --editable .
	touch $@

.venv/has-%: .venv/has-service
	$(INSTALL) --build-constraint constraints.txt --editable ".[dask]" --group $*
	touch $@
