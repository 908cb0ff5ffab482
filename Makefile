# Each target installs what it needs: Poetry into .tools, and the locked packages into .venv.

PYTHON ?= python3
BIN := .venv/bin
POETRY := env -u CONDA_PREFIX VIRTUAL_ENV="$(CURDIR)/.venv" POETRY_KEYRING_ENABLED=false .tools/bin/poetry
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal
NEWEST_PYTHON ?= python3.13
NEWEST_EXTRAS ?= neural,planning,media,serve,mcp,langchain,llamaindex,ray,pictures,ocr,metrics,pyg
NEURAL := torch==2.13.0 'transformers>=5,<6' 'triton; sys_platform == "linux"'

# Packages are installed without bytecode. Unless it is kept, every process compiles them again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo ask-local test suite test-long test-newest test-models lint benchmark weights reader clean

demo: .venv/core
	$(BIN)/gfmrag index data/example --index .cache/example
	@$(BIN)/gfmrag ask --questions data/example_questions.json --index .cache/example
	$(BIN)/gfmrag eval data/example_questions.json --index .cache/example

# make ask-local QUESTION='Who signed the lease?' FILES=~/papers
# Both reach the shell as variables, just as they were typed. Each FILES has its own index.
QUESTION ?= How tall is the tallest lighthouse?
FILES ?= data/example
unexport QUESTION FILES
ask-local: export ASKED := $(value QUESTION)
ask-local: export INDEXED := $(value FILES)
ask-local: OWN_INDEX = .cache/local/$$(printf %s "$$INDEXED" | cksum | cut -d' ' -f1)
ask-local: .venv/core
	$(BIN)/gfmrag index "$$INDEXED" --index $(OWN_INDEX)
	$(BIN)/python scripts/ask_local.py --index $(OWN_INDEX) -- "$$ASKED"

test: .venv/dev
	@$(MAKE) --no-print-directory --jobs 2 lint suite

suite: .venv/dev
	$(PYTEST)

test-long: .venv/dev
	$(PYTEST) -m "long and not slow"

# The newest Python and packages that pyproject.toml allows, whatever the lock says.
test-newest:
	$(NEWEST_PYTHON) -m venv --clear --upgrade-deps .cache/newest
	.cache/newest/bin/pip install --quiet --no-compile --group dev --editable '.[$(NEWEST_EXTRAS)]'
	$(subst $(BIN),.cache/newest/bin,$(PYTEST))

test-models: .venv/models
	PATH="$$PATH:$(CURDIR)/.tools/llama/bin" $(BIN)/pytest -m slow

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

benchmark: .venv/dev
	$(BIN)/python -m benchmarks.recall

weights: .venv/dev
	$(BIN)/python scripts/train_compact.py

reader: .venv/dev
	$(BIN)/python scripts/train_reader.py

clean:
	rm -rf .venv .tools .cache dist

.tools/bin/poetry:
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet --no-compile 'poetry>=2.2,<3'

.venv/core: pyproject.toml poetry.lock | .tools/bin/poetry
	$(PYTHON) -m venv .venv
	$(POETRY) install --only main --no-interaction
	@touch $@

# PyTorch goes through pip, which honours a configured source of CPU builds. Poetry would take
# the CUDA build, several gigabytes, on every Linux machine. It is unpacked while Poetry installs.
.venv/torch:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --no-deps $(NEURAL)
	@touch $@

.venv/dev: pyproject.toml poetry.lock
	@$(MAKE) --no-print-directory --jobs 2 .tools/bin/poetry .venv/torch
	$(POETRY) install --extras "pictures ocr serve mcp langchain llamaindex ray" --no-interaction
	$(BIN)/pip install --quiet --no-compile $(NEURAL) av bert-score rouge-score 'trl>=1.20,<1.21' peft 'torch-geometric>=2.8'
	@touch .venv/core $@

.venv/models: .venv/dev
	$(BIN)/pip install --quiet 'sentence-transformers>=6' 'transformers[serving]' num2words gguf
	command -v llama-server || test -x .tools/llama/bin/llama-server || ! command -v micromamba || \
		micromamba create --yes --quiet --prefix "$(CURDIR)/.tools/llama" -c conda-forge 'llama.cpp=*=cpu*'
	@touch $@
