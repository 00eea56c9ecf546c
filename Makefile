PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PACKAGES := schemas models streams batch reports cli

export PIP_DISABLE_PIP_VERSION_CHECK = 1

.DEFAULT_GOAL := help
.PHONY: help demo faults test lint types imports format pins clean

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-10s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

demo: $(VENV)/installed ## Run Kafka, a worker and a simulated course on this machine
	@$(BIN)/mastery demo $(ARGS)

faults: $(VENV)/installed ## Run the long fault suite on Kafka (about twenty minutes)
	FAULTS=long $(BIN)/pytest -s --tb=short tests/test_faults.py

test: lint types imports ## Run the linter, the type checker, the import rules and the tests
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

types: $(VENV)/installed build/typing/mastery
	MYPYPATH=build/typing $(BIN)/mypy -p mastery

imports: $(VENV)/installed build/typing/mastery
	PYTHONPATH=build/typing $(BIN)/lint-imports --no-cache --no-logo

format: $(VENV)/installed ## Format the code and sort its imports
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

pins: $(VENV)/installed ## Write the environment's versions to constraints.txt
	$(BIN)/pip freeze --exclude-editable > constraints.txt

clean: ## Remove the environment and what was built
	rm -rf $(VENV) build dist *.egg-info

$(VENV)/installed: pyproject.toml constraints.txt
	@echo "Setting up $(VENV), which takes about a minute"
	@$(PYTHON) -m venv $(VENV)
	@$(BIN)/python -m pip install --quiet 'pip>=25.1'
	@PYTHONWARNINGS=ignore $(BIN)/pip install --quiet --constraint constraints.txt --group dev --editable '.[java,pybkt]'
	@touch $@

# mypy and import-linter cannot follow the package-dir mapping, so they read a folder of links.
build/typing/mastery:
	mkdir -p $@
	for package in $(PACKAGES); do ln -s ../../../$$package $@/$$package; done
