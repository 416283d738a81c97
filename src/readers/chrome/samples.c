/* Joins the pieces of the V8 profiles that a trace embeds. */
#include "chrome.h"
#include "profsh/sorted_runs.h"
#include "profsh/v8.h"

#include <inttypes.h>

struct joined_profile {
    struct v8_samples samples;
    const struct profile_piece *first;
    struct error *damage;
};

struct joining {
    const struct reading *reading;
    VEC(struct joined_profile) profiles;
    struct int_map latest; /* by key: 1 + the index */
    struct tally orphans;
};

static void joining_free(struct joining *joining) {
    VEC_EACH (joined, &joining->profiles) {
        v8_samples_free(&joined->samples);
        error_free(joined->damage);
    }
    vec_free(&joining->profiles);
    int_map_free(&joining->latest);
}

static struct error *add_piece(struct joining *joining, const struct profile_piece *piece) {
    if (piece->is_first) {
        struct joined_profile begun = {v8_samples_begin(joining->reading->profile), piece, NULL};
        begun.samples.start = piece->time;
        TRY_ALLOC(vec_push(&joining->profiles, begun) &&
                  int_map_put(&joining->latest, piece->key, joining->profiles.count));
    }
    uint64_t number = int_map_get(&joining->latest, piece->key);
    if (!number) {
        tally_add(&joining->orphans, piece->data.start);
        return NULL;
    }
    struct joined_profile *joined = &joining->profiles.items[number - 1];
    if (!joined->damage) {
        AUTO(json_free) struct json json = json_over(joining->reading->input, piece->data);
        v8_samples_read(&joined->samples, &json);
        joined->damage = json_check(&json);
    }
    return NULL;
}

/* The rest of the trace is still of use, so a damaged profile is only a warning. */
static struct error *write_joined(struct joined_profile *joined, const struct spans *spans,
                                  int64_t *origin) {
    struct error *error = joined->damage;
    joined->damage = NULL;
    if (!error && joined->samples.sampled_nodes.count) {
        error =
            v8_samples_write(&joined->samples, spans->threads.items[joined->first->thread].owner);
        *origin = MIN(*origin, joined->samples.start);
    }
    if (!error || error_is_fatal(error))
        return error;
    profile_warn(spans->profile, "offset %" PRIu64 ": a profile of samples was skipped: %s",
                 joined->first->data.start, error->message);
    error_free(error);
    return NULL;
}

struct error *write_profile_pieces(const struct reading *reading, const profile_pieces *pieces,
                                   const struct spans *spans, int64_t *origin) {
    AUTO(joining_free) struct joining joining = {.reading = reading};
    AUTO(time_order_free) struct time_order order = {0};
    TRY(time_order_begin(&order, pieces->items, pieces->count, sizeof *pieces->items));
    for (size_t index; time_order_next(&order, &index);)
        TRY(add_piece(&joining, &pieces->items[index]));
    VEC_EACH (joined, &joining.profiles)
        TRY(write_joined(joined, spans, origin));
    tally_warn_skipped(reading->profile, joining.orphans, "offset",
                       "a chunk of samples belongs to no Profile event");
    return NULL;
}
