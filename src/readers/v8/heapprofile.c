/* V8's .heapprofile: a tree of nested nodes, each with the bytes that are still alive of what it
 * allocated. A node's frame may follow its children, so stacks are built at the end. */
#include "profsh/event_writer.h"
#include "profsh/readers.h"
#include "profsh/v8.h"

struct heap_node {
    size_t parent; /* an earlier node; the root is node 0 */
    int64_t size;
    frame_id frame;
    stack_id stack;
};
typedef VEC(struct heap_node) heap_nodes;

/* Enters a node, and returns its index. */
static size_t begin_node(struct json *json, heap_nodes *nodes, size_t parent) {
    if (!json_enter_object(json))
        json_fail(json, "a node is null");
    if (!vec_push(nodes, (struct heap_node){.parent = parent, .size = VALUE_NIL}))
        json_abort(json, error_no_memory());
    return nodes->count - 1;
}

static void read_tree(struct json *json, struct profile *profile, heap_nodes *nodes) {
    size_t current = begin_node(json, nodes, 0);
    while (!json->failure) {
        struct heap_node *node = &nodes->items[current];
        struct text key;
        if (!json_member(json, &key)) {
            if (!node->frame || node->size < 0)
                json_fail(json, "a node lacks its callFrame or its selfSize");
            if (!current)
                return;
            current = json_item(json) ? begin_node(json, nodes, node->parent) : node->parent;
        } else if (JSON_KEY(key, "children")) {
            if (json_enter_array(json) && json_item(json))
                current = begin_node(json, nodes, current);
        } else if (JSON_KEY(key, "callFrame")) {
            node->frame = v8_read_frame(json, profile);
        } else if (JSON_KEY(key, "selfSize")) {
            node->size = json_whole(json, VALUE_NIL);
        } else {
            json_skip(json);
        }
    }
}

static struct error *read_heapprofile(struct reading *reading) {
    static const struct column_spec columns[] = {COLUMN_LIVE_BYTES};
    struct profile *profile = reading->profile;
    AUTO(json_free) struct json json = json_over_all(reading->input);
    AUTO(vec_free) heap_nodes nodes = {0};
    bool has_tree = false;
    JSON_MEMBERS (&json, key) {
        if (JSON_KEY(key, "head") && !nodes.count) {
            read_tree(&json, profile, &nodes);
            has_tree = !json.failure;
        } else {
            json_skip(&json);
        }
    }
    if (has_tree && json.is_cut)
        profile_warn(profile, "%s, but its tree is whole and was read", json.failure->message);
    else
        TRY(json_finish(&json));
    if (!has_tree)
        return error_new("this is no .heapprofile, which has a tree of nodes under \"head\"");
    AUTO(event_writer_end)
    struct event_writer writer =
        event_writer_begin(profile, profile_kind(profile, "heap", columns, COUNT_OF(columns)));
    VEC_EACH (node, &nodes) {
        if (node != nodes.items)
            node->stack =
                stack_push(&profile->stacks, nodes.items[node->parent].stack, node->frame);
        if (node->size)
            event_writer_add(&writer, node->stack, &node->size);
    }
    return NULL;
}

const struct reader heapprofile_reader = {
    .name = "heapprofile", .passes = PASSES_ONE, .read = read_heapprofile};
