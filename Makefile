# `make` builds build/profsh. It never installs anything. docs/development.md lists the targets.
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

# Debian and Alpine call Lua lua5.4, Arch lua54 or lua, Fedora lua, and the BSDs lua-5.4.
LUA_PACKAGE := $(firstword $(foreach name,lua5.4 lua-5.4 lua54 lua,\
	$(shell $(PKG_CONFIG) --exists '$(name) >= 5.4' '$(name) < 5.5' 2>/dev/null && echo $(name))) lua5.4)

# Each library by its pkg-config name, with the Debian package that has it.
NEEDS := $(LUA_PACKAGE):liblua5.4-dev libelf:libelf-dev libdw:libdw-dev zlib:zlib1g-dev \
	libzstd:libzstd-dev libpcre2-8:libpcre2-dev libedit:libedit-dev jansson:libjansson-dev \
	ncursesw:libncurses-dev libmd:libmd-dev libisal:libisal-dev
PACKAGES := $(foreach need,$(NEEDS),$(firstword $(subst :, ,$(need))))
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
SOURCE_FLAGS := -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Iinclude -I$(BUILD)/generated \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I $(PACKAGES) 2>/dev/null))
COMPILE = $(CC) $(SOURCE_FLAGS) $(WARNINGS) -pthread -fPIC -fvisibility=hidden -ftree-vectorize \
	$(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed
LIBRARIES := $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null) -liberty -lm -pthread

find = $(sort $(shell find $(1) -name '$(2)' -type f -not -path '*/node_modules/*' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/%.o,$(call find,$(addprefix src/,$(1)),*.c))
CORE_OBJECTS := $(call objects,base model symbols hprof heap readers load query writers)
BIND_OBJECTS := $(call objects,bind)
SHELL_OBJECTS := $(call objects,shell)
LIBRARY_OBJECTS := $(CORE_OBJECTS) $(BIND_OBJECTS) $(BUILD)/src/shell/library.o \
	$(BUILD)/src/shell/embedded.o
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(call find,tests/unit,*_test.c))
EMBEDDED := $(call find,lua scripts,[!.]*[!~])

.DELETE_ON_ERROR:
.PHONY: all test sanitize sanitize-threads fuzz bench clean FORCE
all: $(BUILD)/profsh

$(BUILD)/profsh: $(CORE_OBJECTS) $(BIND_OBJECTS) $(SHELL_OBJECTS)
	$(LINK) -o $@ $^ $(LIBRARIES)

# Everything is rebuilt when the compiler or its flags change: the file is rewritten only then.
$(BUILD)/flags: export FLAGS_IN_USE = $(COMPILE) $(LINK) $(LIBRARIES)
$(BUILD)/flags: FORCE
	@mkdir -p $(@D) && printf '%s\n' "$$FLAGS_IN_USE" >$@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

$(BUILD)/%.o: %.c $(BUILD)/flags | $(BUILD)/libraries-found
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

$(BUILD)/libraries-found:
	@missing=; command -v $(PKG_CONFIG) >/dev/null || missing=' pkg-config'; \
	for need in $(NEEDS); do \
	    $(PKG_CONFIG) --exists $${need%:*} 2>/dev/null || missing="$$missing $${need#*:}"; \
	done; \
	$(CC) $(CPPFLAGS) -E -include libiberty/demangle.h - </dev/null >/dev/null 2>&1 || \
	    missing="$$missing libiberty-dev"; \
	if [ -n "$$missing" ]; then \
	    echo "Libraries are missing. On Debian: sudo apt-get install$$missing" >&2; exit 1; \
	fi
	@mkdir -p $(@D) && touch $@

# Everything under lua/ and scripts/ goes into the binary, and the library's modules also compiled.
# The list is rewritten only on a change.
COMPILED := $(addprefix compiled/,$(filter-out lua/profsh/types/%,$(filter lua/%.lua,$(EMBEDDED))))
$(BUILD)/precompile: $(BUILD)/packaging/precompile.o
	$(LINK) -o $@ $^ $(LIBRARIES)
$(BUILD)/compiled/%.lua: %.lua $(BUILD)/precompile
	@mkdir -p $(@D) && $(BUILD)/precompile $< $@
$(BUILD)/src/shell/embedded.o: $(BUILD)/generated/embedded.inc $(EMBEDDED) \
	$(addprefix $(BUILD)/,$(COMPILED))
$(BUILD)/generated/embedded.inc: FORCE
	@mkdir -p $(@D)
	@{ printf 'EMBED("$(BUILD)/", "%s")\n' $(COMPILED); printf 'EMBED("", "%s")\n' $(EMBEDDED); } >$@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

# ---- Installing ----

PREFIX ?= /usr/local
LUA_CMOD_DIR ?= $(PREFIX)/lib/lua/5.4
SHARE = $(DESTDIR)$(PREFIX)/share
VERSION = $(shell sed -n 's/^  version = "\(.*\)",/\1/p' lua/profsh/init.lua)
# Each is a source and its place under share/.
SHARED_FILES = $(BUILD)/profsh.1:man/man1/profsh.1 \
	packaging/completion/profsh.bash:bash-completion/completions/profsh \
	packaging/completion/_profsh:zsh/site-functions/_profsh \
	packaging/completion/profsh.fish:fish/vendor_completions.d/profsh.fish \
	$(foreach file,README.md CHANGELOG.md $(call find,docs,*),$(file):doc/profsh/$(file)) \
	$(foreach file,$(wildcard lua/profsh/types/*.lua) lua/profsh/format.lua lua/profsh/escape.lua,\
	    $(file):profsh/types/$(notdir $(file)))

.PHONY: module install install-module uninstall dist deb docs version
module: $(BUILD)/profsh.so

# The interpreter that loads the module supplies Lua itself.
$(BUILD)/profsh.so: $(LIBRARY_OBJECTS)
	$(LINK) -shared -Wl,--exclude-libs,ALL -o $@ $^ $(filter-out -llua%,$(LIBRARIES))

$(BUILD)/profsh.1: packaging/manual.lua $(BUILD)/profsh
	$(BUILD)/profsh $< -o $@

docs: $(BUILD)/profsh
	$< packaging/reference.lua -o docs/api.md

install: $(BUILD)/profsh $(BUILD)/profsh.1 install-module
	install -D $< "$(DESTDIR)$(PREFIX)/bin/profsh"
	@for pair in $(SHARED_FILES); do install -D -m 644 $${pair%:*} "$(SHARE)/$${pair#*:}" || exit; done

install-module: $(BUILD)/profsh.so
	install -D -m 644 $< "$(DESTDIR)$(LUA_CMOD_DIR)/profsh.so"

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/profsh" "$(DESTDIR)$(LUA_CMOD_DIR)/profsh.so"
	@for pair in $(SHARED_FILES); do rm -f "$(SHARE)/$${pair#*:}"; done
	rm -rf "$(SHARE)/doc/profsh" "$(SHARE)/profsh"

version:
	@echo $(VERSION)

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=profsh-$(VERSION)/ -o $(BUILD)/profsh-$(VERSION).tar.gz HEAD

deb:
	rm -rf $(BUILD)/deb
	$(MAKE) install PREFIX=/usr DESTDIR=$(abspath $(BUILD))/deb
	packaging/make-deb $(BUILD)/deb $(VERSION) $(BUILD)

# ---- Tests. `make test ONLY="base_test top_spec"` runs just those files. ----

$(UNIT_TESTS): %: %.o $(CORE_OBJECTS)
	$(LINK) $(WRAPPED:%=-Wl,--wrap=%) -o $@ $^ $(LIBRARIES)
$(BUILD)/tests/unit/allocation_test: $(LIBRARY_OBJECTS)
$(BUILD)/tests/unit/allocation_test: private WRAPPED := malloc calloc realloc vasprintf

test: all $(if $(ONLY),$(filter $(addprefix %/,$(ONLY)),$(UNIT_TESTS)),$(UNIT_TESTS))
	@tests/run $(BUILD) $(ONLY)

# The npm packages that some specs need: they skip without them.
.PHONY: consumers
consumers: tests/consumers/node_modules
tests/%/node_modules: tests/%/package.json
	npm install --prefix $(@D) --no-package-lock --ignore-scripts --no-audit --no-fund --silent
	@touch $@

SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZER_OPTIONS := ASAN_OPTIONS=exitcode=99:allocator_may_return_null=1 \
	UBSAN_OPTIONS=print_stacktrace=1:exitcode=99 \
	LSAN_OPTIONS=suppressions=$(CURDIR)/tests/leaks.supp:print_suppressions=0
sanitize:
	@$(SANITIZER_OPTIONS) \
	    $(MAKE) --no-print-directory BUILD=$(BUILD)/sanitize CFLAGS='-O1 -g $(SANITIZERS)' test

# The tests that set a number of workers. ThreadSanitizer needs addresses that are not randomised.
THREADED_TESTS = $(basename $(notdir $(shell grep -lE 'jobs = (jobs|[2-9])|"--jobs"' tests/spec/*_spec.lua)))
sanitize-threads:
	@TSAN_OPTIONS=halt_on_error=1:exitcode=99 setarch -R $(MAKE) --no-print-directory \
	    BUILD=$(BUILD)/threads CFLAGS='-O1 -g -fsanitize=thread' ONLY="$(THREADED_TESTS)" test

# libFuzzer comes with clang. `make fuzz ONLY=perf FUZZ_SECONDS=60 FUZZ_SEEDS=my/traces`.
FUZZ_SECONDS ?= 300
FUZZ_CC ?= clang-14
# Tracing comparisons costs a third of the runs, and the seeds have the magic numbers already.
FUZZ_FLAGS := -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp
$(BUILD)/fuzzer: $(BUILD)/tests/fuzz/fuzzer.o $(LIBRARY_OBJECTS)
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBRARIES)
fuzz: all
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/fuzz CC=$(FUZZ_CC) \
	    CFLAGS='-O1 -g $(SANITIZERS) $(FUZZ_FLAGS)' $(BUILD)/fuzz/fuzzer
	@rm -rf $(BUILD)/fuzz/seeds
	@$(BUILD)/profsh tests/fuzz/seeds.lua $(BUILD)/fuzz/seeds tests/data $(FUZZ_SEEDS)
	@$(SANITIZER_OPTIONS) tests/fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS) $(ONLY)

BENCH_FOLDER ?= $(BUILD)/bench
bench: all
	@$(BUILD)/profsh --format markdown tests/bench/run.lua $(BUILD)/profsh \
	    $(abspath $(BENCH_FOLDER)) $(ONLY)

# ---- Lint. `make lint-c lint-lua FILES="a.c b.lua"` checks just those files. ----

# Sources in tests/data are inputs: recordings refer to their lines.
FILES ?= $(filter-out tests/data/%,$(call find,include src tests packaging,*.[ch]) \
	$(call find,lua scripts tests packaging examples,*.lua) $(call find,lua tests/consumers tests/lint,*.*[js]s))
C_FILES = $(filter %.c %.h,$(FILES))
LUA_FILES = $(filter %.lua,$(FILES))
JS_FILES = $(filter %.js %.cjs,$(FILES))
WEB_FILES = $(strip $(JS_FILES) $(filter %.css,$(FILES)))

.PHONY: lint lint-c lint-lua lint-web lint-types format
lint: lint-c lint-lua lint-web lint-types

lint-c: $(BUILD)/generated/embedded.inc
	@$(if $(C_FILES),clang-format --dry-run -Werror $(C_FILES))
	@echo $(filter %.c,$(FILES)) | xargs -r -n 8 -P "$$(nproc)" sh -c \
	    '$(CC) $(SOURCE_FLAGS) $(WARNINGS) -Werror -fsyntax-only "$$@" && \
	    clang-tidy --quiet "$$@" -- $(SOURCE_FLAGS) $(WARNINGS) -fno-caret-diagnostics' -

STYLUA := node tests/lint/stylua.cjs
lint-lua: tests/lint/node_modules
	@$(if $(LUA_FILES),luacheck --quiet --no-color $(LUA_FILES) && $(STYLUA) --check $(LUA_FILES))

PRETTIER := tests/lint/node_modules/.bin/prettier --print-width 100 --log-level warn
lint-web: tests/lint/node_modules
	@$(if $(WEB_FILES),$(PRETTIER) --check $(WEB_FILES))
	@$(if $(JS_FILES),tests/lint/node_modules/.bin/eslint -c tests/lint/eslint.config.cjs $(JS_FILES))
	@$(if $(filter lua/%,$(JS_FILES)),tests/lint/node_modules/.bin/tsc -p tests/lint)

lint-types:
	@lua-language-server --check . --checklevel=Warning --logpath=$(BUILD)/luals \
	    --metapath=$(abspath $(BUILD))/luals/meta

format: tests/lint/node_modules
	$(if $(C_FILES),clang-format -i $(C_FILES))
	$(if $(LUA_FILES),$(STYLUA) $(LUA_FILES))
	$(if $(WEB_FILES),$(PRETTIER) --write $(WEB_FILES))

clean:
	rm -rf $(BUILD)

-include $(call find,$(BUILD)/src $(BUILD)/tests,*.d)
