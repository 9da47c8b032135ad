CARGO ?= cargo
PYTHON ?= python3
CFLAGS ?= -O2
CXXFLAGS ?= -O2
WARNINGS := -Wall -Wextra -Werror
RELEASE := target/release
DIST := target/dist
VENV := target/venv
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib

.PHONY: all library install uninstall demo test test-python test-install loom lint bench header clean

all: library $(DIST)/libtimewheel.a

library:
	$(CARGO) build --release

# A rule with real prerequisites, so that after `make`, `sudo make install` does not call cargo.
$(DIST)/libtimewheel.a: Cargo.toml Cargo.lock build.rs cbindgen.toml packaging/build.sh packaging/library.sh \
		$(shell find src -name '*.rs')
	CARGO='$(CARGO)' packaging/build.sh $(DIST)

INSTALLER = PREFIX="$(PREFIX)" LIBDIR="$(LIBDIR)" DESTDIR="$(DESTDIR)" packaging/install.sh

install: $(DIST)/libtimewheel.a
	$(INSTALLER) install $(DIST)

uninstall:
	$(INSTALLER) uninstall

include examples/examples.mk

demo: example-game_loop.c

test: loom test-python
	$(CARGO) test

test-python: library $(VENV)/installed
	PYTHONPATH="$(CURDIR)/bindings/python$${PYTHONPATH:+:$$PYTHONPATH}" $(VENV)/bin/pytest bindings/python/tests

# Also needs git, CMake and pkg-config.
test-install: $(VENV)/installed
	$(VENV)/bin/pytest tests/install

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
	MYPYPATH=bindings/python $(VENV)/bin/mypy --strict benches bindings/python/libtimewheel examples \
		packaging/hatch_build.py .ci/no_skips.py

# BENCH narrows the run, as in BENCH='wheel --sizes 1000000'. Only a full run of a suite rewrites the docs.
bench: library $(VENV)/installed
	$(VENV)/bin/python -m benches $(BENCH)

header:
	$(CARGO) check --message-format=json | sed -n 's|.*"out_dir":"\([^"]*/libtimewheel-[^"]*\)".*|\1/timewheel.h|p' \
		| xargs -I {} cp {} include/timewheel.h

clean:
	$(CARGO) clean
