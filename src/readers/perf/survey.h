/* Lets the workers do most of the scan of a large file.
 *
 * Only the record before tells where a record begins. So each worker guesses the first record of a
 * stretch of the file, and walks on from there. The scan uses a stretch only if it arrives at
 * exactly that place itself. A wrong guess therefore costs time, but changes no result. */
#ifndef PROFSH_READERS_PERF_SURVEY_H
#define PROFSH_READERS_PERF_SURVEY_H

#include "perf.h"

struct surveyed_record {
    struct record record; /* its body is in the stretch's arena */
    uint64_t end;
};

/* Whole records from `start` to `end`. None is compressed or has data that lies outside it. */
struct stretch {
    uint64_t start, end;
    VEC(struct surveyed_record) records; /* those that the scan has to see */
    struct arena arena;
};

struct survey {
    struct chunk records;
    bool big_endian;
    struct stretch *stretches; /* in order */
    size_t count, next;
};

/* The survey has no stretches if the records are few, or if there is only one worker. */
MUST_USE struct error *perf_survey(struct survey *survey, const struct recording *recording,
                                   struct chunk records);
/* The stretch that begins at this offset, or NULL. Offsets must not decrease between calls. */
static inline const struct stretch *survey_take(struct survey *survey, uint64_t offset) {
    while (survey->next < survey->count && survey->stretches[survey->next].start <= offset) {
        const struct stretch *stretch = &survey->stretches[survey->next++];
        if (stretch->start == offset)
            return stretch;
    }
    return NULL;
}
void survey_free(struct survey *survey);

#endif
