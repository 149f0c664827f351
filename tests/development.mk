# Targets for working on scalelab itself. A workspace from `scalelab new` does not have them.
.PHONY: test lint bench browser

# These measure real jobs, which a busy machine can disturb, so one that fails gets a second try.
measuring := tests/profiling tests/watch

##@ Working on scalelab

test: ready browser ## Run the tests
	@$(BIN)/pytest -n 2 --dist loadfile --ignore tests/profiling --ignore tests/watch
	@$(BIN)/pytest -n 2 --dist loadfile $(measuring) || $(BIN)/pytest --last-failed $(measuring)

# The pages are tested in Chromium. Where this cannot install it, Selenium fetches one.
browser:
	@command -v chromedriver >/dev/null || ! command -v apt-get >/dev/null || [ "$$(id -u)" != 0 ] || { \
	  echo "Installing Chromium" && apt-get update -qq && DEBIAN_FRONTEND=noninteractive \
	  apt-get install -qq -y --no-install-recommends chromium chromium-driver >/dev/null; }

lint: ready ## Check style and types
	@$(BIN)/ruff check . && $(BIN)/ruff format --check . && $(BIN)/mypy

bench: ready browser ## Measure every published figure beside its baseline [ONLY=name]
	@$(BIN)/python tests/bench $(call text,ONLY)
