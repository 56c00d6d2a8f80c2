# The front door; CMake and CTest do the work. docs/install.md describes the targets and the settings.
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
override CMAKE_FLAGS += $(if $(CUDA),-DUSW_CUDA=$(CUDA))

COMPILE = cmake --build "$(BUILD)" --parallel $(JOBS)
MAKEFLAGS += --no-print-directory

.PHONY: all configure installable demo test bench install package clean
.NOTPARALLEL:

all: configure
	@$(COMPILE) --target unsweep

# CMake writes compile_commands.json last, and from then on notices changes by itself.
configure:
	@scripts/setup.sh build
	@if [ ! -f "$(BUILD)/compile_commands.json" ] || [ $(words $(CMAKE_FLAGS)) -gt 0 ]; then \
	    cmake -S . -B "$(BUILD)" $(CMAKE_FLAGS); fi

installable: configure
	@$(COMPILE) --target installable

demo: all
	@scripts/demo.sh "$(BUILD)/unsweep" "$(BUILD)/demo"

test:
	@scripts/setup.sh build test
	@cmake -S . -B "$(BUILD)" $(CMAKE_FLAGS)
	@$(COMPILE)
	@tests/run.sh "$(BUILD)" $(JOBS)

bench: all
	"$(BUILD)/unsweep" bench $(ARGS)

install: installable
	DESTDIR="$(DESTDIR)" cmake --install "$(BUILD)" --prefix "$(PREFIX)"

package:
	@scripts/setup.sh build package
	@$(MAKE) installable
	@$(COMPILE) --target package source_archive

clean:
	@if [ -f "$(BUILD)/CMakeCache.txt" ] && [ ! -f "$(BUILD)/CMakeLists.txt" ]; then rm -r "$(BUILD)"; fi
