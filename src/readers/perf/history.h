/* What each thread was called, and what each process had mapped, at any moment of a recording.
 * Names belong to a thread id and mappings to a process id; the kernel reuses both. */
#ifndef PROFSH_READERS_PERF_HISTORY_H
#define PROFSH_READERS_PERF_HISTORY_H

#include "perf.h"
#include "profsh/thread_names.h"

struct history {
    struct symbolizer *symbolizer;
    VEC(struct address_space *) spaces;
    struct id_history process_spaces; /* 1 + the index into `spaces`, by pid */
    struct id_history address_widths; /* 32 or 64, by pid, once its vDSO has shown which */
    struct thread_names threads;
    struct address_space kernel;
    struct int_map unverified; /* the indexes of images that have no build id */
};

#define KERNEL_IMAGE "[kernel.kallsyms]"

/* What a record says about a mapping. */
struct mapped_code {
    int32_t pid;
    uint32_t protection;
    bool is_in_huge_pages; /* whose file, if any, is only a copy of the memory */
    struct mapping mapping;
    struct image_spec spec;
};

/* history.c */
MUST_USE struct error *perf_replay(struct recording *recording, struct history *history);
void perf_history_free(struct history *history);
/* The space that the process has at the end of the replay so far, made if need be. */
MUST_USE struct error *perf_current_space(struct history *history, int32_t pid,
                                          struct address_space **space);

/* mappings.c */
MUST_USE struct error *perf_map_whole_kernel(struct recording *recording, struct history *history);
MUST_USE struct error *perf_apply_mapping(struct recording *recording, struct history *history,
                                          const struct change *change);
MUST_USE struct error *perf_apply_kernel_symbol(struct history *history,
                                                const struct change *change);
/* Rejects the files without a recorded build id whose code is not of the size that was mapped.
 * `sampled` has a key for the index of each image that is worth checking. */
MUST_USE struct error *perf_reject_other_builds(const struct history *history,
                                                const struct int_map *sampled);

/* samples.c. The events keep their recorded times, of which `first_time` is the earliest. */
MUST_USE struct error *perf_read_samples(const struct recording *recording,
                                         const struct history *history, int64_t *first_time);

#endif
