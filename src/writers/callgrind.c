/* Callgrind's format: the cost of each line, and of the calls from each line.
 *
 * Its readers take a function's inclusive cost to be the sum of the calls to it. To make that our
 * `total`, a call of a function that is already on the stack carries no cost, and the outermost
 * frames are called by "(all)", which is place 0. */
#include "samples.h"
#include "sink.h"

struct record {
    uint32_t place;
    function_id callee; /* 0 for the place's own cost */
    int64_t calls;
};

struct call_graph {
    struct samples samples;
    struct sink sink;
    size_t width;    /* the number of metrics */
    int call_metric; /* -1 unless calls were counted */
    VEC(struct record) records;
    int_list costs; /* `width` for each record */
    struct int_map record_numbers;
    int_list open;    /* `width` sums for the empty stack, and for each frame of the walk's */
    uint32_t *active; /* by function: how often it is in that stack */
    uint32_t *homes;  /* by function: its first place, whose file counts as its own */
    struct int_map files, modules, functions; /* the numbers that stand for their names */
};

static void call_graph_free(struct call_graph *graph) {
    samples_free(&graph->samples);
    sink_free(&graph->sink);
    vec_free(&graph->records);
    vec_free(&graph->costs);
    int_map_free(&graph->record_numbers);
    vec_free(&graph->open);
    free(graph->active);
    free(graph->homes);
    int_map_free(&graph->files);
    int_map_free(&graph->modules);
    int_map_free(&graph->functions);
}

/* `costs` may be NULL. */
static struct error *add_record(struct call_graph *graph, struct record record,
                                const int64_t *costs) {
    uint64_t key = (uint64_t)record.place << 32 | record.callee;
    uint64_t number = int_map_get(&graph->record_numbers, key);
    if (!number) {
        TRY_ALLOC(vec_push(&graph->records, (struct record){record.place, record.callee, 0}));
        TRY_ALLOC(int_map_put(&graph->record_numbers, key, number = graph->records.count));
        for (size_t i = 0; i < graph->width; i++)
            TRY_ALLOC(vec_push(&graph->costs, 0));
    }
    graph->records.items[number - 1].calls += record.calls;
    for (size_t i = 0; costs && i < graph->width; i++)
        graph->costs.items[(number - 1) * graph->width + i] += costs[i];
    return NULL;
}

static struct error *enter(void *shared, stack_id stack) {
    struct call_graph *graph = shared;
    uint32_t place = graph->samples.stacks.nodes.items[stack].frame;
    function_id function = samples_frame(&graph->samples, place)->function;
    const int64_t *own = samples_of_stack(&graph->samples, stack);
    graph->active[function]++;
    if (!graph->homes[function])
        graph->homes[function] = place;
    for (size_t i = 0; i < graph->width; i++)
        TRY_ALLOC(vec_push(&graph->open, own ? own[i] : 0));
    return own ? add_record(graph, (struct record){place, 0, 0}, own) : NULL;
}

static struct error *leave(void *shared, stack_id stack) {
    struct call_graph *graph = shared;
    const struct stack_node *nodes = graph->samples.stacks.nodes.items;
    const int64_t *own = samples_of_stack(&graph->samples, stack);
    graph->open.count -= graph->width;
    int64_t *sums = graph->open.items + graph->open.count, *outer_sums = sums - graph->width;
    for (size_t i = 0; i < graph->width; i++)
        outer_sums[i] += sums[i];
    struct record call = {nodes[nodes[stack].parent].frame,
                          samples_frame(&graph->samples, nodes[stack].frame)->function,
                          own && graph->call_metric >= 0 ? own[graph->call_metric] : 0};
    return add_record(graph, call, --graph->active[call.callee] ? NULL : sums);
}

/* Writes "KEY=(N)", and returns whether the name must still be written after it. */
static bool put_reference(struct buffer *out, const char *key, struct int_map *known, uint32_t id) {
    uint64_t number = int_map_get(known, id);
    bool is_new = !number;
    if (is_new)
        out->failed |= !int_map_put(known, id, number = known->count + 1);
    buffer_format(out, "%s=(%u)%s", key, (unsigned)number, is_new ? " " : "");
    return is_new;
}

static void put_path(struct call_graph *graph, const char *key, struct int_map *known,
                     string_id path) {
    struct buffer *out = &graph->sink.buffer;
    if (put_reference(out, key, known, path))
        put_line_text(out, path ? profile_text(graph->samples.profile, path) : TEXT("???"));
    buffer_add_byte(out, '\n');
}

static void put_function(struct call_graph *graph, function_id id, bool is_callee) {
    const struct profile *profile = graph->samples.profile;
    const struct function *function = &profile->functions.items[id];
    struct buffer *out = &graph->sink.buffer;
    string_id file = samples_frame(&graph->samples, graph->homes[id])->file;
    put_path(graph, is_callee ? "cob" : "ob", &graph->modules, function->module);
    put_path(graph, is_callee ? "cfi" : "fl", &graph->files, file);
    if (put_reference(out, is_callee ? "cfn" : "fn", &graph->functions, id)) {
        put_line_text(out, id ? profile_text(profile, function->name) : TEXT("(all)"));
        put_line_text(out, profile_text(profile, function->signature));
    }
    buffer_add_byte(out, '\n');
}

static void put_costs(struct call_graph *graph, const int64_t *costs) {
    for (size_t i = 0; i < graph->width; i++) {
        buffer_add_byte(&graph->sink.buffer, ' ');
        put_integer(&graph->sink.buffer, costs[i]);
    }
    buffer_add_byte(&graph->sink.buffer, '\n');
}

static bool has_metric_named(const struct samples *samples, const char *name) {
    VEC_EACH (metric, &samples->metrics)
        if (!strcmp(metric->name, name))
            return true;
    return false;
}

/* An event's name is one word. A name that must change gets underscores until no other has it. */
static struct error *name_events(struct samples *samples) {
    VEC_EACH (metric, &samples->metrics) {
        AUTO(buffer_free) struct buffer word = {0};
        for (const char *at = metric->name; *at; at++)
            buffer_add_byte(&word, (unsigned char)*at > ' ' ? *at : '_');
        TRY_ALLOC(!word.failed);
        const char *name =
            profile_chars(samples->profile, profile_string(samples->profile, buffer_text(&word)));
        if (!strcmp(name, metric->name))
            continue;
        while (has_metric_named(samples, name) && !samples->profile->failure)
            name = profile_chars(samples->profile, profile_format(samples->profile, "%s_", name));
        metric->name = name;
    }
    return profile_check(samples->profile);
}

static void write_header(struct call_graph *graph) {
    struct buffer *out = &graph->sink.buffer;
    buffer_add(out, TEXT("# callgrind format\nversion: 1\ncreator: profsh\npositions: line\n"));
    VEC_EACH (metric, &graph->samples.metrics) /* an event's long name keeps its unit */
        buffer_format(out, "event: %s : %s (%s)\n", metric->name, metric->name,
                      unit_name(metric->field.unit));
    buffer_add(out, TEXT("events:"));
    VEC_EACH (metric, &graph->samples.metrics)
        buffer_format(out, " %s", metric->name);
    buffer_add(out, TEXT("\nsummary:"));
    put_costs(graph, graph->open.items);
}

static struct error *write_records(struct call_graph *graph) {
    struct buffer *out = &graph->sink.buffer;
    function_id current = UINT32_MAX;
    for (size_t i = 0; i < graph->records.count; i++) {
        struct record record = graph->records.items[i];
        const struct frame *frame = samples_frame(&graph->samples, record.place);
        if (frame->function != current) {
            buffer_add_byte(out, '\n');
            put_function(graph, current = frame->function, false);
        }
        if (record.callee) {
            put_function(graph, record.callee, true);
            buffer_add(out, TEXT("calls="));
            put_integer(out, MAX(record.calls, 1)); /* readers take 0 to mean no call */
            buffer_add(out, TEXT(" 0\n"));
        }
        bool is_home = frame->file == samples_frame(&graph->samples, graph->homes[current])->file;
        put_integer(out, is_home ? frame->line : 0);
        put_costs(graph, graph->costs.items + i * graph->width);
        TRY(sink_step(&graph->sink));
    }
    return sink_finish(&graph->sink);
}

/* Readers sort by the first event. */
static void order_metrics(struct call_graph *graph) {
    struct samples *samples = &graph->samples;
    VEC_EACH (metric, &samples->metrics)
        if (metric->field.column == samples->measure.columns[0]) {
            struct sample_column main = *metric;
            *metric = samples->metrics.items[0];
            samples->metrics.items[0] = main;
        }
    bool counts_calls = view_counts_calls(samples->view, samples->measure.kind);
    VEC_EACH (metric, &samples->metrics)
        if (counts_calls && !strcmp(metric->name, "calls"))
            graph->call_metric = (int)(metric - samples->metrics.items);
}

struct error *write_callgrind(struct view *view, FILE *file) {
    AUTO(call_graph_free)
    struct call_graph graph = {.sink = {.context = view_context(view), .file = file},
                               .call_metric = -1};
    TRY(samples_open(&graph.samples, view,
                     SAMPLES_LINES | SAMPLES_EVERY_METRIC | SAMPLES_NOT_NEGATIVE));
    order_metrics(&graph);
    TRY(name_events(&graph.samples));
    TRY(samples_sum(&graph.samples));
    size_t function_count = graph.samples.profile->functions.count;
    graph.width = graph.samples.metrics.count;
    TRY_ALLOC(graph.active = mem_zeroed(function_count, sizeof *graph.active));
    TRY_ALLOC(graph.homes = mem_zeroed(function_count, sizeof *graph.homes));
    TRY(enter(&graph, 0));
    TRY(samples_walk(&graph.samples, enter, leave, &graph));
    write_header(&graph);
    return write_records(&graph);
}
