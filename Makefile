PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PEERS := $(VENV)-peers
CLIENTS := $(VENV)-clients
LOWEST := $(VENV)-lowest
TESTS ?= -n 2 --dist worksteal
PACKAGES := core envs agents reports interop evaluation classroom testbed scripts
KNOWWHEN_BROWSER ?= $(shell command -v chromium || command -v chromium-browser || command -v google-chrome)
KNOWWHEN_FIREFOX ?= $(shell command -v firefox-esr || command -v firefox)
KNOWWHEN_WEBKIT ?= $(shell command -v WebKitWebDriver)
# WebKit has no headless mode. Where it is not installed, its tests are skipped.
DISPLAYED := $(if $(KNOWWHEN_WEBKIT),xvfb-run -a -s "-screen 0 1400x1000x24")
GECKO := $(abspath $(VENV)-gecko)
# Setting it turns the browser tests on, which only test-browser should do.
unexport KNOWWHEN_BROWSER

.PHONY: demo test test-lengthy test-browser test-lowest lint lint-lesson docs clients optima bench-words
.PHONY: bench bench-batches bench-waits bench-solving bench-textbook bench-scaling bench-learning bench-scorecards bench-grading bench-checking bench-diagnosis bench-demo

demo: $(VENV)/.demo
	$(BIN)/knowwhen compare

test: $(VENV)/.dev
	$(BIN)/pytest -m "not lengthy" $(TESTS)

test-lengthy: $(VENV)/.dev
	$(BIN)/pytest -m lengthy $(TESTS)

test-browser: $(VENV)/.browser $(GECKO)/.ready node_modules/.ready
	@test -n "$(KNOWWHEN_BROWSER)" || { echo "Install Chromium, or set KNOWWHEN_BROWSER to its path."; exit 1; }
	@test -n "$(KNOWWHEN_FIREFOX)" || { echo "Install Firefox, or set KNOWWHEN_FIREFOX to its path."; exit 1; }
	PATH="$$PATH:$(GECKO)/bin" KNOWWHEN_BROWSER="$(KNOWWHEN_BROWSER)" KNOWWHEN_FIREFOX="$(KNOWWHEN_FIREFOX)" \
		KNOWWHEN_WEBKIT="$(KNOWWHEN_WEBKIT)" $(DISPLAYED) $(BIN)/pytest tests/classroom/test_lesson_browser.py

test-lowest: $(LOWEST)/.ready
	$(LOWEST)/bin/pytest $(TESTS)

# mypy names a package after its folder, and a clone's folder may have any name.
lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	link=$$(mktemp -d) && trap 'rm -r "$$link"' EXIT && ln -s "$(CURDIR)" "$$link/knowwhen" && \
	cd "$$link" && "$(abspath $(BIN))/mypy" --config-file knowwhen/pyproject.toml \
		--cache-dir knowwhen/.mypy_cache \
		$(addprefix knowwhen/,__init__.py __main__.py _released.py $(PACKAGES))

lint-lesson: node_modules/.ready
	npm run --silent lint

# Afresh each time, as Sphinx cannot tell when a command's help or the registry has changed.
docs: $(VENV)/.docs
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning docs build/docs

clients: $(CLIENTS)/.ready
	$(CLIENTS)/bin/python .ci/check_clients.py

# Each of these rewrites its tables in docs/.
bench: bench-solving bench-batches $(PEERS)/.ready
	$(BIN)/python benchmarks/speed.py $(PEERS)/bin/python

bench-solving: $(VENV)/.planner
	$(BIN)/python benchmarks/solving.py

bench-batches bench-waits bench-textbook bench-scaling bench-learning bench-scorecards bench-grading bench-checking bench-diagnosis bench-demo: bench-%: $(VENV)/.demo
	$(BIN)/python benchmarks/$*.py

bench-words: $(CLIENTS)/.ready
	$(CLIENTS)/bin/python benchmarks/quiz_scores.py
	$(CLIENTS)/bin/python benchmarks/quiz_players.py

optima: $(VENV)/.demo
	$(BIN)/python benchmarks/optima.py

$(VENV)/.demo: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -c constraints.txt -e ".[sb3]"
	touch $@

$(VENV)/.dev: $(VENV)/.demo
	$(BIN)/pip install -q -c constraints.txt -e ".[sb3,ray,dev]"
	touch $@

$(VENV)/.docs: $(VENV)/.demo
	$(BIN)/pip install -q -c constraints.txt -e ".[sb3,docs]"
	touch $@

$(VENV)/.browser: $(VENV)/.dev
	$(BIN)/pip install -q selenium==4.51.0
	touch $@

# Debian has no driver for Firefox. Without micromamba, Selenium downloads one when it needs it.
$(GECKO)/.ready:
	if command -v micromamba >/dev/null && ! command -v geckodriver >/dev/null; then \
		micromamba create -q -y -p $(GECKO) -c conda-forge geckodriver; fi
	mkdir -p $(GECKO) && touch $@

node_modules/.ready: package.json package-lock.json
	npm ci --no-audit --no-fund
	touch $@

# Apart from ours, as gymnax holds Gymnasium back.
$(PEERS)/.ready:
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install -q gymnax==1.1.0 envpool==1.2.5
	touch $@

$(VENV)/.planner: $(VENV)/.demo
	$(BIN)/pip install -q -c constraints.txt quantecon==0.11.4
	touch $@

# Tianshou holds pandas back.
$(CLIENTS)/.ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(CLIENTS)
	grep -v '^pandas' constraints.txt >$(CLIENTS)/constraints.txt
	$(CLIENTS)/bin/pip install -q -c $(CLIENTS)/constraints.txt -e ".[sb3,openai]" \
		torchrl==0.15.0 tianshou==2.1.0 \
		trl==1.20.0 inspect-ai==0.3.298 transformers==5.27.1
	touch $@

$(LOWEST)/.ready: pyproject.toml
	$(PYTHON) -m venv $(LOWEST)
	$(LOWEST)/bin/python .ci/lowest.py >$(LOWEST)/lowest.txt
	$(LOWEST)/bin/pip install -q -c $(LOWEST)/lowest.txt -e ".[sb3,ray,dev]"
	touch $@
