/* Callgrind's format, which Valgrind's callgrind and cachegrind, Xdebug and converters write.
 *
 * Xdebug repeats a function for every call, so costs are first added up in records, one for each
 * place in the code and each call from there. Whether the names spell stacks is known only at the
 * end, and then the records become events. */
#ifndef PROFSH_READERS_CALLGRIND_CALLGRIND_H
#define PROFSH_READERS_CALLGRIND_CALLGRIND_H

#include "profsh/readers.h"

#define COST_LIMIT 256

/* A function, as the file names it. "???" is 0. */
struct function_key {
    string_id object, file, name;
};

/* What tells records apart. It has no padding, so it is hashed and compared as bytes. */
struct record_key {
    uint64_t address;
    uint32_t part, line;
    string_id line_file;
    struct function_key function, callee;
    uint32_t is_call;
};

struct record {
    struct record_key key;
    size_t first_cost; /* in `costs`; there are as many as its part has events */
    int64_t calls;
};

struct cost_column {
    int column;
    int64_t scale;
};

/* The lines between two headers. */
struct part {
    int64_t section, tid, pid;
    string_id process;
    size_t first_event, event_count; /* in `events` */
};

enum creator { BY_OTHER, BY_CALLGRIND, BY_CACHEGRIND, BY_XDEBUG, BY_PROFSH };

struct cost_file {
    struct profile *profile;
    struct kind *kind;
    enum creator creator;
    VEC(struct part) parts;
    VEC(struct cost_column) events;
    VEC(struct record) records;
    int_list costs;
};

MUST_USE struct error *parse_cost_file(struct cost_file *file, const struct input *input);
MUST_USE struct error *write_cost_events(struct cost_file *file);

#endif
