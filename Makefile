# PYTHON only installs uv, which then finds or downloads the version in .python-version.
PYTHON ?= python3
PYTHON_VERSION := $(shell cat .python-version)
UV := .uv/bin/uv
INSTALL := $(UV) pip install -q --python .venv
BIN := .venv/bin
# Work stealing keeps a module's tests on one worker, so its fixtures are seldom built twice.
PYTEST_PARALLEL := $(BIN)/pytest -q -n auto --dist worksteal
AXE_VERSION := 4.14.2
# The tests start many processes, which should not each compile the product again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-browser test-stack test-extras test-wheel lint format lock

demo: .venv/product
	$(BIN)/python manage.py demo

# The tests already run on every core.
test test-browser test-stack: export OMP_NUM_THREADS = 1

test: .venv/tools
	$(PYTEST_PARALLEL)

test-browser: .venv/tools .venv/axe-core-$(AXE_VERSION)
	$(PYTEST_PARALLEL) -m browser

test-stack: .venv/tools
	$(BIN)/python -m tests.stack.servers $(PYTEST_PARALLEL)
	$(PYTEST_PARALLEL) -m stack

test-extras: .venv/tools
	$(INSTALL) -r pyproject.toml --all-extras -c requirements.txt
	$(BIN)/pytest -q -m extras

test-wheel: .venv/tools
	$(BIN)/pytest -q -m wheel

lint: export UPWELL_HOME = $(CURDIR)/build/home
lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run

format: .venv/tools
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# docs/benchmarks.md lists these targets. They read the data directory named by DATA.
bench-%: .venv/tools
	$(BIN)/python -m benchmarks.$* $(ARGS)

# Requirements files name no package index, unlike uv.lock. ARGS=--upgrade moves to the latest releases.
LOCK := $(UV) pip compile -q --universal --python-version $(PYTHON_VERSION) --no-header --no-annotate
lock: | $(UV)
	$(LOCK) $(ARGS) pyproject.toml -o requirements.txt
	$(LOCK) $(ARGS) --group dev -c requirements.txt -o requirements-dev.txt

$(UV):
	@$(PYTHON) -m venv .uv || { echo "Install Python 3 with its venv module (Debian: python3-venv), then run make again." >&2; exit 1; }
	.uv/bin/pip install -q uv -c requirements-dev.txt

.venv/pyvenv.cfg: .python-version | $(UV)
	@$(UV) venv -q --clear --seed .venv || { echo "Install Python $(PYTHON_VERSION) from python.org or your system's packages, then run make again." >&2; exit 1; }

.venv/product: .venv/pyvenv.cfg requirements.txt | $(UV)
	$(INSTALL) -r requirements.txt
	touch $@

.venv/tools: .venv/product requirements-dev.txt | $(UV)
	$(INSTALL) -r requirements-dev.txt
	touch $@

.venv/axe-core-$(AXE_VERSION): .venv/pyvenv.cfg
	npm install --silent --no-save --prefix .venv axe-core@$(AXE_VERSION)
	touch $@
