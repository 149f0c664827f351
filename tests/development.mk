# Targets for working on scalelab itself. A workspace from `scalelab new` does not have them.
.PHONY: test lint bench browser

##@ Working on scalelab

# Many tests mostly wait, so three of them fill two cores.
test: ready browser ## Run the tests [RECORD=1 makes the profiler's saved recordings anew]
	@$(call switch,rm -f tests/profiling/saved/*.json.gz,RECORD)
	@$(BIN)/pytest -n 3 --dist loadfile

# The pages are tested in Chromium. Where this cannot install it, Selenium fetches one.
browser:
	@command -v chromedriver >/dev/null || ! command -v apt-get >/dev/null || [ "$$(id -u)" != 0 ] || { \
	  echo "Installing Chromium" && apt-get update -qq && DEBIAN_FRONTEND=noninteractive \
	  apt-get install -qq -y --no-install-recommends chromium chromium-driver >/dev/null; }

lint: ready ## Check style and types
	@$(BIN)/ruff check . && $(BIN)/ruff format --check . && $(BIN)/mypy

bench: ready browser ## Measure every published figure beside its baseline [ONLY=name]
	@$(BIN)/python tests/bench $(call text,ONLY)
