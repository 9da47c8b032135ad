# The files of a release, in dist/.

ARCHITECTURES ?= x86_64 aarch64
DIST_TOOLS := target/dist-tools

.PHONY: dist test-dist

dist: $(DIST_TOOLS)/installed
	PATH="$(CURDIR)/$(DIST_TOOLS)/bin:$$PATH" packaging/dist.sh $(ARCHITECTURES)

# pytest collects this file only when it is named, so test-install leaves it out.
test-dist: dist $(VENV)/installed
	ARCHITECTURES='$(ARCHITECTURES)' $(VENV)/bin/pytest tests/install/release_files.py

$(DIST_TOOLS)/installed: packaging/requirements.txt
	$(PYTHON) -m venv $(DIST_TOOLS)
	$(DIST_TOOLS)/bin/pip install --quiet --requirement $<
	touch $@
