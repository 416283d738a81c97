#include "copy.h"

#include "profsh/event_names.h"

static frame_id copy_frame(void *translation, frame_id frame) {
    return translate_frame(translation, frame);
}

struct error *copier_init(struct copier *copier, struct view *view, struct profile *profile) {
    TRY(view_settle(view));
    copier->view = view;
    TRY(profile_load_single_events(view->context, view->profile));
    profile->is_difference |= view->profile->is_difference;
    TRY(translation_init(&copier->translation, profile, view->profile));
    translate_description(&copier->translation);
    copier->stacks = (struct stack_copier){.from = view->stacks,
                                           .to = &profile->stacks,
                                           .copy_frame = copy_frame,
                                           .owner = &copier->translation};
    return profile_check(profile);
}

void copier_free(struct copier *copier) {
    translation_free(&copier->translation);
    stack_copier_free(&copier->stacks);
}

struct error *transfer_open(struct transfer *transfer, struct copier *copier,
                            const struct kind *kind, unsigned flags) {
    struct measure measure;
    transfer->copier = copier;
    TRY(view_leading_measure(copier->view, &measure));
    struct error *error = scan_open(copier->view, kind, flags | SCAN_BOTH, &transfer->scan);
    if (!error || error->kind != ERROR_NOT_APPLICABLE || kind == measure.kind)
        return error;
    error_free(error);
    scan_free(&transfer->scan);
    return NULL;
}

static struct feed find_feed(const struct scan *scan, const struct column_spec *wanted) {
    for (const struct label *label = scan->view->labels; label; label = label->earlier)
        if (wanted->unit == UNIT_TEXT && !strcmp(label->name, wanted->name))
            return (struct feed){true, {FIELD_LABEL, UNIT_TEXT, -1, label->values}};
    int column = kind_find_column_like(scan->kind, wanted);
    return column < 0 ? (struct feed){0} : (struct feed){true, column_field(scan->kind, column)};
}

struct error *transfer_connect(struct transfer *transfer, struct kind *target) {
    struct profile *profile = transfer->copier->translation.to;
    for (const struct label *label = transfer->scan->view->labels; label; label = label->earlier) {
        int column =
            profile_column(profile, target, (struct column_spec)FIELD(label->name, UNIT_TEXT));
        VEC_EACH (own, &target->contributions)
            if (column >= 0 && own->source >= transfer->copier->translation.first_source)
                column_set_add(&own->columns, (size_t)column);
    }
    TRY(profile_check(profile));
    size_t width = target->columns.count;
    transfer->writer = event_writer_begin(profile, target);
    TRY_ALLOC(transfer->feeds = mem_alloc(width, sizeof *transfer->feeds));
    TRY_ALLOC(transfer->values = mem_alloc(width, sizeof *transfer->values));
    for (size_t i = 0; i < width; i++) {
        transfer->feeds[i] = find_feed(transfer->scan, &target->columns.items[i]);
        struct column absent = batch_column(target, &(struct batch){0}, i);
        column_unpack(&absent, BATCH_SIZE, transfer->values[i]);
    }
    return NULL;
}

void transfer_read(struct transfer *transfer) {
    const struct scan *scan = transfer->scan;
    for (size_t i = 0; i < transfer->writer.width; i++) {
        const struct feed *feed = &transfer->feeds[i];
        int64_t *values = transfer->values[i];
        if (!feed->is_present)
            continue;
        if (transfer->keeps_fields_whole)
            scan_values(scan, &feed->field, values);
        else
            scan_part_values(scan, &feed->field, values);
        for (size_t row = 0; feed->field.unit == UNIT_TEXT && row < scan->batch->count; row++)
            values[row] = translate_string(&transfer->copier->translation,
                                           values[row] == VALUE_NIL ? 0 : (string_id)values[row]);
    }
}

void transfer_write(struct transfer *transfer, const stack_id *roots) {
    const struct scan *scan = transfer->scan;
    struct event_writer *writer = &transfer->writer;
    uint32_t source = transfer->copier->translation.first_source + scan->batch->source;
    if (writer->source != source)
        event_writer_flush(writer);
    writer->source = source;
    for (size_t row = 0; row < scan->batch->count; row++) {
        if (!scan->keep[row])
            continue;
        stack_id stack = view_stack(scan->view, scan->batch->stacks[row]);
        int64_t *cells = event_writer_row(
            writer, stack_copy(&transfer->copier->stacks, stack, roots ? roots[row] : 0));
        for (size_t i = 0; cells && i < writer->width; i++)
            cells[i] = transfer->values[i][row];
    }
    if (scan->kind->entries)
        event_writer_flush(writer); /* such a batch holds one thread */
}

void transfer_free(struct transfer *transfer) {
    event_writer_end(&transfer->writer);
    scan_free(&transfer->scan);
    free(transfer->feeds);
    free(transfer->values);
}

const struct kind *find_kind_of_event(const struct profile *profile, const char *name) {
    const struct kind *kind = find_kind_named(profile, name);
    VEC_EACH (other, &profile->kinds)
        if (!kind && is_same_event((*other)->name, name))
            kind = *other;
    return kind;
}

struct error *view_of_copy(const struct view *original, struct profile *profile,
                           struct view **result) {
    AUTO(view_release) struct view *whole = NULL;
    TRY(profile_seal(profile));
    TRY(profile_join_kinds(profile));
    TRY(view_open(original->context, profile, &whole));
    if (original->kind_name) {
        const struct kind *kind = find_kind_of_event(profile, original->kind_name);
        whole->kind_name = kind ? kind->name : NULL;
        whole->may_leave_inputs_out = original->may_leave_inputs_out;
    }
    whole->inlines_expanded = original->inlines_expanded;
    if (original->metric_count)
        return view_metric(whole, original->metrics, original->metric_count, result);
    if (original->at != VALUE_NIL)
        return view_metric(whole, (const char *[]){"live_bytes"}, 1, result);
    return view_give(&whole, result);
}

bool chose_same_event(const struct view *view, const struct view *other) {
    return view->kind_name && other->kind_name && is_same_event(view->kind_name, other->kind_name);
}
