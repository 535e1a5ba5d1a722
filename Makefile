PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt
HAS_SIP := $(BIN)/python -c 'import importlib.util as u; raise SystemExit(not u.find_spec("baresip"))'
REALTIME_WORKERS ?= 5

.PHONY: run test test-untimed test-realtime lint bench install

# Options for `hookflash serve` go in ARGS: make run ARGS="--port 9000"
run: .venv/.run
	@$(BIN)/hookflash serve $$($(HAS_SIP) && echo --sip 127.0.0.1:5060) $(ARGS)

install: .venv/.dev

# Realtime tests mostly sleep, so they run on several workers, beside the other tests at low priority.
# With ARGS, this is a single run of pytest.
test: .venv/.dev
ifdef ARGS
	$(BIN)/python -m pytest $(ARGS)
else
	$(MAKE) --no-print-directory --jobs 2 --keep-going test-untimed test-realtime
endif

test-untimed: .venv/.dev
	nice -n 19 $(BIN)/python -m pytest --quiet -m 'not realtime'

test-realtime: .venv/.dev
	$(BIN)/python -m pytest -m realtime --numprocesses $(REALTIME_WORKERS) --dist loadgroup

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"hookflash needs Python 3.11 or newer. Name one: make PYTHON=python3.12 run")'
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[local]'
	@$(INSTALL) --only-binary baresip-python baresip-python || \
		echo "The SIP library could not be installed here, so phone calls are off."
	@touch $@

.venv/.dev: .venv/.run
	$(INSTALL) --editable '.[local,postgres,dev]'
	@touch $@
