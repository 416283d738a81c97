/* Turns a heap into events, so that every report works on it. */
#include "dump.h"
#include "profsh/event_writer.h"
#include "profsh/merge.h"

#define PENDING UINT32_MAX

struct sum {
    int64_t bytes, count;
};

/* Objects summed by stack: one event for each. */
struct summary {
    struct heap *heap;
    struct profile *profile;
    struct int_map frames; /* by class, and by class and reference */
    VEC(struct sum) sums;
    uint32_t *stacks; /* by place or by object */
};

static void summary_free(struct summary *summary) {
    int_map_free(&summary->frames);
    vec_free(&summary->sums);
    free(summary->stacks);
}

static const char *name_of(const struct heap *heap, uint32_t class_number) {
    return profile_chars(heap->file.profile, heap->classes.items[class_number].name);
}

static frame_id remember_frame(struct summary *summary, uint64_t key, string_id name,
                               uint32_t class_number) {
    struct profile *profile = summary->profile;
    struct function function = {
        .name = name,
        .class_name = profile_string(profile, text_of(name_of(summary->heap, class_number)))};
    frame_id frame =
        profile_frame(profile, (struct frame){.function = profile_function(profile, function)});
    if (frame && !int_map_put(&summary->frames, key, frame))
        profile_fail(profile, error_no_memory());
    return frame;
}

static frame_id object_frame(struct summary *summary, object_id object) {
    uint32_t described = heap_described_class(summary->heap, object);
    uint32_t class_number = described ? described : summary->heap->graph.class_of[object];
    uint64_t key = (uint64_t)class_number << 1 | (described != 0);
    frame_id frame = (frame_id)int_map_get(&summary->frames, key);
    if (LIKELY(frame))
        return frame;
    string_id name = profile_format(summary->profile, "%s%s", described ? "class " : "",
                                    name_of(summary->heap, class_number));
    return remember_frame(summary, key, name, class_number);
}

/* Pushes a frame unless it repeats the innermost frame, so that a linked list becomes one frame. */
static stack_id push_folded(struct summary *summary, stack_id stack, frame_id frame) {
    struct stack_table *stacks = &summary->profile->stacks;
    return stacks->nodes.items[stack].frame == frame ? stack : stack_push(stacks, stack, frame);
}

static inline struct error *count_object(struct summary *summary, stack_id stack, uint64_t bytes) {
    while (summary->sums.count <= stack)
        TRY_ALLOC(vec_push(&summary->sums, (struct sum){0}));
    summary->sums.items[stack].bytes += (int64_t)bytes;
    summary->sums.items[stack].count++;
    return NULL;
}

static struct error *write_sums(const struct summary *summary, const char *name, uint32_t source) {
    static const struct column_spec columns[] = {COLUMN_SECTION, FIELD("type", UNIT_TEXT),
                                                 COLUMN_LIVE_BYTES, COLUMN_LIVE_COUNT};
    struct profile *profile = summary->profile;
    struct kind *kind = profile_kind(profile, name, columns, COUNT_OF(columns));
    if (!kind || profile->failure)
        return profile_check(profile);
    kind->snapshot = true;
    struct event_writer writer = event_writer_begin(profile, kind);
    writer.source = source;
    for (stack_id stack = 0; stack < summary->sums.count; stack++) {
        struct sum sum = summary->sums.items[stack];
        string_id type = frame_function(profile, profile->stacks.nodes.items[stack].frame)->name;
        if (sum.count)
            event_writer_add(&writer, stack,
                             (int64_t[]){summary->heap->dump->section, type, sum.bytes, sum.count});
    }
    event_writer_end(&writer);
    return profile_check(profile);
}

struct error *heap_add_dominators(struct heap *heap, struct profile *profile, uint32_t source) {
    TRY(heap_need_tree(heap));
    const struct heap_tree *tree = &heap->tree;
    AUTO(summary_free) struct summary summary = {.heap = heap, .profile = profile};
    TRY_ALLOC(summary.stacks = mem_zeroed(tree->count, sizeof *summary.stacks));
    for (size_t place = 1; place < tree->count; place++) {
        TRY(heap_poll(heap, place));
        summary.stacks[place] = push_folded(&summary, summary.stacks[tree->parents[place]],
                                            object_frame(&summary, tree->objects[place]));
        TRY(count_object(&summary, summary.stacks[place],
                         tree->bytes_before[place + 1] - tree->bytes_before[place]));
    }
    return write_sums(&summary, "dominators", source);
}

/* ---- Paths ---- */

struct paths {
    struct summary summary;
    const char *classes;
    object_id object;
    frame_id *steps; /* by object: the frame of the reference to it, if it is on a path */
    bool *holds;     /* by object: whether the path to another leads through it */
    id_list climbed;
};

static void paths_free(struct paths *paths) {
    summary_free(&paths->summary);
    free(paths->steps);
    free(paths->holds);
    vec_free(&paths->climbed);
}

static bool is_target(const struct paths *paths, object_id object) {
    const struct heap *heap = paths->summary.heap;
    return heap->holders[object] &&
           (paths->object ? object == paths->object : paths->classes[heap->graph.class_of[object]]);
}

static void mark_paths(struct paths *paths) {
    const struct heap *heap = paths->summary.heap;
    for (object_id target = 1; target < heap->graph.count; target++)
        for (object_id at = target; is_target(paths, target) && !paths->steps[at];) {
            paths->steps[at] = PENDING;
            if ((at = heap->holders[at]) == HELD_BY_ROOT)
                break;
            paths->holds[at] = true;
        }
}

static frame_id reference_frame(struct summary *summary, uint32_t class_number,
                                struct heap_value value) {
    const struct heap *heap = summary->heap;
    uint64_t key = (uint64_t)value.name << 32 | (value.role + 1U) << 28 | class_number;
    frame_id frame = (frame_id)int_map_get(&summary->frames, key);
    if (frame)
        return frame;
    bool is_weak = value.name == heap->referent && heap->classes.items[class_number].is_reference;
    string_id name =
        value.role == ROLE_ELEMENT
            ? profile_format(summary->profile, "element of %s", name_of(heap, class_number))
            : profile_format(
                  summary->profile, "%s%s.%s%s", value.role == ROLE_STATIC ? "static " : "",
                  name_of(heap, class_number), profile_chars(heap->file.profile, value.name),
                  is_weak ? " (weak)" : "");
    return remember_frame(summary, key, name, class_number);
}

/* The graph has no names on its edges, so finding the names takes one more pass over the dump. */
static struct error *name_references(struct paths *paths) {
    struct heap *heap = paths->summary.heap;
    AUTO(dump_free) struct dump_reader reader = dump_begin(heap);
    for (struct dump_record record = {0}; dump_next(&reader, &record);) {
        object_id holder = record.type == RECORD_ROOT ? 0 : heap_find(heap, record.id);
        for (struct heap_value value; paths->holds[holder] && dump_value(&reader, &value);) {
            object_id held = value.type == JAVA_OBJECT ? heap_find(heap, value.bits) : 0;
            if (paths->steps[held] == PENDING && heap->holders[held] == holder)
                paths->steps[held] = reference_frame(&paths->summary, record.class_number, value);
        }
    }
    struct profile *profile = paths->summary.profile;
    VEC_EACH (root, &heap->roots)
        if (paths->steps[root->object] == PENDING)
            paths->steps[root->object] = profile_named_frame(
                profile, profile_text(profile, profile_format(profile, "root: %s", root->kind)));
    return dump_end(&reader);
}

static struct error *count_path(struct paths *paths, object_id target) {
    struct summary *summary = &paths->summary;
    struct heap *heap = summary->heap;
    object_id at = target;
    for (; at != HELD_BY_ROOT && !summary->stacks[at]; at = heap->holders[at])
        TRY_ALLOC(vec_push(&paths->climbed, at));
    stack_id stack = at == HELD_BY_ROOT ? 0 : summary->stacks[at];
    while (paths->climbed.count) {
        at = paths->climbed.items[--paths->climbed.count];
        if (paths->steps[at] == PENDING) { /* no field names it, so it is its holder's class */
            struct heap_value link = {.name = profile_string(heap->file.profile, TEXT("<class>"))};
            paths->steps[at] =
                reference_frame(summary, heap->graph.class_of[heap->holders[at]], link);
        }
        stack = summary->stacks[at] = push_folded(summary, stack, paths->steps[at]);
    }
    return count_object(summary, push_folded(summary, stack, object_frame(summary, target)),
                        heap_size(heap, target));
}

struct error *heap_add_paths(struct heap *heap, const char *classes, object_id object,
                             struct profile *profile, uint32_t source) {
    TRY(heap_need_holders(heap));
    size_t count = heap->graph.count;
    AUTO(paths_free)
    struct paths paths = {
        .summary = {.heap = heap, .profile = profile}, .classes = classes, .object = object};
    TRY_ALLOC((paths.steps = mem_zeroed(count, sizeof *paths.steps)) &&
              (paths.holds = mem_zeroed(count, sizeof *paths.holds)) &&
              (paths.summary.stacks = mem_zeroed(count, sizeof *paths.summary.stacks)));
    mark_paths(&paths);
    TRY(name_references(&paths));
    TRY(profile_check(profile));
    for (object_id target = 1; target < count; target++) {
        TRY(heap_poll(heap, target));
        if (is_target(&paths, target))
            TRY(count_path(&paths, target));
    }
    return write_sums(&paths.summary, "paths", source);
}

/* ---- Threads ---- */

/* Finds each root's stack in the heap's own profile. It is 0 for a root that is not a thread. */
static struct error *decode_stacks(struct heap *heap, id_list *stacks) {
    AUTO(vec_free) id_list frames = {0};
    VEC_EACH (root, &heap->roots) {
        const struct hprof_trace *trace =
            root->trace ? hprof_find_trace(&heap->file, root->trace) : NULL;
        stack_id stack = 0;
        if (trace)
            TRY(hprof_trace_frames(&heap->file, trace, &frames));
        while (frames.count)
            stack = stack_push(&heap->file.profile->stacks, stack, frames.items[--frames.count]);
        TRY_ALLOC(vec_push(stacks, stack));
    }
    return profile_check(heap->file.profile);
}

struct error *heap_add_threads(struct heap *heap, const char *const *names, struct profile *profile,
                               uint32_t source) {
    static const struct column_spec columns[] = {
        COLUMN_TID, COLUMN_THREAD, FIELD("object", UNIT_ADDRESS), METRIC("threads", UNIT_COUNT)};
    AUTO(vec_free) id_list stacks = {0};
    AUTO(vec_free) id_list frames = {0};
    AUTO(translation_free) struct translation translation = {0};
    TRY(heap_need_file(heap));
    TRY(decode_stacks(heap, &stacks));
    TRY(translation_init(&translation, profile, heap->file.profile));
    if (heap->file.is_from_agent && !heap->file.is_jvmpi)
        profile_note(profile,
                     "this agent records where each thread was created, not what it was running");
    struct kind *kind = profile_kind(profile, "threads", columns, COUNT_OF(columns));
    AUTO(event_writer_end) struct event_writer writer = event_writer_begin(profile, kind);
    writer.source = source;
    for (size_t i = 0; i < heap->roots.count; i++) {
        const struct heap_root *root = &heap->roots.items[i];
        if (strcmp(root->kind, THREAD_ROOT) != 0)
            continue;
        stack_id stack = 0;
        TRY_ALLOC(stack_frames(&heap->file.profile->stacks, stacks.items[i], &frames));
        VEC_EACH (frame, &frames)
            stack = stack_push(&profile->stacks, stack, translate_frame(&translation, *frame));
        string_id stated = (string_id)int_map_get(&heap->file.thread_names, root->thread);
        string_id name = stated ? translate_string(&translation, stated)
                                : profile_string(profile, text_of(names[i]));
        event_writer_add(&writer, stack, (int64_t[]){root->thread, name, (int64_t)root->id, 1});
    }
    event_writer_end(&writer);
    TRY(profile_check(profile));
    return heap->mapping ? java_mapping_apply(heap->file.context, heap->mapping, profile) : NULL;
}
