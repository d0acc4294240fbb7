# Every target installs what it lacks, into .venv where it can. `make` lists them.

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
WEB := frontend_api/web
export PATH := $(CURDIR)/$(BIN):$(PATH)

RUNTIME := $(VENV)/.runtime
DEVELOPMENT := $(VENV)/.development
MODULES := $(WEB)/node_modules/.package-lock.json
APP := $(WEB)/dist/index.html
APP_SOURCES := $(shell find $(WEB) \( -name node_modules -o -name dist \) -prune -o -type f -print)
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
AT_URL := $(if $(URL),--url '$(URL)')

.PHONY: help setup run cluster lint test test-slow load drill bench wheel node helm programs test-programs
.DELETE_ON_ERROR:
.NOTPARALLEL:

help:
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1|\2/p' Makefile | awk -F'|' '{printf "make %-10s %s\n", $$1, $$2}'

run: $(RUNTIME) $(APP) ## Run everything in one process, with the demo home (ARGS='--port 9000')
	@exec $(BIN)/smarthome up --demo $(ARGS)

cluster: $(RUNTIME) $(APP) ## Start the full deployment as native processes, with the demo home
	@$(BIN)/smarthome cluster up --demo $(ARGS)

setup: $(DEVELOPMENT) $(APP) helm programs test-programs ## Install everything and start nothing

lint: $(DEVELOPMENT) $(MODULES) node helm ## Check style, types, import rules and the Helm chart
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	! command -v helm >/dev/null || helm lint --strict --quiet --kube-version 1.34.0 ops/helm
	cd $(WEB) && npm run --silent check

test: lint setup ## Lint and test; URL=... aims the black-box suite at a running deployment
	$(BIN)/pytest -m "not slow" -n 2 --dist loadgroup $(AT_URL) $(ARGS)

test-slow: setup ## Run the tests that take minutes
	$(BIN)/pytest -m slow -n 2 --dist loadgroup $(ARGS)

load: $(DEVELOPMENT) ## 500 users on a throwaway cluster or on URL=...; PROFILE=published or large for more
	@$(if $(URL),,$(BIN)/python -m smarthome.cluster.throwaway) \
		$(BIN)/python -m loadtest.run $(AT_URL) \
		$(if $(PROFILE),--profile $(PROFILE)) $(ARGS)

drill: $(DEVELOPMENT) programs ## Kill each part under load and count what is lost
	$(BIN)/python -m loadtest.drill $(ARGS)

bench: $(DEVELOPMENT) programs ## Measure throughput, latency and capacity
	$(BIN)/python -m loadtest.bench $(ARGS)

wheel: node ## Build a wheel into dist/
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir dist .

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Python 3.11 or later is needed. Install it, or name it: make PYTHON=python3.13"; exit 1; }
	@$(PYTHON) -m venv $(VENV)

$(RUNTIME): requirements.txt pyproject.toml | $(BIN)/pip
	@echo "Installing Python packages into $(VENV)"
	@$(PIP) -r requirements.txt -e .
	@touch $@

$(DEVELOPMENT): requirements-dev.txt | $(RUNTIME)
	@echo "Installing development tools into $(VENV)"
	@$(PIP) -r requirements-dev.txt
	@touch $@

node: | $(RUNTIME)
	@npm --version >/dev/null 2>&1 && node -e 'const [major, minor] = process.versions.node.split(".").map(Number); process.exit(major * 100 + minor < 2019 ? 1 : 0)' || \
		$(BIN)/python -m smarthome.devtools node

helm: | $(RUNTIME)
	@command -v helm >/dev/null || $(BIN)/python -m smarthome.devtools helm

$(MODULES): $(WEB)/package-lock.json | node
	cd $(WEB) && npm ci --include=dev --no-audit --no-fund --loglevel=error

$(APP): $(APP_SOURCES) $(MODULES) | node
	cd $(WEB) && npm run --silent build

programs: | $(RUNTIME)
	@[ "$$(uname)" != Linux ] || $(BIN)/smarthome cluster install

test-programs: | $(RUNTIME)
	@[ "$$(uname)" != Linux ] || $(BIN)/python -m smarthome.devtools mosquitto chromium curl jq
