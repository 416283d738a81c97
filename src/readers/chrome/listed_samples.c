/* Samples that stand beside the events, in a list of their own, as Hermes writes them. Each names a
 * node of the tree `stackFrames`. */
#include "chrome.h"
#include "profsh/event_writer.h"
#include "profsh/node_table.h"

/* Ids may be any text, so the table knows them by their hashes, which would mean nothing in a
 * message. */
static struct error *explain(struct error *error) {
    if (!error || error_is_fatal(error))
        return error;
    error_free(error);
    return error_new("\"stackFrames\" is no tree, or lacks a frame that a sample needs");
}

static struct error *read_node(struct json *json, struct profile *profile, struct node_table *tree,
                               uint64_t id) {
    struct function function = {0};
    JSON_MEMBERS (json, key) {
        if (JSON_KEY(key, "name")) {
            function.name = profile_string(profile, json_text(json));
        } else if (JSON_KEY(key, "parent")) {
            struct text parent = json_text(json);
            if (parent.size)
                TRY(node_table_link(tree, id, hash_bytes(parent.data, parent.size)));
        } else {
            json_skip(json);
        }
    }
    struct frame frame = {.function = profile_function(profile, function)};
    return node_table_add(tree, id, profile_frame(profile, frame));
}

static struct error *read_tree(const struct input *input, struct json_range range,
                               struct profile *profile, struct node_table *tree) {
    AUTO(json_free) struct json json = json_over(input, range);
    JSON_MEMBERS (&json, id)
        json_abort(&json, explain(read_node(&json, profile, tree, hash_bytes(id.data, id.size))));
    return json_check(&json);
}

struct error *read_listed_samples(struct trace *trace, const struct input *input) {
    AUTO(node_table_free) struct node_table tree = {.stacks = &trace->profile->stacks};
    AUTO(json_free) struct json json = json_over(input, trace->sample_list);
    if (!trace->sample_list.end)
        return NULL;
    TRY(read_tree(input, trace->stack_frames, trace->profile, &tree));
    JSON_ITEMS (&json) {
        struct trace_event event;
        trace_event_read(&json, trace->profile, &event);
        struct listed_sample sample = {.time = event.time, .weight = event.weight};
        if (event.time == VALUE_NIL)
            json_fail(&json, "a sample has no time");
        json_abort(&json, explain(node_table_stack(&tree, event.node, &sample.stack)));
        if (json.failure)
            break;
        TRY(trace_find_thread(trace, (struct thread_ids){event.pid, event.tid}));
        sample.thread = trace->last_thread;
        trace->origin = MIN(trace->origin, sample.time);
        TRY_ALLOC(vec_push(&trace->samples, sample));
    }
    return json_check(&json);
}

void write_listed_samples(const struct trace *trace) {
    static const struct column_spec columns[] = {COLUMN_SAMPLES, COLUMN_TIME, COLUMN_TID,
                                                 COLUMN_THREAD,  COLUMN_PID,  COLUMN_PROCESS};
    struct profile *profile = trace->profile;
    if (!trace->samples.count)
        return;
    const char *name = profile->kinds.count ? "samples" : "clock"; /* V8's are another measure */
    AUTO(event_writer_end)
    struct event_writer writer =
        event_writer_begin(profile, profile_kind(profile, name, columns, COUNT_OF(columns)));
    VEC_EACH (sample, &trace->samples) {
        const struct span_owner *owner = &trace->spans.threads.items[sample->thread].owner;
        event_writer_add(&writer, sample->stack,
                         (int64_t[]){sample->weight, sample->time, owner->tid, owner->thread,
                                     owner->pid, owner->process});
    }
}
