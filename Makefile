CARGO ?= cargo
PYTHON ?= python3
CFLAGS ?= -O2
WARNINGS := -Wall -Wextra -Werror
RELEASE := target/release
VENV := target/venv

.PHONY: all library demo test loom lint bench header clean

all: library

library:
	$(CARGO) build --release

target/examples/%: examples/%.c library
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(WARNINGS) -Iinclude $< -o $@ -L$(RELEASE) -ltimewheel -Wl,-rpath,'$$ORIGIN/../release'

demo: target/examples/game_loop
	$<

test: loom
	$(CARGO) test

# A directory of its own, because a library built with loom works only inside a model.
LOOM := --features loom --test loom --target-dir target/loom

loom:
	$(CARGO) test $(LOOM)

$(VENV)/installed: requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement $<
	touch $@

lint: $(VENV)/installed
	$(CARGO) fmt --check
	$(CARGO) clippy --all-targets -- -D warnings
	$(CARGO) clippy --no-default-features -- -D warnings
	$(CARGO) clippy $(LOOM) -- -D warnings
	RUSTDOCFLAGS='-D warnings' $(CARGO) doc --no-deps
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy --strict benches

# BENCH narrows the run, as in BENCH='wheel --sizes 1000000'. Only a full run of a suite rewrites the docs.
bench: library
	$(PYTHON) -m benches $(BENCH)

header:
	$(CARGO) check --message-format=json | sed -n 's|.*"out_dir":"\([^"]*/libtimewheel-[^"]*\)".*|\1/timewheel.h|p' \
		| xargs -I {} cp {} include/timewheel.h

clean:
	$(CARGO) clean
