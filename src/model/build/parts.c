/* Reads one input on several workers. */
#include "profsh/parts.h"
#include "profsh/merge.h"

/* Below this, a second worker costs more than it saves. */
#define SMALLEST_PART ((uint64_t)64 << 10)

/* The first place at or after `offset` where a part can begin. */
static struct error *find_bound(const struct input *input, uint64_t offset, uint64_t limit,
                                bool (*can_begin)(struct text line), uint64_t *bound) {
    struct window window = window_over(input, offset - 1, limit);
    struct text line;
    window_line(&window, &line);
    do
        *bound = window_offset(&window);
    while (can_begin && window_line(&window, &line) && !can_begin(line));
    return window_end(&window);
}

struct error *split_text(const struct input *input, unsigned jobs, uint64_t start, uint64_t limit,
                         bool (*can_begin)(struct text line), struct text_parts *parts) {
    uint64_t size = limit - start;
    size_t wanted = limit == INPUT_SIZE_UNKNOWN ? 1 : workers_for(jobs, size, SMALLEST_PART);
    parts->count = 0;
    parts->bounds[0] = start;
    for (size_t i = 1; i < wanted; i++) {
        uint64_t bound;
        TRY(find_bound(input, start + size / wanted * i, limit, can_begin, &bound));
        if (bound > parts->bounds[parts->count] && bound < limit)
            parts->bounds[++parts->count] = bound;
    }
    parts->bounds[++parts->count] = limit;
    return NULL;
}

struct parts_job {
    part_reader *read;
    void *shared;
    struct profile **profiles;
};

static struct error *read_part(void *shared, size_t index) {
    struct parts_job *job = shared;
    if (index)
        TRY_ALLOC(job->profiles[index] = profile_create());
    TRY(job->read(job->shared, index, job->profiles[index]));
    id_index_free(&job->profiles[index]->stacks.branches); /* lowers the peak of memory */
    return profile_check(job->profiles[index]);
}

struct error *read_in_parts(struct context *context, struct profile *profile, size_t count,
                            part_reader *read, void *shared) {
    return read_in_parts_and_finish(context, profile, count, read, NULL, shared);
}

struct error *read_in_parts_and_finish(struct context *context, struct profile *profile,
                                       size_t count, part_reader *read,
                                       struct error *(*finish)(void *shared), void *shared) {
    AUTO_FREE struct profile **profiles = mem_zeroed(count, sizeof(struct profile *));
    TRY_ALLOC(profiles);
    profiles[0] = profile; /* the first part needs no copying */
    struct error *error =
        workers_run(context, count, read_part, &(struct parts_job){read, shared, profiles});
    if (!error && finish)
        error = finish(shared);
    for (size_t i = 1; i < count; i++) {
        if (!error)
            error = profile_absorb(profile, &profiles[i], ABSORB_APPEND);
        profile_release(&profiles[i]);
    }
    return error;
}
