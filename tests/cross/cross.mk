# The checks for other systems. Each script names what it lacks.

CROSS_SYSTEMS ?= arm windows macos

.PHONY: test-cross test-cross-quick

test-cross: CROSS_EXTENT = full
test-cross-quick: CROSS_EXTENT = quick
test-cross test-cross-quick:
	set -e; for system in $(CROSS_SYSTEMS); do tests/cross/$$system.sh $(CROSS_EXTENT); done
