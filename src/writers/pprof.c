/* profile.proto, with one sample for each distinct stack and set of labels.
 *
 * A location is a frame with the calls that were inlined into it, which makes it a short stack of
 * places; `chains` numbers those. It has no address, so equal code from many machines adds up.
 * Protobuf lets fields come in any order, so each part is written when it is first needed. */
#include "samples.h"
#include "sink.h"

#include "profsh/pprof_format.h"

/* A stack as pprof sees it: its innermost location, and the stack that called that. */
struct link {
    uint32_t location;
    stack_id caller;
    uint64_t size; /* in bytes, of the numbers of all its locations */
};

struct encoder {
    struct samples samples;
    struct profile *profile;
    struct sink sink;
    struct buffer message, part;
    struct int_map strings, mappings, functions; /* each gives the number in the file */
    struct stack_table chains;
    struct link *links;      /* by stack */
    int_list label_keys;     /* by field: its name, then its unit */
    struct buffer labels;    /* every set of labels, encoded */
    int_list label_starts;   /* by set: where it is in that, and then the end */
    bool is_short_of_memory; /* for a number in one of the maps */
};

static void encoder_free(struct encoder *encoder) {
    samples_free(&encoder->samples);
    sink_free(&encoder->sink);
    buffer_free(&encoder->message);
    buffer_free(&encoder->part);
    int_map_free(&encoder->strings);
    int_map_free(&encoder->mappings);
    int_map_free(&encoder->functions);
    stack_table_free(&encoder->chains);
    free(encoder->links);
    vec_free(&encoder->label_keys);
    buffer_free(&encoder->labels);
    vec_free(&encoder->label_starts);
}

/* ---- Strings, mappings, functions and locations ---- */

/* Numbers the keys of a map from 1. True if this one is new. */
static bool number_key(struct encoder *encoder, struct int_map *map, uint64_t key,
                       uint64_t *number) {
    if ((*number = int_map_get(map, key)))
        return false;
    *number = map->count + 1;
    encoder->is_short_of_memory |= !int_map_put(map, key, *number);
    return true;
}

static uint64_t string_number(struct encoder *encoder, string_id id) {
    uint64_t number = 0;
    if (id && number_key(encoder, &encoder->strings, id, &number))
        proto_put_bytes(&encoder->sink.buffer, PPROF_STRING, profile_text(encoder->profile, id));
    return number;
}

static uint64_t word_number(struct encoder *encoder, const char *word) {
    return string_number(encoder, profile_string(encoder->profile, text_of(word)));
}

static void write_comment(struct encoder *encoder, const char *prefix, const char *text) {
    string_id comment = profile_format(encoder->profile, "%s%s", prefix, text);
    proto_put_number(&encoder->sink.buffer, PPROF_COMMENT, string_number(encoder, comment));
}

static uint64_t mapping_number(struct encoder *encoder, string_id module) {
    uint64_t number = 0;
    if (!module || !number_key(encoder, &encoder->mappings, module, &number))
        return number;
    proto_put_number(&encoder->part, PPROF_ID, number);
    proto_put_number(&encoder->part, MAPPING_FILE, string_number(encoder, module));
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
        proto_put_number(&encoder->part, field, true);
    proto_put_message(&encoder->sink.buffer, PPROF_MAPPING, &encoder->part);
    return number;
}

/* In pprof a file belongs to the function, not to the line. A signature follows the system name. */
static uint64_t function_number(struct encoder *encoder, struct frame frame) {
    uint64_t number, key = (uint64_t)frame.function << 32 | frame.file;
    if (!number_key(encoder, &encoder->functions, key, &number))
        return number;
    struct profile *profile = encoder->profile;
    struct function function = profile->functions.items[frame.function];
    string_id system_name = profile_format(profile, "%s%s", profile_chars(profile, function.name),
                                           profile_chars(profile, function.signature));
    proto_put_number(&encoder->part, PPROF_ID, number);
    proto_put_number(&encoder->part, FUNCTION_NAME, string_number(encoder, function.name));
    proto_put_number(&encoder->part, FUNCTION_SYSTEM_NAME, string_number(encoder, system_name));
    proto_put_number(&encoder->part, FUNCTION_FILE, string_number(encoder, frame.file));
    proto_put_message(&encoder->sink.buffer, PPROF_FUNCTION, &encoder->part);
    if (function.unknown && !function.module)
        write_comment(encoder, PPROF_UNKNOWN_PREFIX, profile_chars(profile, function.name));
    return number;
}

static struct error *write_location(struct encoder *encoder, uint32_t location) {
    const struct stack_node *nodes = encoder->chains.nodes.items;
    string_id module = samples_function(&encoder->samples, nodes[location].frame)->module;
    proto_put_number(&encoder->message, PPROF_ID, location);
    proto_put_number(&encoder->message, LOCATION_MAPPING, mapping_number(encoder, module));
    for (uint32_t chain = location; chain; chain = nodes[chain].parent) {
        struct frame frame = *samples_frame(&encoder->samples, nodes[chain].frame);
        uint64_t function = function_number(encoder, frame);
        proto_put_number(&encoder->part, LINE_FUNCTION, function);
        proto_put_number(&encoder->part, LINE_NUMBER, frame.line);
        proto_put_message(&encoder->message, LOCATION_LINE, &encoder->part);
    }
    proto_put_message(&encoder->sink.buffer, PPROF_LOCATION, &encoder->message);
    return sink_step(&encoder->sink);
}

static struct error *write_locations(struct encoder *encoder) {
    const struct samples *samples = &encoder->samples;
    const struct stack_node *nodes = samples->stacks.nodes.items;
    TRY_ALLOC(encoder->links = mem_zeroed(samples->stacks.nodes.count, sizeof(struct link)));
    TRY_ALLOC(stack_table_init(&encoder->chains));
    for (stack_id stack = 1; stack < samples->stacks.nodes.count; stack++) {
        struct stack_node node = nodes[stack];
        bool is_inlined = node.parent && samples_frame(samples, node.frame)->inlined &&
                          samples_function(samples, node.frame)->module ==
                              samples_function(samples, nodes[node.parent].frame)->module;
        struct link link =
            is_inlined ? encoder->links[node.parent] : (struct link){.caller = node.parent};
        TRY_ALLOC(link.location = stack_push(&encoder->chains, link.location, node.frame));
        encoder->links[stack] = link;
    }
    for (uint32_t location = 1; location < encoder->chains.nodes.count; location++)
        TRY(write_location(encoder, location));
    return NULL;
}

/* ---- Long chains ----
 *
 * Each sample spells its whole stack, so a chain with a sample at every link, as a linked list in a
 * heap has, would grow with the square of its length. There, a deep caller that is on the stack
 * already is left out. That changes no function's self or total cost. */

enum { FRAMES_ALWAYS_WRITTEN = 1 << 24, MEAN_DEPTH_OF_A_CHAIN = 1000, DEPTH_KEPT_WHOLE = 64 };

struct shortening {
    struct link *links;
    uint32_t *times_on_stack; /* by location */
    stack_id *kept;           /* by stack: the one that stands for it as a caller */
    size_t depth;
};

static struct error *enter_chain(void *shared, stack_id stack) {
    struct shortening *job = shared;
    struct link *link = &job->links[stack];
    bool is_repeat = job->times_on_stack[link->location]++ > 0;
    link->caller = job->kept[link->caller];
    job->kept[stack] = ++job->depth > DEPTH_KEPT_WHOLE && is_repeat ? link->caller : stack;
    return NULL;
}

static struct error *leave_chain(void *shared, stack_id stack) {
    struct shortening *job = shared;
    job->times_on_stack[job->links[stack].location]--;
    job->depth--;
    return NULL;
}

static struct error *count_frames(const struct encoder *encoder, uint64_t *frames) {
    const struct samples *samples = &encoder->samples;
    AUTO_FREE uint32_t *depths = mem_zeroed(samples->stacks.nodes.count, sizeof *depths);
    TRY_ALLOC(depths);
    for (stack_id stack = 1; stack < samples->stacks.nodes.count; stack++)
        depths[stack] = depths[encoder->links[stack].caller] + 1;
    for (size_t row = 0; row < samples->row_count; row++)
        *frames += depths[samples_row(samples, row)->stack];
    return NULL;
}

static struct error *shorten_long_chains(struct encoder *encoder) {
    const struct samples *samples = &encoder->samples;
    uint64_t frames = 0;
    TRY(count_frames(encoder, &frames));
    if (frames <= MAX(FRAMES_ALWAYS_WRITTEN, (uint64_t)samples->row_count * MEAN_DEPTH_OF_A_CHAIN))
        return NULL;
    AUTO_FREE uint32_t *times = mem_zeroed(encoder->chains.nodes.count, sizeof *times);
    AUTO_FREE stack_id *kept = mem_zeroed(samples->stacks.nodes.count, sizeof *kept);
    TRY_ALLOC(times && kept);
    write_comment(encoder, PPROF_NOTE_PREFIX,
                  "repeats of a frame were left out deep in its very long stacks; "
                  "each function's self and total are unchanged");
    return samples_walk(samples, enter_chain, leave_chain,
                        &(struct shortening){encoder->links, times, kept, 0});
}

/* ---- Samples ---- */

/* A sample is stored straight into the output, since these are most of a file. */

enum { LONGEST_FIELD = 1 + PROTO_LONGEST_VARINT };

static size_t varint_size(uint64_t value) {
    size_t size = 1;
    while (value >>= 7)
        size++;
    return size;
}

/* Stores the start of a field whose contents take `size` bytes. */
static char *store_start(char *at, unsigned field, uint64_t size) {
    *at++ = (char)(field << 3 | PROTO_BYTES);
    return proto_store_varint(at, size);
}

/* The locations of a stack, as they were stored in the output. */
struct stored_stack {
    stack_id stack;
    size_t end; /* an offset */
};

/* Locations go from the innermost outwards. The previous sample usually has most of the same
 * callers, and those are copied from it. A caller has a lower id than its callees. */
static char *store_locations(char *at, const struct link *links, stack_id stack, stack_id previous,
                             const char *previous_end) {
    while (stack != previous) {
        if (stack > previous) {
            at = proto_store_varint(at, links[stack].location);
            stack = links[stack].caller;
        } else {
            previous = links[previous].caller;
        }
    }
    return mempcpy(at, previous_end - links[stack].size, links[stack].size);
}

static size_t field_size(size_t contents) {
    return 1 + varint_size(contents) + contents;
}

static void write_sample(const struct encoder *encoder, const struct sample_row *row,
                         struct stored_stack *previous, struct buffer *out) {
    size_t metric_count = encoder->samples.metrics.count, values_size = 0;
    for (size_t i = 0; i < metric_count; i++)
        values_size += varint_size((uint64_t)row->metrics[i]);
    const int64_t *labels = &encoder->label_starts.items[row->labels];
    size_t stack_size = encoder->links[row->stack].size,
           labels_size = (size_t)(labels[1] - labels[0]);
    size_t size = field_size(stack_size) + field_size(values_size) + labels_size;
    size_t end = out->size + LONGEST_FIELD + size;
    if (end > out->capacity && !vec_grow(&out->data, &out->capacity, end, 1)) {
        out->failed = true;
        return;
    }
    char *at = store_start(out->data + out->size, PPROF_SAMPLE, size);
    at = store_start(at, SAMPLE_LOCATION, stack_size);
    at =
        store_locations(at, encoder->links, row->stack, previous->stack, out->data + previous->end);
    *previous = (struct stored_stack){row->stack, (size_t)(at - out->data)};
    at = store_start(at, SAMPLE_VALUE, values_size);
    for (size_t i = 0; i < metric_count; i++)
        at = proto_store_varint(at, (uint64_t)row->metrics[i]);
    if (labels_size)
        at = mempcpy(at, encoder->labels.data + labels[0], labels_size);
    out->size = (size_t)(at - out->data);
}

static bool has_weight(const struct samples *samples, const struct sample_row *row) {
    for (size_t i = 0; i < samples->metrics.count; i++)
        if (row->metrics[i])
            return true;
    return false;
}

static void write_rows(const void *shared, size_t first, size_t end, struct buffer *out) {
    const struct encoder *encoder = shared;
    struct stored_stack previous = {0};
    for (size_t index = first; index < end; index++) {
        const struct sample_row *row = samples_row(&encoder->samples, index);
        if (has_weight(&encoder->samples, row))
            write_sample(encoder, row, &previous, out);
    }
}

static void encode_label(struct encoder *encoder, size_t field, int64_t value) {
    const int64_t *key = &encoder->label_keys.items[2 * field];
    proto_put_number(&encoder->part, LABEL_KEY, (uint64_t)key[0]);
    if (encoder->samples.fields.items[field].field.unit == UNIT_TEXT)
        proto_put_number(&encoder->part, LABEL_TEXT, string_number(encoder, (string_id)value));
    else
        proto_put_number(&encoder->part, LABEL_NUMBER, (uint64_t)value);
    proto_put_number(&encoder->part, LABEL_UNIT, (uint64_t)key[1]);
    proto_put_message(&encoder->labels, SAMPLE_LABEL, &encoder->part);
}

/* Encodes each set of labels that a written sample has. The texts of others stay out of the file.
 */
static struct error *encode_labels(struct encoder *encoder) {
    const struct samples *samples = &encoder->samples;
    AUTO_FREE bool *is_used = mem_zeroed(samples->label_set_count, sizeof *is_used);
    TRY_ALLOC(is_used && vec_push(&encoder->label_starts, 0));
    for (size_t index = 0; index < samples->row_count; index++) {
        const struct sample_row *row = samples_row(samples, index);
        is_used[row->labels] = is_used[row->labels] || has_weight(samples, row);
    }
    for (size_t set = 0; set < samples->label_set_count; set++) {
        for (size_t i = 0; is_used[set] && i < samples->fields.count; i++)
            if (samples_labels(samples, set)[i] != VALUE_NIL)
                encode_label(encoder, i, samples_labels(samples, set)[i]);
        TRY_ALLOC(!encoder->labels.failed &&
                  vec_push(&encoder->label_starts, (int64_t)encoder->labels.size));
        TRY(sink_step(&encoder->sink));
    }
    return NULL;
}

static struct error *write_samples(struct encoder *encoder) {
    struct link *links = encoder->links;
    for (stack_id stack = 1; stack < encoder->samples.stacks.nodes.count; stack++)
        links[stack].size = links[links[stack].caller].size + varint_size(links[stack].location);
    TRY(encode_labels(encoder));
    return sink_write_records(&encoder->sink, encoder->samples.row_count, write_rows, encoder);
}

/* Events with equal labels become one sample, which would lose a length that each of them has. */
static bool is_label(const struct column_spec *spec) {
    return !spec->is_metric && spec->accrual == ACCRUES_AT_START &&
           !column_with_trait(spec, TRAIT_PER_EVENT);
}

static struct error *choose_labels(struct encoder *encoder) {
    struct samples *samples = &encoder->samples;
    VEC_EACH (spec, &samples->measure.kind->columns)
        if (is_label(spec))
            TRY(samples_add_field(samples, spec->name));
    for (size_t i = 0; view_label_name(samples->view, i); i++)
        TRY(samples_add_field(samples, view_label_name(samples->view, i)));
    VEC_EACH (column, &samples->fields) {
        int64_t name = (int64_t)word_number(encoder, column->name);
        int64_t unit = (int64_t)word_number(encoder, unit_long_name(column->field.unit));
        TRY_ALLOC(vec_push(&encoder->label_keys, name) && vec_push(&encoder->label_keys, unit));
    }
    return NULL;
}

/* ---- What the profile says of itself ---- */

static void write_comments(struct encoder *encoder) {
    const struct kind *kind = encoder->samples.measure.kind;
    write_comment(encoder, PPROF_KIND_PREFIX, kind->name);
    VEC_EACH (spec, &kind->columns)
        if (spec->is_metric && spec->alias) {
            string_id pair = profile_format(encoder->profile, "%s=%s", spec->alias, spec->name);
            write_comment(encoder, PPROF_ALIAS_PREFIX, profile_chars(encoder->profile, pair));
        }
    if (kind->shape != STACKS_FULL)
        write_comment(encoder, PPROF_CUT_STACKS, "");
    if (view_counts_calls(encoder->samples.view, kind))
        write_comment(encoder, PPROF_COUNTED_CALLS, "");
    VEC_EACH (message, &encoder->profile->messages)
        write_comment(encoder,
                      message->level == MESSAGE_WARNING ? PPROF_WARNING_PREFIX : PPROF_NOTE_PREFIX,
                      profile_chars(encoder->profile, message->text));
}

static struct error *write_description(struct encoder *encoder) {
    struct buffer *out = &encoder->sink.buffer;
    VEC_EACH (metric, &encoder->samples.metrics) {
        proto_put_number(&encoder->part, TYPE_NAME, word_number(encoder, metric->name));
        proto_put_number(&encoder->part, TYPE_UNIT,
                         word_number(encoder, unit_long_name(metric->field.unit)));
        proto_put_message(out, PPROF_SAMPLE_TYPE, &encoder->part);
    }
    const char *main_metric = measure_spec(&encoder->samples.measure, 0)->name;
    proto_put_number(out, PPROF_DEFAULT_TYPE, word_number(encoder, main_metric));
    struct extent extent;
    TRY(query_extent(encoder->samples.view, &extent));
    int64_t duration = MAX(extent.end, 0);
    VEC_EACH (source, &encoder->profile->sources)
        duration = MAX(duration, source->duration);
    proto_put_number(out, PPROF_DURATION, (uint64_t)duration);
    write_comments(encoder);
    return NULL;
}

struct error *write_pprof(struct view *view, FILE *file) {
    AUTO(encoder_free)
    struct encoder encoder = {.profile = view_profile(view),
                              .sink = {.context = view_context(view), .file = file}};
    TRY(samples_open(&encoder.samples, view, SAMPLES_LINES | SAMPLES_EVERY_METRIC));
    TRY(sink_compress(&encoder.sink));
    proto_put_bytes(&encoder.sink.buffer, PPROF_STRING, TEXT(""));
    TRY(write_description(&encoder));
    TRY(choose_labels(&encoder));
    TRY(samples_sum(&encoder.samples));
    TRY(write_locations(&encoder));
    TRY(shorten_long_chains(&encoder));
    TRY(write_samples(&encoder));
    TRY_ALLOC(!encoder.is_short_of_memory);
    TRY(profile_check(encoder.profile));
    return sink_finish(&encoder.sink);
}
