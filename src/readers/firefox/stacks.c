/* Turns the tables of stacks, frames and functions into the profile's stacks. A caller's row always
 * precedes its callee's, so one pass suffices. */
#include "firefox.h"

#include <inttypes.h>

#define PREFETCH_DISTANCE 8

/* Where a table has flags, they say which cells have a value. */
enum { FRAME_INLINED = 1, FRAME_HAS_ADDRESS = 2, FRAME_HAS_CATEGORY = 4, FRAME_HAS_LINE = 16 };
enum { FUNC_HAS_RESOURCE = 4, FUNC_HAS_SOURCE = 8 };

struct converted_frame {
    /* These differ for a raw address, which in a caller points behind the call. */
    frame_id innermost, caller;
    string_id category;
};

struct error *find_text(const struct string_list *strings, int64_t index, struct text *text) {
    if ((uint64_t)index >= strings->texts.count)
        return error_new("a name is not in the table of strings");
    *text = strings->texts.items[index];
    return NULL;
}

string_id category_name(const struct gecko_process *process, struct profile *profile,
                        int64_t category) {
    if ((uint64_t)category >= process->categories.texts.count)
        return 0;
    return profile_string(profile, process->categories.texts.items[category]);
}

/* A cell, or a negative number if it has no value. */
static int64_t flagged_cell(const struct gecko_table *table, enum table_column column, int64_t row,
                            int64_t flag) {
    int64_t flags = cell(table, CELL_FLAGS, row);
    return flags == VALUE_NIL || (flags & flag) ? cell(table, column, row) : VALUE_NIL;
}

static uint64_t address_key(const struct image *image, uint64_t address) {
    return hash_pair((uintptr_t)image, address);
}

/* The profile gives addresses from the start of the library's first segment. */
static frame_id address_frame(const struct stack_source *source, struct profile *profile,
                              struct image *image, uint64_t address) {
    uint64_t key = address_key(image, address);
    frame_id frame = (frame_id)int_map_get(source->address_frames, key);
    if (frame)
        return frame;
    const struct image_layout *layout = image ? image_layout(image) : NULL;
    if (layout && layout->segments.count)
        address += layout->segments.items[0].address;
    frame = image_frame(image, profile, address);
    if (frame && !int_map_put(source->address_frames, key, frame))
        profile_fail(profile, error_no_memory());
    return frame;
}

static frame_id named_frame(struct profile *profile, struct location location, bool is_inlined) {
    struct function function = {.name = profile_string(profile, location.name),
                                .module = profile_string(profile, location.module),
                                .file = profile_string(profile, location.file)};
    if (location.is_script)
        function.name = profile_format(profile, "(root scope) %.*s", TEXT_ARGS(location.file));
    return profile_frame(profile, (struct frame){.function = profile_function(profile, function),
                                                 .file = function.file,
                                                 .line = frame_line(location.line),
                                                 .inlined = is_inlined});
}

static struct error *convert_raw_frame(const struct stack_source *source, struct profile *profile,
                                       int64_t row, struct converted_frame *frame) {
    const struct gecko_table *frames = &source->tables->of[TABLE_FRAMES];
    struct text text;
    uint64_t address;
    TRY(find_text(source->strings, cell(frames, CELL_LOCATION, row), &text));
    if (parse_address(text, &address)) {
        const struct mapping *mapping =
            address_space_find(&source->libraries->space, address, 0).mapping;
        struct image *image = mapping ? mapping->image : NULL;
        if (mapping)
            address = mapping_offset(mapping, address);
        frame->innermost = address_frame(source, profile, image, address);
        frame->caller = address_frame(source, profile, image, address - 1);
        return NULL;
    }
    struct location location = parse_location(text);
    if (cell(frames, CELL_LINE, row) > 0)
        location.line = cell(frames, CELL_LINE, row);
    frame->innermost = frame->caller = named_frame(profile, location, false);
    return NULL;
}

/* Negative if the frame is in no library. */
static int64_t library_index(const struct stack_source *source, int64_t row, int64_t func) {
    const struct gecko_table *tables = source->tables->of;
    int64_t index = flagged_cell(&tables[TABLE_FRAMES], CELL_LIB, row, FRAME_HAS_ADDRESS);
    int64_t resource = flagged_cell(&tables[TABLE_FUNCS], CELL_RESOURCE, func, FUNC_HAS_RESOURCE);
    return index < 0 ? cell(&tables[TABLE_RESOURCES], CELL_LIB, resource) : index;
}

static struct error *find_library(const struct stack_source *source, int64_t row, int64_t func,
                                  struct library *library) {
    int64_t index = library_index(source, row, func);
    if (index >= (int64_t)source->libraries->list.count)
        return error_new("a frame's library is not in the list of libraries");
    *library = index < 0 ? (struct library){0} : source->libraries->list.items[index];
    return NULL;
}

static struct error *find_file(const struct stack_source *source, int64_t func, struct text *file) {
    const struct gecko_table *funcs = &source->tables->of[TABLE_FUNCS];
    int64_t name = cell(funcs, CELL_FILE_NAME, func);
    if (name < 0)
        name = cell(&source->process->shared.of[TABLE_SOURCES], CELL_SOURCE_NAME,
                    flagged_cell(funcs, CELL_SOURCE, func, FUNC_HAS_SOURCE));
    return name < 0 ? NULL : find_text(source->strings, name, file);
}

static struct error *convert_processed_frame(const struct stack_source *source,
                                             struct profile *profile, int64_t row,
                                             struct converted_frame *frame) {
    const struct gecko_table *frames = &source->tables->of[TABLE_FRAMES];
    int64_t func = cell(frames, CELL_FUNC, row), flags = cell(frames, CELL_FLAGS, row);
    struct location location = {.line = flagged_cell(frames, CELL_LINE, row, FRAME_HAS_LINE)};
    struct library library = {0};
    uint64_t address;
    TRY(find_text(source->strings, cell(&source->tables->of[TABLE_FUNCS], CELL_NAME, func),
                  &location.name));
    TRY(find_library(source, row, func, &library));
    if (parse_address(location.name, &address)) {
        int64_t stated = flagged_cell(frames, CELL_ADDRESS, row, FRAME_HAS_ADDRESS);
        frame->innermost =
            address_frame(source, profile, library.image, stated < 0 ? address : (uint64_t)stated);
    } else {
        TRY(find_file(source, func, &location.file));
        location.module = library.name;
        bool is_inlined = (flags & FRAME_INLINED) || cell(frames, CELL_INLINE_DEPTH, row) > 0;
        frame->innermost = named_frame(profile, location, is_inlined);
    }
    frame->caller = frame->innermost;
    return NULL;
}

/* Threads run the same code, so most addresses are known, but looking one up misses the cache. */
static ALWAYS_INLINE void prefetch_address(const struct stack_source *source, int64_t row) {
    const struct gecko_table *frames = &source->tables->of[TABLE_FRAMES];
    int64_t library = library_index(source, row, cell(frames, CELL_FUNC, row));
    if ((uint64_t)library < source->libraries->list.count)
        int_map_prefetch(source->address_frames,
                         address_key(source->libraries->list.items[library].image,
                                     (uint64_t)cell(frames, CELL_ADDRESS, row)));
}

static struct error *convert_frames(const struct stack_source *source, struct profile *profile,
                                    struct converted_frame *converted) {
    const struct gecko_table *frames = &source->tables->of[TABLE_FRAMES];
    bool is_raw = source->process->processed_version == VALUE_NIL;
    for (int64_t row = 0; row < (int64_t)frames->length; row++) {
        prefetch_address(source, row + PREFETCH_DISTANCE);
        TRY(is_raw ? convert_raw_frame(source, profile, row, &converted[row])
                   : convert_processed_frame(source, profile, row, &converted[row]));
        converted[row].category = category_name(
            source->process, profile, flagged_cell(frames, CELL_CATEGORY, row, FRAME_HAS_CATEGORY));
    }
    return NULL;
}

/* The row of a stack's caller, or a negative number if it has none. */
static int64_t caller_row(const struct gecko_table *stacks, int64_t row) {
    int64_t offset = cell(stacks, CELL_PREFIX_OFFSET, row);
    if (offset == VALUE_NIL)
        return cell(stacks, CELL_PREFIX, row);
    if (offset > row)
        return row; /* which the caller refuses */
    return offset ? row - offset : VALUE_NIL;
}

struct error *convert_stacks(const struct stack_source *source, struct profile *profile,
                             struct converted_stack **stacks) {
    const struct gecko_table *table = &source->tables->of[TABLE_STACKS];
    size_t frame_count = source->tables->of[TABLE_FRAMES].length;
    AUTO_FREE struct converted_frame *frames = mem_zeroed(frame_count, sizeof *frames);
    AUTO_FREE stack_id *as_callers = mem_alloc(table->length, sizeof *as_callers);
    struct converted_stack *converted = *stacks = mem_alloc(table->length, sizeof *converted);
    TRY_ALLOC(frames && as_callers && converted);
    TRY(convert_frames(source, profile, frames));
    for (int64_t row = 0; row < (int64_t)table->length; row++) {
        int64_t caller = caller_row(table, row), index = cell(table, CELL_FRAME, row);
        if (caller >= row)
            return error_new("the caller of stack %" PRId64 " is not an earlier stack", row);
        if ((uint64_t)index >= frame_count)
            return error_new("the frame of stack %" PRId64 " is not in the table of frames", row);
        struct converted_frame frame = frames[index];
        stack_id parent = caller < 0 ? 0 : as_callers[caller];
        if (!frame.category && caller >= 0)
            frame.category = converted[caller].category;
        as_callers[row] = stack_append(&profile->stacks, parent, frame.caller);
        converted[row] = (struct converted_stack){as_callers[row], frame.category};
        if (frame.innermost != frame.caller)
            converted[row].stack = stack_append(&profile->stacks, parent, frame.innermost);
    }
    return NULL;
}
