/* labels.xml: the named ranges of time that Studio's er_label adds to a run. */
#include "gprofng.h"
#include "profsh/sorted_runs.h"
#include "xml.h"

#define MARK_LIMIT 10000

struct mark {
    int64_t time;
    string_id name;
    bool is_start;
};
typedef VEC(struct mark) mark_list;

static struct mark mark_of(struct gp_experiment *experiment, const struct xml_element *element) {
    int64_t base =
        xml_number(element, "relative") ? xml_time(element, "tstamp") : experiment->log.start;
    return (struct mark){MAX(base + xml_time(element, "lbl_ts"), experiment->log.start),
                         profile_string(experiment->profile, xml_value(element, "name")),
                         text_starts(xml_value(element, "cmd"), TEXT("start"))};
}

static void add_fact(struct gp_run *run, struct mark start, int64_t end) {
    profile_fact(
        run->profile, "label", "%s from %.9fs to %.9fs", profile_chars(run->profile, start.name),
        (double)gp_time(run, start.time) / GP_SECOND, (double)gp_time(run, end) / GP_SECOND);
}

/* Where ranges overlap, events get the label that began last. */
static struct error *apply_mark(struct gp_run *run, mark_list *open, struct mark mark) {
    size_t found = 0;
    while (found < open->count && open->items[found].name != mark.name)
        found++;
    if (mark.is_start && found == open->count) {
        TRY_ALLOC(vec_push(open, mark));
    } else if (!mark.is_start && found < open->count) {
        add_fact(run, open->items[found], mark.time);
        memmove(&open->items[found], &open->items[found + 1],
                (--open->count - found) * sizeof mark);
    }
    struct gp_label_change change = {mark.time, open->count ? vec_last(open).name : 0};
    TRY_ALLOC(vec_push(&run->labels, change));
    return NULL;
}

struct error *gp_read_labels(struct gp_experiment *experiment) {
    AUTO_FREE char *text = NULL;
    AUTO(vec_free) mark_list marks = {0};
    AUTO(vec_free) mark_list open = {0};
    AUTO(time_order_free) struct time_order order = {0};
    uint64_t size;
    TRY(gp_read_file(experiment, "labels.xml", &text, &size));
    struct text rest = {text, size};
    for (struct xml_element element; xml_next(&rest, &element);)
        if (xml_value(&element, "name").size && xml_value(&element, "cmd").size)
            TRY_ALLOC(vec_push(&marks, mark_of(experiment, &element)));
    if (marks.count > MARK_LIMIT)
        return error_new("labels.xml: it is past the limit of %d entries", MARK_LIMIT);
    TRY(time_order_begin(&order, marks.items, marks.count, sizeof *marks.items));
    for (size_t index; time_order_next(&order, &index);)
        TRY(apply_mark(experiment->run, &open, marks.items[index]));
    VEC_EACH (mark, &open)
        add_fact(experiment->run, *mark, MAX(mark->time, experiment->log.end));
    return NULL;
}
