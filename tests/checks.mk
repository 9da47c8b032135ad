# The checks that go beyond the ordinary tests. docs/contributing.md says what each needs.

FUZZ_SECONDS ?= 60
SOAK_SECONDS ?= 600

# They borrow the Python tests' helpers.
HELPERS := $(addprefix $(CURDIR)/bindings/python,/ /tests /tests/delay_queue)
WITH_HELPERS = PYTHONPATH="$(subst $() ,:,$(HELPERS))$${PYTHONPATH:+:$$PYTHONPATH}"
NEEDED_BY_PYTEST := library queue $(VENV)/installed

.PHONY: loom abi-check abi-baseline sanitize soak fuzz fuzz-calls fuzz-load mutants

# A directory of its own, because a library built with loom works only inside a model.
LOOM := --features loom --test loom --target-dir target/loom

loom:
	CARGO_PROFILE_TEST_OPT_LEVEL=0 $(CARGO) test $(LOOM)

abi-check: $(NEEDED_BY_PYTEST)
	$(WITH_HELPERS) $(VENV)/bin/pytest tests/abi

abi-baseline: $(NEEDED_BY_PYTEST)
	$(WITH_HELPERS) $(VENV)/bin/python tests/abi/surface.py

sanitize: $(NEEDED_BY_PYTEST)
	@:$(call demand,$(call missing,valgrind redis-server))
	$(WITH_HELPERS) $(VENV)/bin/pytest tests/sanitize

soak: $(NEEDED_BY_PYTEST)
	@:$(call demand,$(call missing,redis-server))
	SOAK_SECONDS=$(SOAK_SECONDS) $(WITH_HELPERS) $(VENV)/bin/pytest -s tests/soak

fuzz: fuzz-calls fuzz-load

fuzz-calls: FUZZ_OPTIONS = -max_len=2048 -len_control=0
fuzz-load: FUZZ_OPTIONS = -max_len=8192

# RUSTC_BOOTSTRAP lets a stable compiler add AddressSanitizer.
fuzz-calls fuzz-load: fuzz-%:
	mkdir -p target/fuzz/corpus/calls target/fuzz/corpus/load
	cp tests/fixtures/wheel-v*.bin target/fuzz/corpus/load
	RUSTC_BOOTSTRAP=1 $(CARGO) fuzz run $* --target-dir target/fuzz --codegen-units 16 --no-trace-compares \
		target/fuzz/corpus/$* -- -max_total_time=$(FUZZ_SECONDS) -timeout=30 $(FUZZ_OPTIONS)

# MUTANTS narrows the run, as in MUTANTS='--re Badges' or MUTANTS='--shard 0/50'.
mutants:
	$(CARGO) mutants --output target $(MUTANTS)
