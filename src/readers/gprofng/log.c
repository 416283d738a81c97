/* log.xml: the process, its life, and the layout of its packets. */
#include "gprofng.h"
#include "xml.h"

#include <inttypes.h>

#define FIRST_VERSION 12
#define TIMER_CHANGED 207 /* the id of a collector's warning */
#define LONGEST_TICK_US 60000000

static const char *const field_names[GP_FIELD_COUNT] = {
    "LWPID",  "CPUID",   "TSTAMP", "FRINFO", "MSTATE", "NTICK", "HTYPE",   "HSIZE",
    "HVADDR", "HOVADDR", "SRQST",  "SOBJ",   "IOTYPE", "IOFD",  "IONBYTE", "IORQST",
    "IOOFD",  "IOFNAME", "HWCTAG", "HWCINT", "UCPU",   "SCPU",  "TRAP",    "TFLT",
    "DFLT",   "KFLT",    "ULCK",   "TSLP",   "WCPU",   "TSTP"};

/* The sort of a packet is recognised by a field that only that sort has, because the type numbers
 * have changed between versions. */
static const struct {
    enum gp_field telltale;
    enum gp_data data;
    const char *file;
} packet_sorts[] = {
    {GP_HWCTAG, GP_COUNTERS, "hwcounters"}, {GP_NTICK, GP_CLOCK, "profile"},
    {GP_UCPU, GP_CLOCK, "profile"},         {GP_HTYPE, GP_HEAP, "heaptrace"},
    {GP_SRQST, GP_LOCKS, "synctrace"},      {GP_IOTYPE, GP_IO, "iotrace"},
};

#define LAYOUT_LIMIT 16 /* for one file; the collector has two at most */

struct log_parser {
    struct gp_experiment *experiment;
    struct gp_log *log;
    struct text file;
    struct gp_layout layout;
};

static void add_field(struct gp_layout *layout, const struct xml_element *element) {
    struct text type = xml_value(element, "type");
    uint64_t offset = xml_number(element, "offset");
    uint8_t size = 0;
    if (text_ends(type, TEXT("INT64")))
        size = 8;
    else if (text_ends(type, TEXT("INT32")))
        size = 4;
    for (size_t field = 0; field < GP_FIELD_COUNT && offset && offset <= UINT16_MAX; field++)
        if (xml_has(element, "name", field_names[field])) {
            layout->fields[field] = (struct gp_place){(uint16_t)offset, size};
            layout->size = MAX(layout->size, (uint32_t)offset + size);
        }
}

static struct error *end_layout(struct log_parser *parser) {
    struct gp_layout layout = parser->layout;
    parser->layout = (struct gp_layout){0};
    layout.size = MAX(layout.size, 4);
    for (size_t i = 0; layout.type && i < COUNT_OF(packet_sorts); i++) {
        struct gp_stream *stream = &parser->log->streams[packet_sorts[i].data];
        if (!layout.fields[packet_sorts[i].telltale].size)
            continue;
        if (!stream->file.size)
            stream->file =
                parser->file.size ? text_base_name(parser->file) : text_of(packet_sorts[i].file);
        TRY_ALLOC(stream->layouts.count == LAYOUT_LIMIT || vec_push(&stream->layouts, layout));
        break;
    }
    return NULL;
}

static void add_fact(const struct log_parser *parser, const char *name, struct text value) {
    if (parser->experiment->is_first && value.size)
        profile_fact(parser->experiment->profile, name, "%.*s", TEXT_ARGS(value));
}

static struct error *begin_profile(struct log_parser *parser, const struct xml_element *element) {
    struct gp_log *log = parser->log;
    struct gp_counter counter = {xml_number(element, "tag"), xml_value(element, "hwcname")};
    parser->file = TEXT("");
    if (xml_has(element, "name", "profile")) {
        uint64_t interval = xml_number(element, "ptimer");
        if (interval > LONGEST_TICK_US)
            return error_new("a clock interval of %" PRIu64 " us cannot be right", interval);
        log->tick = interval * 1000;
        log->clock_began_late = log->has_run;
        log->has_states = xml_number(element, "numstates") == GP_STATE_COUNT;
        add_fact(parser, "clock interval (us)", xml_value(element, "ptimer"));
    } else if (xml_has(element, "name", "synctrace")) {
        add_fact(parser, "shortest recorded wait (us)", xml_value(element, "threshold"));
    } else if (xml_has(element, "name", "jprofile")) {
        log->is_java = true;
        add_fact(parser, "java", xml_value(element, "jversion"));
    } else if (counter.name.size) {
        TRY_ALLOC(vec_push(&log->counters, counter));
    }
    return NULL;
}

static struct error *set_java_thread(struct gp_log *log, const struct xml_element *element,
                                     size_t number) {
    return id_history_set(&log->java_thread_numbers, (uint32_t)xml_number(element, "tid"),
                          xml_time(element, "tstamp"), (uint32_t)number);
}

static struct error *add_java_thread(struct gp_log *log, const struct xml_element *element) {
    struct gp_java_thread thread = {xml_value(element, "name"),
                                    xml_has(element, "grpname", "system")};
    TRY_ALLOC(vec_push(&log->java_threads, thread));
    return set_java_thread(log, element, log->java_threads.count);
}

static struct error *add_event(struct log_parser *parser, const struct xml_element *element) {
    struct gp_log *log = parser->log;
    int64_t time = xml_time(element, "tstamp");
    if (xml_has(element, "kind", "run")) {
        log->has_run = true;
        log->start = time;
        log->unix_start = (int64_t)MIN(xml_number(element, "time"), INT64_MAX / 2);
    } else if (xml_has(element, "kind", "sample")) {
        log->end = MAX(log->end, time);
        if (!xml_has(element, "label", "collector_close_experiment"))
            TRY_ALLOC(vec_push(&log->sections, time));
    } else if (xml_has(element, "kind", "exit") || xml_has(element, "kind", "exec_start")) {
        log->has_ended = true;
        log->end = MAX(log->end, time);
    } else if (xml_has(element, "kind", "jthread_start")) {
        return add_java_thread(log, element);
    } else if (xml_has(element, "kind", "jthread_end")) {
        return set_java_thread(log, element, 0);
    } else if (xml_has(element, "kind", "cwarn") && xml_number(element, "id") == TIMER_CHANGED) {
        log->lost_timer |= text_ends(element->content, TEXT("-> 0"));
    } else if (xml_has(element, "kind", "cerror")) {
        profile_warn(parser->experiment->profile,
                     "%slog.xml: the collector reported error %" PRIu64 ": %.*s",
                     parser->experiment->prefix, xml_number(element, "id"),
                     TEXT_ARGS(element->content));
    }
    return NULL;
}

static void add_system(struct log_parser *parser, const struct xml_element *element) {
    struct gp_log *log = parser->log;
    struct text arch = xml_value(element, "arch");
    log->big_endian = xml_number(element, "bigendian") || text_starts(arch, TEXT("sun4")) ||
                      text_starts(arch, TEXT("sparc"));
    log->is_linux = text_starts(xml_value(element, "os"), TEXT("Linux"));
    log->page_size = xml_number(element, "pagesz");
    add_fact(parser, "host", xml_value(element, "hostname"));
    add_fact(parser, "arch", arch);
    add_fact(parser, "os", xml_value(element, "os"));
}

static void add_process(struct log_parser *parser, const struct xml_element *element) {
    struct gp_log *log = parser->log;
    if (xml_number(element, "pid"))
        log->pid = (uint32_t)xml_number(element, "pid");
    if (xml_number(element, "wsize") == 32)
        log->word_size = 4;
    if (element->content.size && !log->command.size)
        add_fact(parser, "command", log->command = element->content);
    add_fact(parser, "pid", xml_value(element, "pid"));
}

static struct error *check_version(struct text version) {
    struct text minor = version;
    uint64_t major;
    if (text_to_u64(text_split(&minor, '.'), 10, &major) && major >= FIRST_VERSION)
        return NULL;
    return error_new("version %.*s is too old; profsh reads %d and later", TEXT_ARGS(version),
                     FIRST_VERSION);
}

static struct error *add_element(struct log_parser *parser, const struct xml_element *element) {
    struct text name = element->name;
    if (text_equal(name, TEXT("field"))) {
        add_field(&parser->layout, element);
        return NULL;
    }
    if (text_equal(name, TEXT("state"))) /* it names a value of the field before it */
        return NULL;
    TRY(end_layout(parser));
    if (text_equal(name, TEXT("event")))
        return add_event(parser, element);
    if (text_equal(name, TEXT("profile")))
        return begin_profile(parser, element);
    if (text_equal(name, TEXT("experiment")))
        return check_version(xml_value(element, "version"));
    if (text_equal(name, TEXT("profdata")))
        parser->file = xml_value(element, "fname");
    else if (text_equal(name, TEXT("profpckt")))
        parser->layout.type = (uint16_t)xml_number(element, "kind");
    else if (text_equal(name, TEXT("collector")))
        add_fact(parser, "collector", element->content);
    else if (text_equal(name, TEXT("system")))
        add_system(parser, element);
    else if (text_equal(name, TEXT("process")))
        add_process(parser, element);
    return NULL;
}

static struct error *parse_log(struct gp_experiment *experiment, struct text rest) {
    struct gp_log *log = &experiment->log;
    struct log_parser parser = {.experiment = experiment, .log = log};
    log->word_size = 8;
    for (struct xml_element element; xml_next(&rest, &element);)
        TRY(add_element(&parser, &element));
    TRY(end_layout(&parser));
    if (!log->has_run)
        return error_new("it has no 'run' event, so the program never started");
    /* The log counts these from the start, wherever that stands in it. */
    log->end += log->start;
    VEC_EACH (section, &log->sections)
        *section += log->start;
    return NULL;
}

struct error *gp_read_log(struct gp_experiment *experiment) {
    uint64_t size;
    TRY(gp_read_file(experiment, "log.xml", &experiment->log.text, &size));
    struct error *error = experiment->log.text
                              ? parse_log(experiment, (struct text){experiment->log.text, size})
                              : error_new("it is missing, and no event can be read without it");
    return error_wrap(error, "%slog.xml", experiment->prefix);
}

const struct gp_java_thread *gp_java_thread(const struct gp_log *log, uint64_t tid, int64_t time) {
    uint32_t number = id_history_at(&log->java_thread_numbers, (int64_t)tid, time);
    return number ? &log->java_threads.items[number - 1] : NULL;
}

void gp_log_free(struct gp_log *log) {
    free(log->text);
    vec_free(&log->sections);
    for (size_t data = 0; data < GP_DATA_COUNT; data++)
        vec_free(&log->streams[data].layouts);
    vec_free(&log->counters);
    vec_free(&log->java_threads);
    id_history_free(&log->java_thread_numbers);
}
