# The Python tests on other interpreters. A `t` marks a free-threaded build.

PYTHONS ?= 3.9 3.14 3.14t
MICROMAMBA ?= micromamba

.PHONY: test-pythons
.PRECIOUS: target/python-%/installed

test-pythons: $(addprefix test-python-,$(PYTHONS))

test-python-%: library queue target/python-%/installed
	PYTHONPATH="$(CURDIR)/bindings/python" target/python-$*/bin/pytest -rs bindings/python/tests

# Without their versions, since no one release of each runs on all of these.
target/python-%/installed: requirements-dev.txt
	$(MICROMAMBA) create --yes --quiet --prefix $(CURDIR)/$(@D) --override-channels --channel conda-forge \
		pip $(if $(filter %t,$*),python-freethreading=$(*:t=),python=$*)
	$(@D)/bin/python -m pip install --quiet $$(sed 's/==.*//' $<)
	touch $@
