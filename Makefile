# `make` builds build/profsh. It never installs anything.
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

PACKAGES := lua5.4 libelf libdw zlib libzstd libpcre2-8 libedit jansson
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
SOURCE_FLAGS := -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Iinclude -I$(BUILD)/generated \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES) 2>/dev/null))
COMPILE = $(CC) $(SOURCE_FLAGS) $(WARNINGS) -pthread -fPIC -fvisibility=hidden -ftree-vectorize \
	$(CPPFLAGS) $(CFLAGS)
LIBRARIES := $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null) -liberty -lm -pthread

sources = $(sort $(shell find $(addprefix src/,$(1)) -name '*.c' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/%.o,$(call sources,$(1)))
CORE_OBJECTS := $(call objects,base model symbols heap readers query writers)
BIND_OBJECTS := $(call objects,bind)
SHELL_OBJECTS := $(call objects,shell)

.PHONY: all core clean
all: $(BUILD)/profsh
core: $(CORE_OBJECTS)

$(BUILD)/profsh: $(CORE_OBJECTS) $(BIND_OBJECTS) $(SHELL_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@ $^ $(LIBRARIES)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/src $(BUILD)/tests -name '*.d' 2>/dev/null)
