/* The one model that every format is read into.
 *
 * A profile holds strings, functions, frames, stacks and, for each kind of event, a table.
 *
 *  1. Ids index append-only arrays and live as long as the profile. Id 0 means "none": the empty
 *     string, no function, no frame, no module, the empty stack.
 *  2. Stacks form a forest: a stack is (parent stack, innermost frame), and parent < child. So one
 *     forward pass carries a fact down every stack, and one backward pass sums subtrees.
 *  3. Equal stacks usually share an id, but not always, and the same goes for frames: never compare
 *     them by id. This lets workers fill private profiles that are then simply concatenated.
 *     Strings and functions are unique. No result may depend on the value of an id, which varies
 *     with --jobs.
 *  4. Events keep their order, in batches of packed columns.
 *  5. The absolute values of each metric sum to less than 2^63, so no query's sum overflows.
 *
 * Adding to a profile does not return errors. When memory or a limit runs out, the call returns
 * id 0 and the profile records the failure. profile_check reports it; the loader calls that after
 * each reader.
 * A profile belongs to one thread at a time.
 */
#ifndef PROFSH_PROFILE_H
#define PROFSH_PROFILE_H

#include "profsh/events.h"
#include "profsh/frames.h"
#include "profsh/input.h"
#include "profsh/stacks.h"
#include "profsh/vocabulary.h"

#define NAME_LIMIT ((size_t)1 << 20)

/* One input. Readers see exactly one, as sources.items[0]. */
struct source {
    string_id path, format;
    uint32_t section_count; /* at least 1 */
    int64_t duration;       /* ns, as the producer states it; 0 leaves it to the events */
    int64_t start_date;     /* the wall-clock time of `time` 0, in ns since 1970; 0 if not known */
    bool is_subtracted, is_normalized; /* as the baseline of a difference */
    /* The file, if it holds a heap dump: that is read only on demand. Released with the profile. */
    struct input *heap_dump;
    const uint32_t *heap_dump_sections; /* in the profile's arena */
    size_t heap_dump_count;
    string_id mapping; /* the path of --mapping, which the dump's names have yet to go through */
};

/* Something that the producer says about the run. */
struct fact {
    uint32_t source;
    string_id name, value;
};

/* A warning says that data was lost; a note helps to read the numbers. */
enum message_level { MESSAGE_NOTE, MESSAGE_WARNING };
struct message {
    enum message_level level;
    string_id text;
};

/* Reads a profile's inputs again, without adding up their events. */
struct profile;
struct reloader {
    struct error *(*load)(struct reloader *self, struct context *context, struct profile **profile);
    void (*free)(struct reloader *self);
};

struct profile {
    size_t references;
    struct arena arena;
    VEC(struct text) strings; /* valid UTF-8, NUL-terminated, never moved */
    VEC(struct function) functions;
    VEC(struct frame) frames;
    VEC(struct module) modules;
    struct id_index string_index, function_index, frame_index, module_index;
    struct stack_table stacks;
    kind_list kinds;           /* the default comes first */
    kind_list combined_kinds;  /* made for queries, out of those */
    struct reloader *reloader; /* set while a kind is `summed` */
    bool is_difference;
    VEC(struct source) sources;
    VEC(struct fact) facts;
    VEC(struct message) messages;
    size_t frames_with_lines; /* frames before this one have had their source line looked up */
    struct error *failure;
};

/* Creates an empty profile with one reference and no source. Returns NULL when memory runs out. */
struct profile *profile_create(void);
struct profile *profile_retain(struct profile *profile);
void profile_release(struct profile **holder);
/* Remembers the first failure of an addition, and consumes `error`. */
void profile_fail(struct profile *profile, struct error *error);
/* Returns the failure that profile_fail recorded, if any, and clears it. */
MUST_USE struct error *profile_check(struct profile *profile);
/* Ends building: checks invariant 5, records contributions and frees what only building needs. */
MUST_USE struct error *profile_seal(struct profile *profile);

/* Returns the id of a string, which is added if it is new. Bytes that are not UTF-8 are repaired
 * here, so no later code has to. */
string_id profile_string(struct profile *profile, struct text text);
string_id profile_format(struct profile *profile, const char *format, ...) PRINTF_LIKE(2);
/* A copy that lives as long as the profile. Equal names get the same copy, and NULL stays NULL. */
const char *profile_keep_name(struct profile *profile, const char *name);
/* 0 if the profile has no such string. */
string_id profile_find_string(const struct profile *profile, struct text text);
static inline struct text profile_text(const struct profile *profile, string_id id) {
    return profile->strings.items[id];
}
static inline const char *profile_chars(const struct profile *profile, string_id id) {
    return profile->strings.items[id].data;
}

function_id profile_function(struct profile *profile, struct function function);
/* The function for all code without a name in a module (a base name, or 0). */
function_id profile_unknown_function(struct profile *profile, string_id module);
/* One function of that code, which its signature tells from the others. */
function_id profile_unknown_part(struct profile *profile, string_id module, string_id signature);
frame_id profile_frame(struct profile *profile, struct frame frame);
/* The same for many frames, which is faster because their cache misses overlap. */
void profile_frames(struct profile *profile, const struct frame *frames, size_t count,
                    frame_id *ids);
/* The frame of a function that has only a name. */
frame_id profile_named_frame(struct profile *profile, struct text name);
module_id profile_module(struct profile *profile, struct module module);
static inline const struct function *frame_function(const struct profile *profile, frame_id id) {
    return &profile->functions.items[profile->frames.items[id].function];
}

/* The kind of this name, created if need be; columns that it lacks are appended in order.
 * NULL on failure. Names are copied. */
struct kind *profile_kind(struct profile *profile, const char *name,
                          const struct column_spec *columns, size_t column_count);
/* Appends a new kind to one of the profile's lists, even if one has that name. NULL on failure. */
struct kind *profile_add_kind(struct profile *profile, kind_list *list, const char *name);
/* The column's index, appended if new; -1 on failure. */
int profile_column(struct profile *profile, struct kind *kind, struct column_spec spec);

void profile_fact(struct profile *profile, const char *name, const char *format, ...)
    PRINTF_LIKE(3);
/* Add a message for the user. The loader puts the file's name before it. Say at which offset or
 * line the problem is, and what to do about it. */
void profile_warn(struct profile *profile, const char *format, ...) PRINTF_LIKE(2);
void profile_note(struct profile *profile, const char *format, ...) PRINTF_LIKE(2);

#endif
