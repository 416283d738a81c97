/* Works out which of the six record layouts a log has. A log does not say, so each layout is tried
 * on its first bytes. */
#include "jprof.h"

#define FIRST_PAGE_END 4096

static const struct jprof_layout layouts[] = {
    {3, 8, 24}, {3, 4, 16}, {2, 8, 24}, {2, 4, 12}, {1, 8, 16}, {1, 4, 8},
};

struct jprof_survey jprof_survey(const struct jprof_layout *layout, struct text bytes,
                                 size_t most) {
    struct jprof_survey survey = {.layout = layout};
    while (survey.records < most && bytes.size - survey.size >= layout->header_size) {
        const uint8_t *start = (const uint8_t *)bytes.data + survey.size;
        struct jprof_record record;
        if (!jprof_decode(layout, start, &record) ||
            jprof_record_size(layout, &record) > bytes.size - survey.size)
            break;
        const uint8_t *addresses = start + layout->header_size;
        survey.records++;
        survey.addressed += record.count && load_le(addresses, layout->word_size) >= FIRST_PAGE_END;
        survey.doubled += record.count >= 2 &&
                          !memcmp(addresses, addresses + layout->word_size, layout->word_size);
        survey.size += jprof_record_size(layout, &record);
    }
    return survey;
}

struct jprof_survey jprof_best_survey(struct text head) {
    struct jprof_survey best = {.layout = layouts};
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        struct jprof_survey survey = jprof_survey(&layouts[i], head, SIZE_MAX);
        if (survey.size > best.size)
            best = survey;
    }
    return best;
}
