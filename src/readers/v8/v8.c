/* V8's frames and samples. A profile is a tree of nodes, the node of each sample, and the time from
 * each sample to the one before. */
#include "profsh/v8.h"
#include "profsh/event_writer.h"
#include "profsh/sorted_runs.h"

#include <inttypes.h>

#define MICROSECONDS 3

struct v8_node {
    uint64_t id;
    frame_id frame;
};

frame_id v8_read_frame(struct json *json, struct profile *profile) {
    struct function function = {0};
    int64_t line = 0;
    JSON_MEMBERS (json, key) {
        if (JSON_KEY(key, "functionName"))
            function.name = profile_string(profile, json_text(json));
        else if (JSON_KEY(key, "url"))
            function.file = profile_string(profile, json_text(json));
        else if (JSON_KEY(key, "lineNumber"))
            line = json_whole(json, -1) + 1;
        else
            json_skip(json);
    }
    const char *url = profile_chars(profile, function.file), *slash = strrchr(url, '/');
    const char *base = slash ? slash + 1 : url;
    function.module = profile_string(profile, text_of(base));
    if (!function.name && function.file)
        function.name = profile_format(profile, "(anonymous) %s:%" PRId64, base, line);
    else if (!function.name)
        function.name = profile_string(profile, TEXT("(anonymous)"));
    return profile_frame(profile, (struct frame){.function = profile_function(profile, function),
                                                 .file = function.file,
                                                 .line = frame_line(line)});
}

struct v8_samples v8_samples_begin(struct profile *profile) {
    return (struct v8_samples){
        .profile = profile, .tree.stacks = &profile->stacks, .start = VALUE_NIL, .end = VALUE_NIL};
}

void v8_samples_free(struct v8_samples *samples) {
    node_table_free(&samples->tree);
    vec_free(&samples->nodes);
    int_map_free(&samples->has_parent);
    vec_free(&samples->sampled_nodes);
    vec_free(&samples->deltas);
}

/* ---- Reading ---- */

static void read_numbers(struct json *json, int scale, int_list *numbers) {
    JSON_ITEMS (json) {
        int64_t number = json_scaled(json, scale, VALUE_NIL);
        if (number == VALUE_NIL)
            json_fail(json, "a list of numbers holds something else");
        else if (!vec_push(numbers, number))
            json_abort(json, error_no_memory());
    }
}

static struct error *link_node(struct v8_samples *samples, int64_t id, int64_t parent) {
    TRY_ALLOC(int_map_put(&samples->has_parent, (uint64_t)id, true));
    return node_table_link(&samples->tree, (uint64_t)id, (uint64_t)parent);
}

static struct error *read_node(struct v8_samples *samples, struct json *json) {
    AUTO(vec_free) int_list children = {0};
    int64_t id = VALUE_NIL, parent = VALUE_NIL;
    frame_id frame = 0;
    JSON_MEMBERS (json, key) {
        if (JSON_KEY(key, "id"))
            id = json_whole(json, VALUE_NIL);
        else if (JSON_KEY(key, "parent"))
            parent = json_whole(json, VALUE_NIL);
        else if (JSON_KEY(key, "children"))
            read_numbers(json, 0, &children);
        else if (JSON_KEY(key, "callFrame"))
            frame = v8_read_frame(json, samples->profile);
        else
            json_skip(json);
    }
    if (id == VALUE_NIL || !frame)
        return error_new("a node lacks its id or its callFrame");
    TRY_ALLOC(vec_push(&samples->nodes, (struct v8_node){(uint64_t)id, frame}));
    VEC_EACH (child, &children)
        TRY(link_node(samples, *child, id));
    return parent == VALUE_NIL ? NULL : link_node(samples, id, parent);
}

static void read_member(struct v8_samples *samples, struct json *json, struct text key) {
    if (JSON_KEY(key, "nodes")) {
        JSON_ITEMS (json)
            json_abort(json, read_node(samples, json));
    } else if (JSON_KEY(key, "samples")) {
        read_numbers(json, 0, &samples->sampled_nodes);
    } else if (JSON_KEY(key, "timeDeltas")) {
        read_numbers(json, MICROSECONDS, &samples->deltas);
    } else if (JSON_KEY(key, "startTime")) {
        samples->start = json_scaled(json, MICROSECONDS, samples->start);
    } else if (JSON_KEY(key, "endTime")) {
        samples->end = json_scaled(json, MICROSECONDS, samples->end);
    } else {
        json_skip(json);
    }
}

void v8_samples_read(struct v8_samples *samples, struct json *json) {
    JSON_MEMBERS (json, key) {
        if (JSON_KEY(key, "cpuProfile")) {
            JSON_MEMBERS (json, inner_key)
                read_member(samples, json, inner_key);
        } else {
            read_member(samples, json, key);
        }
    }
}

/* ---- Writing ---- */

/* Replaces each sample's node by its stack, and its delta by its time. */
static struct error *resolve_samples(struct v8_samples *samples) {
    VEC_EACH (node, &samples->nodes) {
        bool is_root = !int_map_get(&samples->has_parent, node->id);
        TRY(node_table_add(&samples->tree, node->id, is_root ? 0 : node->frame));
    }
    if (samples->deltas.count < samples->sampled_nodes.count)
        return error_new("it has %zu samples but only %zu timeDeltas", samples->sampled_nodes.count,
                         samples->deltas.count);
    int64_t time = samples->start;
    for (size_t i = 0; i < samples->sampled_nodes.count; i++) {
        stack_id stack;
        TRY(node_table_stack(&samples->tree, (uint64_t)samples->sampled_nodes.items[i], &stack));
        if (!json_add(&time, samples->deltas.items[i]))
            return error_new("its times are too large");
        samples->sampled_nodes.items[i] = stack;
        samples->deltas.items[i] = time;
    }
    return NULL;
}

/* V8 writes some samples late, with a negative delta. In order of time, a sample lasts until the
 * next, and the last until the profile ends. */
struct error *v8_samples_write(struct v8_samples *samples, struct span_owner owner) {
    static const struct column_spec columns[] = {COLUMN_WALL,   COLUMN_SAMPLES, COLUMN_TIME,
                                                 COLUMN_TID,    COLUMN_THREAD,  COLUMN_PID,
                                                 COLUMN_PROCESS};
    struct profile *profile = samples->profile;
    TRY(resolve_samples(samples));
    const int64_t *times = samples->deltas.items;
    AUTO(time_order_free) struct time_order order = {0};
    TRY(time_order_begin(&order, times, samples->sampled_nodes.count, sizeof *times));
    AUTO(event_writer_end)
    struct event_writer writer =
        event_writer_begin(profile, profile_kind(profile, "clock", columns, COUNT_OF(columns)));
    size_t next = 0;
    for (bool has_next = time_order_next(&order, &next); has_next;) {
        size_t index = next;
        has_next = time_order_next(&order, &next);
        int64_t time = times[index], until = has_next ? times[next] : MAX(samples->end, time);
        event_writer_add(
            &writer, (stack_id)samples->sampled_nodes.items[index],
            (int64_t[]){until - time, 1, time, owner.tid, owner.thread, owner.pid, owner.process});
    }
    return NULL;
}
