/* Joins profiles: the parts of one input, or many inputs. */
#ifndef PROFSH_MERGE_H
#define PROFSH_MERGE_H

#include "profsh/profile.h"

/* Translates the ids of one profile into another's, copying what is asked for. With only `to` and
 * `from` set, it takes the ids of strings to be the same in both. */
struct translation {
    struct profile *to;
    const struct profile *from;
    string_id *strings;
    function_id *functions;
    frame_id *frames;
    uint32_t first_source; /* the new number of source 0; translate_description sets it */
};

MUST_USE struct error *translation_init(struct translation *translation, struct profile *to,
                                        const struct profile *from);
void translation_free(struct translation *translation);
string_id translate_string(struct translation *translation, string_id id);
frame_id translate_frame(struct translation *translation, frame_id id);
/* Finds or creates the kind that pools with `kind`; `positions` gets the index of each column.
 * Call translate_description first. */
MUST_USE struct error *translate_kind(struct translation *translation, const struct kind *kind,
                                      struct kind **pooled, id_list *positions);
/* Copies sources, modules, facts and messages. Sources are numbered on from those of `to`. */
void translate_description(struct translation *translation);

enum absorb_mode {
    ABSORB_APPEND,     /* stacks are concatenated: fastest, for the few parts of one file */
    ABSORB_SHARE,      /* equal stacks are shared: smallest, for many inputs */
    ABSORB_SAME_NAMES, /* the part was filled while it had the profile's names */
};

/* Exchanges the strings, functions, frames, modules and stacks, and the arena. */
void profile_swap_names(struct profile *a, struct profile *b);

/* Moves everything from `*part` to the end of `profile`, and releases the part, also on failure.
 * The events of a part without sources belong to the last source of `profile`. */
MUST_USE struct error *profile_absorb(struct profile *profile, struct profile **part,
                                      enum absorb_mode mode);

/* Makes one kind of those that count the same event without overlap: on different core types of a
 * hybrid processor, or in different inputs. */
MUST_USE struct error *profile_join_kinds(struct profile *profile);
/* A kind with the events of chosen[source] from each source for which that is not NULL. It has only
 * the metrics that all of them recorded, shares their data, and is kept for the next call. */
MUST_USE struct error *profile_combine_kinds(struct profile *profile,
                                             const struct kind *const *chosen,
                                             const struct kind **result);
/* A copy of the kind with one more metric, its last column: the values of a numeric field, with 0
 * for nil. The copy shares the kind's data, and is kept for the next call. */
MUST_USE struct error *profile_kind_summing(struct profile *profile, const struct kind *kind,
                                            int field, const struct kind **result);
/* Whether source_has_metric is true for every source that has a kind in `chosen`. */
bool all_have_metric(const struct profile *profile, const struct kind *const *chosen,
                     const struct kind *owner, const struct column_spec *metric);

/* Replaces the sums of a fleet by its single events, which reads the inputs again. Views stay
 * valid, but no scan may be in progress. Does nothing if no kind is `summed`. */
MUST_USE struct error *profile_load_single_events(struct context *context, struct profile *profile);
/* Whether a reader has left events for that function to read. */
bool profile_has_unloaded_events(const struct profile *profile);

/* The sums of events that have the same kind, stack and fields, in the order in which each first
 * appeared. */
struct event_sums {
    VEC(struct kind_sums) kinds;
};
/* Adds the events of a kind of `translation->from`; `stacks` has the new id of each stack. */
MUST_USE struct error *event_sums_add(struct event_sums *all, struct translation *translation,
                                      const struct kind *kind, const stack_id *stacks);
/* Gives the sums to their kinds, as events. */
MUST_USE struct error *event_sums_write(struct event_sums *all, struct profile *profile);
void event_sums_free(struct event_sums *all);
/* Like profile_absorb with ABSORB_SHARE, but adds the events to `sums` and frees the part's
 * memory. */
MUST_USE struct error *profile_absorb_summed(struct profile *profile, struct profile **part,
                                             struct event_sums *sums);

#endif
