/* Turns records into events: arcs, or stacks if callgrind has put the callers into the names. */
#include "callgrind.h"

#include "profsh/event_writer.h"
#include "profsh/vocabulary.h"

#define JVM_DESCRIPTOR_BYTES "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_$/;[()"

enum { AT_SECTION, AT_TID, AT_PID, AT_PROCESS, AT_CALLS, OWN_COLUMNS };

struct builder {
    struct cost_file *file;
    struct profile *profile;
    struct event_writer writer;
    int columns[OWN_COLUMNS];
    bool has_stacks;
    struct int_map function_ids; /* by name: a caller is named without its object */
    id_list callers;
};

static void builder_free(struct builder *builder) {
    event_writer_end(&builder->writer);
    int_map_free(&builder->function_ids);
    vec_free(&builder->callers);
}

/* Takes the next part of a name such as f'2'caller'main, and skips the depths of recursion. A quote
 * within brackets is that of a Rust lifetime. */
static struct text take_name(const struct builder *builder, struct text *rest) {
    while (rest->size) {
        size_t size = 0;
        for (int depth = 0; size < rest->size; size++) {
            char byte = rest->data[size];
            bool opens = byte == '<' && size && size + 1 < rest->size &&
                         (rest->data[size + 1] == '\'' || rest->data[size + 1] == '&');
            depth += opens - (byte == '>' && depth);
            if (byte == '\'' && !depth && builder->file->creator == BY_CALLGRIND)
                break;
        }
        struct text name = {rest->data, size};
        *rest = text_after(*rest, MIN(size + 1, rest->size));
        if (builder->file->creator != BY_CALLGRIND || !text_to_u64(name, 10, &(uint64_t){0}))
            return name;
    }
    return TEXT("");
}

static bool has_callers(const struct builder *builder, string_id name) {
    struct text rest = profile_text(builder->profile, name);
    take_name(builder, &rest);
    return take_name(builder, &rest).size;
}

/* Our exports write a JVM's descriptor after the name. */
static size_t size_without_signature(const struct builder *builder, struct text name) {
    const char *start = builder->file->creator == BY_PROFSH ? memchr(name.data, '(', name.size) : 0;
    if (!start || start == name.data || text_ends(name, TEXT(")")) ||
        start + strspn(start, JVM_DESCRIPTOR_BYTES) != name.data + name.size)
        return name.size;
    return (size_t)(start - name.data);
}

static function_id function_of(struct builder *builder, struct function_key key) {
    struct profile *profile = builder->profile;
    struct text rest = profile_text(profile, key.name), name = take_name(builder, &rest);
    string_id module = profile_string(profile, text_base_name(profile_text(profile, key.object)));
    if (!name.size || text_equal(name, TEXT("???")))
        return profile_unknown_function(profile, module);
    size_t size = size_without_signature(builder, name);
    return profile_function(
        profile, (struct function){.name = profile_string(profile, (struct text){name.data, size}),
                                   .signature = profile_string(profile, text_after(name, size)),
                                   .module = module,
                                   .file = key.file});
}

static struct error *index_functions(struct builder *builder) {
    VEC_EACH (record, &builder->file->records) {
        function_id function = function_of(builder, record->key.function);
        string_id name = builder->profile->functions.items[function].name;
        TRY(profile_check(builder->profile));
        if (!int_map_get(&builder->function_ids, name))
            TRY_ALLOC(int_map_put(&builder->function_ids, name, function));
    }
    return NULL;
}

/* The stack of the callers that the name lists, innermost first. */
static stack_id stack_of_callers(struct builder *builder, string_id name) {
    struct profile *profile = builder->profile;
    struct text rest = profile_text(profile, name);
    take_name(builder, &rest);
    builder->callers.count = 0;
    for (struct text caller; (caller = take_name(builder, &rest)).size;) {
        uint64_t known = int_map_get(&builder->function_ids, profile_string(profile, caller));
        frame_id frame =
            known ? profile_frame(profile, (struct frame){.function = (function_id)known})
                  : profile_named_frame(profile, caller);
        if (!vec_push(&builder->callers, frame))
            profile_fail(profile, error_no_memory());
    }
    stack_id stack = 0;
    for (size_t i = builder->callers.count; i--;)
        stack = stack_push(&profile->stacks, stack, builder->callers.items[i]);
    return stack;
}

static stack_id push_function(struct builder *builder, stack_id caller, struct function_key key,
                              struct frame frame) {
    frame.function = function_of(builder, key);
    if (builder->has_stacks)
        caller = stack_of_callers(builder, key.name);
    return stack_push(&builder->profile->stacks, caller, profile_frame(builder->profile, frame));
}

/* With `has_costs` false, the event has only the record's calls. */
static struct error *write_event(struct builder *builder, stack_id stack,
                                 const struct record *record, bool has_costs) {
    const struct cost_file *file = builder->file;
    const struct part *part = &file->parts.items[record->key.part];
    int64_t *row = event_writer_row(&builder->writer, stack);
    if (!row)
        return profile_check(builder->profile);
    memset(row, 0, builder->writer.width * sizeof *row);
    for (size_t i = 0; has_costs && i < part->event_count; i++) {
        struct cost_column event = file->events.items[part->first_event + i];
        if (__builtin_mul_overflow(file->costs.items[record->first_cost + i], event.scale,
                                   &row[event.column]))
            return error_new("a sum overflows 64 bits");
    }
    row[builder->columns[AT_SECTION]] = part->section;
    row[builder->columns[AT_TID]] = part->tid;
    row[builder->columns[AT_PID]] = part->pid;
    row[builder->columns[AT_PROCESS]] = part->process;
    if (record->key.is_call && builder->columns[AT_CALLS] >= 0)
        row[builder->columns[AT_CALLS]] = record->calls;
    return NULL;
}

/* Our exports have a function "(all)", which calls the outermost frames and has the cost of events
 * without a stack. */
static bool is_root(const struct builder *builder, const struct record *record) {
    return builder->file->creator == BY_PROFSH &&
           text_equal(profile_text(builder->profile, record->key.function.name), TEXT("(all)"));
}

static struct error *write_record(struct builder *builder, const struct record *record) {
    const struct record_key *key = &record->key;
    struct frame place = {.address = key->address, .file = key->line_file, .line = key->line};
    stack_id stack = is_root(builder, record) ? 0 : push_function(builder, 0, key->function, place);
    if (!key->is_call)
        return write_event(builder, stack, record, true);
    if (!builder->has_stacks && stack)
        TRY(write_event(builder, push_function(builder, stack, key->callee, (struct frame){0}),
                        record, true));
    if (!record->calls || builder->file->creator == BY_PROFSH)
        return NULL;
    /* The calls are also the callee's own. */
    return write_event(builder, push_function(builder, 0, key->callee, (struct frame){0}), record,
                       false);
}

static void add_columns(struct builder *builder) {
    static const struct column_spec columns[] = {[AT_SECTION] = COLUMN_SECTION,
                                                 [AT_TID] = COLUMN_TID,
                                                 [AT_PID] = COLUMN_PID,
                                                 [AT_PROCESS] = COLUMN_PROCESS,
                                                 [AT_CALLS] = COLUMN_CALLS};
    struct cost_file *file = builder->file;
    /* Our exports say 1 where the trace did not count calls, and else have them as a cost too. */
    bool counts_calls = false;
    VEC_EACH (record, &file->records)
        counts_calls |= record->key.is_call && file->creator != BY_PROFSH;
    for (size_t i = 0; i < AT_CALLS; i++)
        builder->columns[i] = profile_column(file->profile, file->kind, columns[i]);
    builder->columns[AT_CALLS] = counts_calls
                                     ? profile_column(file->profile, file->kind, columns[AT_CALLS])
                                     : kind_find_metric(file->kind, "calls");
}

struct error *write_cost_events(struct cost_file *file) {
    AUTO(builder_free) struct builder builder = {.file = file, .profile = file->profile};
    VEC_EACH (record, &file->records)
        builder.has_stacks |= has_callers(&builder, record->key.function.name);
    if (builder.has_stacks)
        TRY(index_functions(&builder));
    file->kind->shape = builder.has_stacks ? STACKS_CUT : STACKS_ARCS;
    file->kind->counts_calls = builder.has_stacks;
    add_columns(&builder);
    TRY(profile_check(file->profile));
    builder.writer = event_writer_begin(file->profile, file->kind);
    VEC_EACH (record, &file->records)
        TRY(write_record(&builder, record));
    return NULL;
}
