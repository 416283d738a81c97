/* Trace events: what the parts of the reader share. */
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
    char phase;         /* 0 if it has none */
    bool is_sum;        /* one of clang's totals */
    bool has_global_id; /* `id` holds across processes */
    string_id name, category, detail;
    string_id given_name; /* args.name */
    struct trace_id pid, tid;
    int64_t time, duration;         /* ns, or VALUE_NIL */
    int64_t cpu_time, cpu_duration; /* the same on the thread's own clock */
    uint64_t id;                    /* a hash */
    struct json_range data;         /* args.data */
    /* Only of a listed sample. */
    uint64_t node; /* a hash */
    int64_t weight;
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

struct thread_ids {
    struct trace_id pid, tid;
};

/* An `M` event that names a thread or a process. */
struct given_name {
    struct thread_ids ids;
    string_id name;
    bool is_of_process;
};

struct listed_sample {
    int64_t time, weight;
    stack_id stack;
    uint32_t thread;
};

/* What has been collected from the events of a file, or of one part of it. */
struct trace {
    struct profile *profile;
    struct spans spans;
    VEC(struct thread_ids) threads; /* numbered as in `spans` */
    uint32_t last_thread;
    /* These hold 1 + a number in `spans`, by a hash of the ids or of the label's strings. */
    struct int_map thread_numbers, label_numbers;
    VEC(struct given_name) names;
    profile_pieces pieces;
    struct json_range sample_list, stack_frames;
    VEC(struct listed_sample) samples;
    int64_t origin;
    struct tally incomplete, backwards;
    uint64_t event_count;
};

/* ---- event.c ---- */

/* Reads the next item of the list of events. */
void trace_event_read(struct json *json, struct profile *profile, struct trace_event *event);

/* ---- trace.c ---- */

struct trace trace_begin(struct profile *profile);
/* Sets `last_thread` to the number of the thread, which is added if it is new. */
MUST_USE struct error *trace_find_thread(struct trace *trace, struct thread_ids ids);
MUST_USE struct error *trace_add_event(struct trace *trace, const struct trace_event *event);
/* Adds what was collected from the next part of the file, into a profile of its own. */
MUST_USE struct error *trace_absorb(struct trace *trace, struct trace *part);
/* Call after the last event, since names may stand anywhere. */
MUST_USE struct error *trace_name_threads(struct trace *trace);
void trace_free(struct trace *trace);

/* ---- list.c ---- */

/* Reads a list of events. One that `may_stay_open` needs no closing bracket. */
MUST_USE struct error *read_event_list(struct context *context, struct trace *trace,
                                       struct json *json, bool may_stay_open);

/* ---- listed_samples.c ---- */

MUST_USE struct error *read_listed_samples(struct trace *trace, const struct input *input);
/* Call once the threads have their names. */
void write_listed_samples(const struct trace *trace);

/* ---- samples.c ---- */

/* Writes the profiles that the pieces make up, and lowers `origin` to the earliest start. */
MUST_USE struct error *write_profile_pieces(const struct reading *reading,
                                            const profile_pieces *pieces, const struct spans *spans,
                                            int64_t *origin);

#endif
