# `make examples` builds and runs every example, and `make example-retry.c` just one.

BINDINGS_PYTHON = PYTHONPATH=bindings/python $(VENV)/bin/python
DYING_REDIS = $(VENV)/bin/python examples/with_dying_redis.py
EXAMPLE_FLAGS = $(WARNINGS) -Iinclude -pthread -L$(RELEASE) -Wl,-rpath,'$$ORIGIN/../release'

target/examples/%: examples/%.c library
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(EXAMPLE_FLAGS) $< -o $@ -ltimewheel $(EXAMPLE_LIBRARIES)

target/examples/%: examples/%.cpp library
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(CXXFLAGS) $(EXAMPLE_FLAGS) $< -o $@ -ltimewheel $(EXAMPLE_LIBRARIES)

# A need is a header or a program, then a colon and its Debian package if that has another name.
has_header = $(shell $(CXX) $(CXXFLAGS) -E -include $1 -x c++ /dev/null >/dev/null 2>&1 && echo yes)
has = $(if $(filter %.h %.hpp,$1),$(call has_header,$1),$(shell command -v $1))
package_if_missing = $(if $(call has,$(word 1,$1)),,$(lastword $1))
missing = $(sort $(foreach need,$1,$(call package_if_missing,$(subst :, ,$(need)))))
demand = $(if $1,$(error Missing $1. On Debian or Ubuntu: sudo apt-get install $1))

binary_of = $(addprefix target/examples/,$(basename $(filter %.c %.cpp,$1)))

define example_rules
.PHONY: example-$1 needs-of-$1
EXAMPLE_NEEDS += $3
examples: example-$1
needs-of-$1: ; @:$$(call demand,$$(call missing,$3))
$(call binary_of,$1): | needs-of-$1
example-$1: EXAMPLE_LIBRARIES = $4
example-$1: needs-of-$1 library $(call binary_of,$1) $(if $(findstring $(VENV),$2),$(VENV)/installed)
	$2 $(or $(call binary_of,$1),examples/$1)
endef
example = $(eval $(example_rules))

# Source, what runs it, needs, libraries.
$(call example,game_loop.c)
$(call example,retry.c)
$(call example,retry.py,$(BINDINGS_PYTHON))
$(call example,heartbeat.c)
$(call example,heartbeat.py,$(BINDINGS_PYTHON))
$(call example,rpc_timeouts.cpp)
$(call example,rpc_timeouts.py,$(BINDINGS_PYTHON))
$(call example,redis_lock.cpp,$(DYING_REDIS),redis-server hiredis/hiredis.h:libhiredis-dev,-lhiredis)
$(call example,redis_lock.py,$(DYING_REDIS) env $(BINDINGS_PYTHON),redis-server)
$(call example,unpaid_orders.py,$(BINDINGS_PYTHON))
$(call example,shop/a_day.py,$(BINDINGS_PYTHON),redis-server)
$(call example,monthly_billing.py,$(BINDINGS_PYTHON))
example-unpaid_orders.py example-monthly_billing.py example-shop/a_day.py: queue
$(call example,game_server.c)
$(call example,game_session.c)
$(call example,epoll_server.cpp)
$(call example,asio_coroutines.cpp,,asio.hpp:libasio-dev,-std=c++20)
$(call example,libuv_loop.c,,uv.h:libuv1-dev,-luv)
$(call example,coroutines.lua,LD_LIBRARY_PATH=$(RELEASE) luajit,luajit)

.PHONY: examples missing-packages

missing-packages:
	@echo $(call missing,$(EXAMPLE_NEEDS) $(OTHER_NEEDS))
