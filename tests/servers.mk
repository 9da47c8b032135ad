# The queue's tests on other servers: the newest Valkey and the newest Redis.

SERVERS ?= valkey redis
SERVER_TESTS ?= bindings/python/tests/delay_queue
MICROMAMBA ?= micromamba

.PHONY: test-servers
.PRECIOUS: target/server-%/installed

test-servers: $(addprefix test-server-,$(SERVERS))

test-server-%: library queue $(VENV)/installed target/server-%/installed
	target/server-$*/path/redis-server --version
	PATH="$(CURDIR)/target/server-$*/path:$$PATH" PYTHONPATH="$(CURDIR)/bindings/python" \
		$(VENV)/bin/pytest -rs $(SERVER_TESTS)

# `path` has only the two programs, under the names that the tests call.
target/server-%/installed:
	$(MICROMAMBA) create --yes --quiet --prefix $(CURDIR)/$(@D) --override-channels --channel conda-forge $*-server
	mkdir -p $(@D)/path
	ln -sf ../bin/$*-server $(@D)/path/redis-server
	ln -sf ../bin/$*-cli $(@D)/path/redis-cli
	touch $@
