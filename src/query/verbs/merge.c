/* merge and root: every kind of a view is copied, with its filters and rewrites applied. */
#include "copy.h"

#include <inttypes.h>

/* Single calls can be recovered only from whole threads with the stacks as they were entered. */
static bool keeps_entries(const struct view *view) {
    for (const struct filter *filter = view->filters; filter; filter = filter->earlier)
        if (filter->type != FILTER_MEMBERS)
            return false;
    return !view->needs_stacks && !view->leaves_changed && view->from == INT64_MIN &&
           view->to == INT64_MAX;
}

static stack_id root_of_value(struct profile *to, const struct scan *scan, const char *name,
                              enum unit unit, int64_t value) {
    string_id text;
    if (value == VALUE_NIL)
        text = profile_format(to, "(no %s)", name);
    else if (unit == UNIT_TEXT)
        text = profile_string(to, profile_text(scan->view->profile, (string_id)value));
    else
        text =
            profile_format(to, unit == UNIT_ADDRESS ? "%s 0x%" PRIx64 : "%s %" PRId64, name, value);
    return stack_push(&to->stacks, 0, profile_named_frame(to, profile_text(to, text)));
}

struct rooting {
    const char *name; /* NULL for a plain copy */
    struct field field;
    struct int_map known;
    stack_id roots[BATCH_SIZE];
};

static struct error *find_roots(struct rooting *rooting, struct transfer *transfer) {
    struct scan *scan = transfer->scan;
    int64_t *values = scan->scratch[0];
    scan_values(scan, &rooting->field, values);
    for (size_t row = 0; row < scan->batch->count; row++) {
        stack_id *root = &rooting->roots[row];
        if (!scan->keep[row] ||
            (*root = (stack_id)int_map_get(&rooting->known, (uint64_t)values[row])))
            continue;
        *root = root_of_value(transfer->writer.profile, scan, rooting->name, rooting->field.unit,
                              values[row]);
        TRY(profile_check(transfer->writer.profile));
        TRY_ALLOC(int_map_put(&rooting->known, (uint64_t)values[row], *root));
    }
    return NULL;
}

static void rooting_free(struct rooting *rooting) {
    int_map_free(&rooting->known);
}

/* False for a kind that cannot have this root. */
static bool find_root_field(const struct view *view, const struct kind *kind,
                            struct rooting *rooting) {
    struct error *error = view_find_field(view, kind, rooting->name, &rooting->field);
    error_free(error);
    return !error && kind->shape != STACKS_ARCS;
}

static struct error *copy_kind(struct copier *copier, const struct kind *kind, const char *root) {
    AUTO(transfer_free) struct transfer transfer = {0};
    AUTO(rooting_free) struct rooting rooting = {.name = root};
    AUTO(vec_free) id_list columns = {0};
    struct kind *target;
    TRY(transfer_open(&transfer, copier, kind, 0));
    if (!transfer.scan || (root && !find_root_field(copier->view, kind, &rooting)))
        return NULL;
    TRY(translate_kind(&copier->translation, kind, &target, &columns));
    target->entries &= keeps_entries(copier->view);
    target->counts_calls &= keeps_entries(copier->view);
    TRY(transfer_connect(&transfer, target));
    while (scan_next(transfer.scan)) {
        if (root)
            TRY(find_roots(&rooting, &transfer));
        transfer_read(&transfer);
        transfer_write(&transfer, root ? rooting.roots : NULL);
    }
    return scan_finish(transfer.scan);
}

static struct error *copy_view(struct view *view, const char *root, struct profile *profile) {
    AUTO(copier_free) struct copier copier = {0};
    TRY(copier_init(&copier, view, profile));
    VEC_EACH (kind, &view->profile->kinds)
        TRY(copy_kind(&copier, *kind, root));
    return profile_check(profile);
}

struct error *view_merge(struct view *const *views, size_t count, struct view **result) {
    AUTO(profile_release) struct profile *profile = profile_create();
    TRY_ALLOC(profile);
    bool all_chose_a_kind = true;
    for (size_t i = 0; i < count; i++) {
        TRY(copy_view(views[i], NULL, profile));
        all_chose_a_kind &= chose_same_event(views[0], views[i]);
    }
    TRY(view_of_copy(views[0], profile, result));
    (*result)->may_leave_inputs_out &= all_chose_a_kind;
    return NULL;
}

struct error *view_root(struct view *view, const char *name, struct view **result) {
    struct measure measure;
    struct field field;
    TRY(view_leading_measure(view, &measure));
    TRY(view_find_field(view, measure.kind, name, &field));
    if (measure.kind->shape == STACKS_ARCS)
        return error_of_kind(ERROR_NOT_APPLICABLE,
                             "root needs stacks, but this trace has only caller-callee arcs");
    AUTO(profile_release) struct profile *profile = profile_create();
    TRY_ALLOC(profile);
    TRY(copy_view(view, name, profile));
    return view_of_copy(view, profile, result);
}
