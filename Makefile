PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: demo test lowest lint format data docs notebooks benchmarks

demo: $(READY)
	$(BIN)/bayes-erg demo --out out/demo

test: $(READY)
	$(BIN)/pytest -n auto --dist worksteal

# A short run with every dependency at the lowest version that pyproject.toml allows.
lowest: $(READY)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct \
	  --editable '.[recordings]' 'pytest>=9' 'pybv>=0.8' 'hdf5storage>=0.2.2'
	.venv/lowest/bin/pytest --quiet tests/test_results.py tests/io/test_recordings.py \
	  tests/io/test_formats.py -k 'not published'

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python .ci/format_stan.py --check

format: $(READY)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
	$(BIN)/python .ci/format_stan.py

data: $(READY)
	$(BIN)/python data/make.py
	$(BIN)/python data/exports.py

docs: $(READY)
	$(BIN)/python docs/make_api.py

# The notebook of real pattern ERGs runs only if PERG_IOBA names their folder.
NOTEBOOKS := $(filter-out $(if $(PERG_IOBA),,%pattern.ipynb),$(wildcard notebooks/*.ipynb))

notebooks: $(READY)
	mkdir -p out/notebooks
	cp $(NOTEBOOKS) out/notebooks
	$(BIN)/jupyter execute --inplace $(addprefix out/,$(NOTEBOOKS))

benchmarks: $(READY)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[benchmarks]'
	$(BIN)/pip install --quiet --no-deps particles
	$(BIN)/python -m benchmarks

$(READY): pyproject.toml constraints.txt
	@for python in $(PYTHON) python3.12 python3.13 python3.14; do \
	  if $$python -c 'import sys; sys.exit(not (3, 12) <= sys.version_info < (3, 15))' 2>/dev/null; then \
	    exec $$python -m venv .venv; \
	  fi; \
	done; \
	echo "bayes-erg needs Python 3.12, 3.13 or 3.14. Name it: make PYTHON=/path/to/python" >&2; exit 1
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
