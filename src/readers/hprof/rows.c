/* Decodes the rows of the ranked tables, from text and from binary. */
#include "profsh/decimal.h"
#include "profsh/java_names.h"
#include "tables.h"

#include <inttypes.h>

#define WHOLE 10000                 /* shares are printed in hundredths of a percent */
#define LARGEST_TOTAL 1000000000000 /* in ms; it keeps a row's ns within 64 bits */
/* The JVMTI agent takes its ms of waiting for ns, and so divides them by this before printing. */
#define JVMTI_WAIT_DIVISOR 1000000
#define SITE_ROW_SIZE 25
#define SITES_HEADER_SIZE 34
#define OBJECT_TYPE 2

void warn_of_damaged_rows(struct profile *profile, struct tally damaged) {
    tally_warn(profile, damaged, "offset", "a damaged row was dropped");
}

/* ---- Text ---- */

/* The JVMPI agent never resets the count that it prints, so this turns one into its increase. */
static struct error *count_since_last_dump(struct table_rows *table, uint64_t key, int64_t *count) {
    int64_t before = (int64_t)(int_map_get(&table->counts, key) - 1);
    TRY_ALLOC(int_map_put(&table->counts, key, (uint64_t)*count + 1));
    if (before > 0 && before <= *count)
        *count -= before;
    return NULL;
}

struct text_table {
    struct tables *tables;
    struct table_rows *table;
    enum hprof_part_type type;
    uint64_t total; /* as the header states it */
    uint64_t accumulated;
    int_list shares; /* of the rows */
};

static bool take_number(struct text *line, int64_t *number) {
    uint64_t value = 0;
    bool is_number = text_to_u64(text_word(line), 10, &value) && value <= INT64_MAX;
    *number = (int64_t)value;
    return is_number;
}

/* The decimal mark follows the JVM's locale. The share of an empty total is "nan%". */
static bool take_share(struct text *line, uint64_t *share) {
    struct text word = text_word(line);
    if (!text_ends(word, TEXT("%")) || word.size > 12)
        return false;
    int64_t hundredths = 0;
    decimal_to_scaled((struct text){word.data, word.size - 1}, DECIMAL_SIGN | DECIMAL_COMMA, 2,
                      &hundredths);
    *share = (uint64_t)hundredths;
    return *share <= (uint64_t)2 * WHOLE;
}

static int64_t part_of_total(const struct text_table *text, uint64_t share) {
    return (int64_t)((share * text->total + WHOLE / 2) / WHOLE);
}

string_id monitor_name(struct profile *profile, struct text text) {
    if (text_ends(text, TEXT(" (Java)")) || text_ends(text, TEXT(" (Raw)")))
        text = text_between(text.data, (const char *)memrchr(text.data, ' ', text.size));
    if (text_starts(text, TEXT("\"")))
        return profile_string(profile, text);
    string_id class_name = profile_java_class(profile, text_split(&text, '('));
    return text.size ? profile_format(profile, "%s(%.*s", profile_chars(profile, class_name),
                                      TEXT_ARGS(text))
                     : class_name;
}

/* What the table's total must be multiplied by to be true. */
static int64_t wait_factor(const struct text_table *text) {
    return text->type == HPROF_MONITOR_TIME && !text->tables->file.is_jvmpi ? JVMTI_WAIT_DIVISOR
                                                                            : 1;
}

static bool parse_row(struct text_table *text, struct text line, uint64_t *share, struct row *row) {
    struct profile *profile = text->tables->file.profile;
    int64_t rank, trace, numbers[4], *values = row->values;
    uint64_t accumulated;
    bool is_row =
        take_number(&line, &rank) && take_share(&line, share) && take_share(&line, &accumulated);
    for (int i = 0; i < (text->type == HPROF_SITES ? 4 : 1); i++)
        is_row = is_row && take_number(&line, &numbers[i]);
    if (!is_row || !take_number(&line, &trace))
        return false;
    row->trace = (uint32_t)trace;
    text->accumulated = accumulated;
    if (text->type == HPROF_SITES) {
        memcpy(values, numbers, sizeof numbers);
        values[4] = profile_java_class(profile, text_trim(line));
    } else if (text->type == HPROF_SAMPLES) {
        values[0] = numbers[0];
    } else if (text->type == HPROF_TIMES) {
        values[0] = part_of_total(text, *share) * NS_PER_MS;
        values[1] = numbers[0];
    } else {
        int64_t printed = (int64_t)(*share * text->total * (NS_PER_MS / WHOLE));
        values[0] = printed;
        values[3] = printed * wait_factor(text);
        values[1] = numbers[0];
        values[2] = monitor_name(profile, text_trim(line));
    }
    return true;
}

static struct error *add_row(struct text_table *text, struct row row, uint64_t share) {
    if (text->tables->file.is_jvmpi &&
        (text->type == HPROF_TIMES || text->type == HPROF_MONITOR_TIME))
        TRY(count_since_last_dump(text->table, (uint64_t)row.values[2] << 32 | row.trace,
                                  &row.values[1]));
    TRY_ALLOC(vec_push(&text->table->rows, row) && vec_push(&text->shares, (int64_t)share));
    return NULL;
}

static bool is_heading(struct text line) {
    struct text word = text_word(&line);
    return !word.size || text_equal(word, TEXT("rank")) || text_equal(word, TEXT("percent"));
}

static void account_for_cutoff(struct text_table *text, bool is_cut) {
    struct table_rows *table = text->table;
    size_t count = text->shares.count;
    struct row *rows = count ? table->rows.items + table->rows.count - count : NULL;
    double listed = 0;
    for (size_t i = 0; i < count; i++)
        listed += (double)rows[i].values[0];
    if (text->type == HPROF_SITES) {
        table->stated = count && !is_cut ? WHOLE : 0;
        table->listed = (double)text->accumulated;
        return;
    }
    /* Counts that exceed the total were not reset after an earlier dump. The shares are always
     * right. */
    bool has_run_on = text->type == HPROF_SAMPLES && listed > (double)text->total;
    for (size_t i = 0; has_run_on && i < count; i++)
        rows[i].values[0] = part_of_total(text, (uint64_t)text->shares.items[i]);
    if (text->type != HPROF_SAMPLES || has_run_on)
        listed = (double)(text->accumulated * text->total) / WHOLE;
    table->stated += is_cut ? 0 : (double)text->total;
    table->listed += is_cut ? 0 : listed;
}

static bool ends_in_newline(const struct hprof_file *file, uint64_t end) {
    char last = '\n';
    error_free(input_read(file->input, end - 1, &last, 1)); /* the window has just read it */
    return last == '\n';
}

static void text_table_free(struct text_table *text) {
    vec_free(&text->shares);
}

struct error *read_text_table(struct tables *tables, const struct hprof_part *part) {
    AUTO(text_table_free)
    struct text_table text = {
        .tables = tables, .table = &tables->of[part->type], .type = part->type};
    AUTO(window_free)
    struct window window = window_over(tables->file.input, part->start, part->end);
    struct text line = TEXT("");
    window_line(&window, &line);
    struct text total = hprof_attribute(line, "total = ");
    if (part->type != HPROF_SITES &&
        (!text_to_u64(text_word(&total), 10, &text.total) ||
         text.total > (uint64_t)(LARGEST_TOTAL / wait_factor(&text)))) {
        tally_add(&tables->damaged, part->start);
        return window_end(&window);
    }
    for (uint64_t offset; offset = window_offset(&window), window_line(&window, &line);) {
        struct row row = {.section = part->section};
        uint64_t share;
        if (window_offset(&window) == part->end && !ends_in_newline(&tables->file, part->end))
            break; /* its last word may be cut; the index has warned */
        if (parse_row(&text, line, &share, &row))
            TRY(add_row(&text, row, share));
        else if (!is_heading(line))
            tally_add(&tables->damaged, offset);
    }
    account_for_cutoff(&text, part->is_cut);
    return window_end(&window);
}

/* ---- Binary ---- */

static string_id site_type(struct hprof_file *file, uint8_t element_type, uint32_t serial) {
    struct profile *profile = file->profile;
    string_id name = hprof_class_name(file, serial);
    if (hprof_primitive_name(element_type))
        return profile_format(profile, "%s[]", hprof_primitive_name(element_type));
    if (element_type == OBJECT_TYPE && file->is_jvmpi)
        return profile_format(profile, "%s[]", profile_chars(profile, name));
    return name;
}

static struct error *decode_row(struct tables *tables, const struct hprof_part *part,
                                struct cursor *cursor) {
    struct table_rows *table = &tables->of[part->type];
    struct row row = {.section = part->section};
    if (part->type == HPROF_SITES) {
        uint8_t element_type = cursor_u8(cursor);
        row.values[4] = site_type(&tables->file, element_type, cursor_u32(cursor));
        row.trace = cursor_u32(cursor);
        for (int i = 0; i < 4; i++)
            row.values[i] = cursor_u32(cursor);
    } else {
        row.values[0] = cursor_u32(cursor);
        row.trace = cursor_u32(cursor);
    }
    table->listed += (double)row.values[0];
    TRY_ALLOC(vec_push(&table->rows, row));
    return NULL;
}

struct error *read_binary_table(struct tables *tables, const struct hprof_part *part) {
    struct table_rows *table = &tables->of[part->type];
    bool is_sites = part->type == HPROF_SITES;
    size_t header_size = is_sites ? SITES_HEADER_SIZE : 8, row_size = is_sites ? SITE_ROW_SIZE : 8;
    AUTO(window_free)
    struct window window = window_over(tables->file.input, part->start, part->end);
    if (!window_need(&window, header_size)) {
        tally_add(&tables->damaged, part->start);
        return window_end(&window);
    }
    if (is_sites)
        table->stated = table->listed = 0;
    table->stated += (double)load_be(window.at + (is_sites ? 6 : 0), 4);
    uint64_t count = load_be(window.at + header_size - 4, 4);
    for (window.at += header_size; count && window_need(&window, row_size); count--) {
        struct cursor cursor = cursor_over(window.at, row_size, true);
        window.at += row_size;
        TRY(decode_row(tables, part, &cursor));
    }
    if (count)
        tally_add(&tables->damaged, window_offset(&window));
    return window_end(&window);
}
