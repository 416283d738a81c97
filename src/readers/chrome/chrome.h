/* Trace events: what the files that decode events and that join V8's samples share. */
#ifndef PROFSH_READERS_CHROME_H
#define PROFSH_READERS_CHROME_H

#include "profsh/json.h"
#include "profsh/readers.h"
#include "profsh/spans.h"

/* A process or thread id, which may be a number or a name. */
struct trace_id {
    int64_t number; /* VALUE_NIL if there is none */
    string_id name;
};

struct trace_event {
    uint64_t offset;
    char phase;
    bool is_sum;        /* one of clang's totals */
    bool has_global_id; /* `id` holds across processes */
    string_id name, category, detail;
    string_id given_name; /* args.name */
    struct trace_id pid, tid;
    int64_t time, duration; /* ns, or VALUE_NIL */
    uint64_t id;            /* a hash */
    struct json_range data; /* args.data */
};

/* An event that holds part of a V8 profile. Its data is read once the events are in order. */
struct profile_piece {
    int64_t time;
    uint64_t key; /* the same for all pieces of one profile */
    struct json_range data;
    uint32_t thread;
    bool is_first;
};
typedef VEC(struct profile_piece) profile_pieces;

/* Reads the next item of the list of events. */
void trace_event_read(struct json *json, struct profile *profile, struct trace_event *event);
/* Writes the profiles that the pieces make up, and lowers `origin` to the earliest start. */
MUST_USE struct error *write_profile_pieces(const struct reading *reading,
                                            const profile_pieces *pieces, const struct spans *spans,
                                            int64_t *origin);

#endif
