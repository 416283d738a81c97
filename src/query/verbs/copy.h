/* Copies what a view shows into a new profile, for the verbs that change events. */
#ifndef PROFSH_QUERY_VERBS_COPY_H
#define PROFSH_QUERY_VERBS_COPY_H

#include "../measure.h"
#include "profsh/event_writer.h"
#include "profsh/merge.h"

struct copier {
    struct view *view;
    struct translation translation;
    struct stack_copier stacks;
};

/* Copies the view's sources, facts and messages at once. */
MUST_USE struct error *copier_init(struct copier *copier, struct view *view,
                                   struct profile *profile);
void copier_free(struct copier *copier);

/* Where one column of the new kind comes from. */
struct feed {
    bool is_present;
    struct field field;
};

/* The copying of one kind's events. */
struct transfer {
    struct copier *copier;
    struct scan *scan;
    struct event_writer writer;
    struct feed *feeds;
    /* Otherwise a clipped event is copied as its part, so that it can be clipped again. */
    bool keeps_fields_whole;
    int64_t (*values)[BATCH_SIZE]; /* by column of the new kind, for the scan's batch */
};

/* Opens the scan, or leaves it NULL if the view's filters name a field that this kind lacks and
 * the kind is not the current one: such a kind is left out. */
MUST_USE struct error *transfer_open(struct transfer *transfer, struct copier *copier,
                                     const struct kind *kind, unsigned flags);
/* Adds the view's labels to `target` as fields. Each column of `target` then takes its values from
 * the column of the same name. */
MUST_USE struct error *transfer_connect(struct transfer *transfer, struct kind *target);
/* Fills `values`, which the caller may then change. */
void transfer_read(struct transfer *transfer);
/* Writes the kept rows; `roots`, if not NULL, has the stack to put beneath each. */
void transfer_write(struct transfer *transfer, const stack_id *roots);
void transfer_free(struct transfer *transfer);

/* Seals the profile, joins its kinds, and opens a view of it that measures what `original` does. */
MUST_USE struct error *view_of_copy(const struct view *original, struct profile *profile,
                                    struct view **result);
/* The kind of this name, or else the first that counts the same event; or NULL. */
const struct kind *find_kind_of_event(const struct profile *profile, const char *name);
/* Whether both views have chosen a kind, and those are of one event. */
bool chose_same_event(const struct view *view, const struct view *other);

#endif
