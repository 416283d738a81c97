/* Folded stacks. Lines come depth first, so each shares its start with the one before. */
#include "samples.h"
#include "sink.h"

struct folding {
    struct samples samples;
    struct sink sink;
    struct buffer line;
    VEC(size_t) line_sizes; /* before each frame of `line` */
};

static void folding_free(struct folding *job) {
    samples_free(&job->samples);
    sink_free(&job->sink);
    buffer_free(&job->line);
    vec_free(&job->line_sizes);
}

static struct error *write_line(struct folding *job, struct text names, stack_id stack) {
    const int64_t *weight = samples_of_stack(&job->samples, stack);
    if (!weight || !*weight)
        return NULL;
    buffer_add(&job->sink.buffer, names);
    buffer_add_byte(&job->sink.buffer, ' ');
    put_integer(&job->sink.buffer, *weight);
    buffer_add_byte(&job->sink.buffer, '\n');
    return sink_step(&job->sink);
}

static struct error *enter(void *shared, stack_id stack) {
    struct folding *job = shared;
    struct buffer *line = &job->line;
    struct stack_node node = job->samples.stacks.nodes.items[stack];
    struct text name =
        profile_text(job->samples.profile, samples_function(&job->samples, node.frame)->name);
    TRY_ALLOC(vec_push(&job->line_sizes, line->size));
    if (node.parent)
        buffer_add_byte(line, ';');
    else if (text_starts(name, TEXT("#"))) /* would begin a comment */
        buffer_add_byte(line, '\\');
    size_t start = line->size;
    put_line_text(line, name);
    TRY_ALLOC(!line->failed);
    for (size_t i = start; i < line->size; i++)
        if (line->data[i] == ';')
            line->data[i] = ':';
    return write_line(job, buffer_text(line), stack);
}

static struct error *leave(void *shared, stack_id stack) {
    (void)stack;
    struct folding *job = shared;
    job->line.size = job->line_sizes.items[--job->line_sizes.count];
    return NULL;
}

struct error *write_folded(struct view *view, FILE *file) {
    AUTO(folding_free) struct folding job = {.sink = {.context = view_context(view), .file = file}};
    TRY(samples_open(&job.samples, view, SAMPLES_NOT_NEGATIVE));
    TRY(samples_sum(&job.samples));
    TRY(write_line(&job, TEXT("(no stack)"), 0));
    TRY(samples_walk(&job.samples, enter, leave, &job));
    return sink_finish(&job.sink);
}
