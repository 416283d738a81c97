/* The key of a method trace: its settings, threads and methods. */
#include "art.h"
#include "profsh/java_names.h"

#include <inttypes.h>

static bool keep_text(struct arena *arena, struct text *text) {
    char *copy = arena_alloc(arena, text->size);
    if (copy)
        text->data = memcpy(copy, text->data, text->size);
    return copy;
}

struct error *art_add_method(struct art_key *key, uint64_t id, struct text fields) {
    fields = text_split(&fields, '\n');
    TRY_ALLOC(keep_text(&key->arena, &fields) && vec_push(&key->methods, fields) &&
              int_map_put(&key->method_numbers, id & ~(uint64_t)3, key->methods.count));
    return NULL;
}

struct error *art_add_method_line(struct art_key *key, struct text line) {
    uint64_t id;
    if (text_to_u64(text_word(&line), 16, &id) && line.size > 1)
        return art_add_method(key, id, text_after(line, 1));
    key->bad_lines++;
    return NULL;
}

/* Some runtimes list a thread's whole id, though a record of one size holds only 16 bits of it. */
static struct error *add_thread_line(struct art_trace *trace, struct text line) {
    struct art_key *key = &trace->key;
    uint64_t tid, mask = trace->version < ART_FIRST_PACKET_VERSION ? UINT16_MAX : UINT32_MAX;
    if (text_to_u64(text_word(&line), 10, &tid) && tid <= UINT32_MAX)
        return thread_names_set(&key->threads, (uint32_t)(tid & mask), THREAD_ANY_TIME,
                                text_after(line, line.size > 0));
    key->bad_lines++;
    return NULL;
}

static void add_setting(struct art_trace *trace, struct text value) {
    struct art_key *key = &trace->key;
    struct text name = text_split(&value, '=');
    if (!value.size)
        return;
    bool is_ns = text_equal(name, TEXT("elapsed-time-nsec"));
    if (is_ns || text_equal(name, TEXT("elapsed-time-usec"))) {
        key->in_ns = is_ns;
        text_to_u64(value, 10, &key->elapsed);
    } else if (text_equal(name, TEXT("clock"))) {
        bool is_wall = text_equal(value, TEXT("wall")) || text_equal(value, TEXT("global"));
        key->clock = is_wall ? ART_CLOCK_WALL : ART_CLOCK_CPU;
    } else if (text_equal(name, TEXT("data-file-overflow"))) {
        key->overflowed = text_equal(value, TEXT("true"));
    } else if (text_equal(name, TEXT("is_precise_trace"))) {
        key->time_first = true;
    }
    struct profile *profile = trace->profile;
    profile_fact(profile, profile_chars(profile, profile_string(profile, name)), "%.*s",
                 TEXT_ARGS(value));
}

static struct error *add_line(struct art_trace *trace, struct text line) {
    struct art_key *key = &trace->key;
    if (text_equal(line, TEXT("*end")))
        key->complete = true;
    else if (text_equal(line, TEXT(ART_KEY_MAGIC)))
        key->section = ART_IN_VERSION;
    else if (text_equal(line, TEXT("*threads")))
        key->section = ART_IN_THREADS;
    else if (text_equal(line, TEXT("*methods")))
        key->section = ART_IN_METHODS;
    else if (line.data[0] == '*')
        key->section = ART_IN_OTHER;
    else if (key->section == ART_IN_VERSION)
        add_setting(trace, line);
    else if (key->section == ART_IN_THREADS)
        return add_thread_line(trace, line);
    else if (key->section == ART_IN_METHODS)
        return art_add_method_line(key, line);
    return NULL;
}

struct error *art_read_key(struct art_trace *trace, const struct input *input, uint64_t start,
                           uint64_t limit, uint64_t *end) {
    AUTO(window_free) struct window window = window_over(input, start, limit);
    for (struct text line; !trace->key.complete && window_line(&window, &line);)
        if (line.size)
            TRY(add_line(trace, line));
    *end = window_offset(&window);
    return window_end(&window);
}

static struct function describe_method(struct text fields, struct profile *profile) {
    struct text class_name = text_split(&fields, '\t'), name = text_split(&fields, '\t');
    struct text signature = text_split(&fields, '\t'), file = text_split(&fields, '\t');
    return profile_java_method(profile, class_name, name, signature, file);
}

frame_id art_method_frame(const struct art_key *key, uint64_t id, struct profile *profile) {
    uint64_t number = int_map_get(&key->method_numbers, id);
    struct function function = {.unknown = true};
    if (number)
        function = describe_method(key->methods.items[number - 1], profile);
    else
        function.name = profile_format(profile, "[unknown 0x%" PRIx64 "]", id);
    return profile_frame(profile, (struct frame){.function = profile_function(profile, function)});
}

string_id art_thread_name(const struct art_key *key, uint32_t tid, struct profile *profile) {
    return profile_string(profile, thread_name_at(&key->threads, tid, THREAD_ANY_TIME));
}

void art_key_free(struct art_key *key) {
    arena_free(&key->arena);
    vec_free(&key->methods);
    thread_names_free(&key->threads);
    int_map_free(&key->method_numbers);
}
