/* V8's CPU profiles, which are files of their own and are also embedded in trace events. */
#ifndef PROFSH_V8_H
#define PROFSH_V8_H

#include "profsh/json.h"
#include "profsh/node_table.h"
#include "profsh/spans.h"

/* A profile as it is collected from one or more pieces. */
struct v8_samples {
    struct profile *profile;
    struct node_table tree;
    VEC(struct v8_node) nodes;
    struct int_map has_parent;
    int_list sampled_nodes, deltas;
    int64_t start, end; /* ns, or VALUE_NIL */
};

struct v8_samples v8_samples_begin(struct profile *profile);
/* Adds a piece: an object with any of the keys of a .cpuprofile, perhaps under `cpuProfile`. */
void v8_samples_read(struct v8_samples *samples, struct json *json);
/* Adds the samples to the kind "clock", with V8's own times. Adds nothing if it fails. */
MUST_USE struct error *v8_samples_write(struct v8_samples *samples, struct span_owner owner);
void v8_samples_free(struct v8_samples *samples);

/* Reads a `callFrame`. */
frame_id v8_read_frame(struct json *json, struct profile *profile);

#endif
