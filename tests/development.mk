# Targets for working on scalelab itself. A workspace from `scalelab new` does not have them.
.PHONY: test lint bench

test: ready ## Run the tests
	@$(BIN)/pytest -n 2 --dist loadfile

lint: ready ## Check style and types
	@$(BIN)/ruff check . && $(BIN)/ruff format --check . && $(BIN)/mypy

bench: ready ## Measure every published figure beside its baseline [ONLY=name]
	@$(BIN)/python tests/bench $(call text,ONLY)
