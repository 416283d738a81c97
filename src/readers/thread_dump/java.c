/* HotSpot's dumps. jstack writes a thread as
 *
 *     "NAME" #23 [7752] daemon prio=5 cpu=0.16ms tid=0x7f6e0c0a4010 nid=7752 waiting on condition
 *        java.lang.Thread.State: WAITING (parking)
 *         at a.B.method(java.base@25/B.java:223)
 *         - parking to wait for  <0xffd19630> (a a.Lock)
 *
 * and Thread.dump_to_file as `#23 "NAME" virtual WAITING TIME`, followed by much the same lines.
 * A name is not escaped, so it ends at the last quote of its line. */
#include "profsh/decimal.h"
#include "profsh/java_names.h"
#include "profsh/names.h"
#include "thread_dump.h"

#include <stdio.h>
#include <time.h>

/* Splits text that begins with a quote into the name and what follows it. */
static bool split_name(struct text text, struct text *name, struct text *rest) {
    if (!text_starts(text, TEXT("\"")))
        return false;
    const char *quote = memrchr(text.data + 1, '"', text.size - 1);
    if (!quote)
        return false;
    *name = text_between(text.data + 1, quote);
    *rest = text_between(quote + 1, text.data + text.size);
    return true;
}

/* The text after the first `key`; empty if there is none. */
static struct text after_key(struct text text, struct text key) {
    const char *found = text_find(text, key);
    return found ? text_between(found + key.size, text.data + text.size) : TEXT("");
}

/* The carrier of a virtual thread has no nid. */
bool java_is_thread_line(struct text line) {
    struct text name, rest;
    return split_name(line, &name, &rest) &&
           (text_find(rest, TEXT(" nid=")) || text_find(rest, TEXT(" tid=0x")));
}

bool java_is_listed_thread(struct text line) {
    struct text name, rest;
    uint64_t id;
    return text_skip(&line, TEXT("#")) && text_to_u64(text_split(&line, ' '), 10, &id) &&
           split_name(line, &name, &rest);
}

bool java_is_list_time(struct text line) {
    enum { SHORTEST = sizeof "2024-01-31T12:00:00Z" - 1, LONGEST = SHORTEST + 10 };
    return line.size >= SHORTEST && line.size <= LONGEST && line.data[4] == '-' &&
           line.data[10] == 'T' && text_ends(line, TEXT("Z"));
}

/* ---- Threads ---- */

/* Returns 0 if the text does not begin with a state. */
static string_id status_of(struct profile *profile, struct text state) {
    static const char *const names[][2] = {{"RUNNABLE", "runnable"}, {"BLOCKED", "blocked"},
                                           {"WAITING", "waiting"},   {"TIMED_WAITING", "waiting"},
                                           {"NEW", "not started"},   {"TERMINATED", "ended"}};
    if (text_ends(state, TEXT("(sleeping)")))
        return profile_string(profile, TEXT("sleeping"));
    struct text word = text_word(&state);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(word, text_of(names[i][0])))
            return profile_string(profile, text_of(names[i][1]));
    return 0;
}

/* The id is hexadecimal in older JDKs, and decimal in newer ones. */
static int64_t parse_thread_id(struct text text) {
    uint64_t id;
    bool is_valid = text_to_u64(text, text_starts(text, TEXT("0x")) ? 16 : 10, &id);
    return is_valid && id <= INT64_MAX ? (int64_t)id : VALUE_NIL;
}

static int64_t parse_milliseconds(struct text text) {
    enum { NS_DIGITS = 6 };
    struct decimal ns;
    if (!decimal_parse(text_split(&text, 'm'), DECIMAL_COMMA, NS_DIGITS, &ns) ||
        ns.whole > INT64_MAX)
        return VALUE_NIL;
    return (int64_t)ns.whole;
}

static void end_stack(struct dump_reader *reader) {
    /* A mounted virtual thread is printed after its carrier, but runs inside it. */
    size_t count = reader->frames.count, carried = reader->java.carrier_frames;
    reader->java.carrier_frames = 0;
    if (carried && vec_reserve(&reader->frames, count + carried)) {
        frame_id *frames = reader->frames.items;
        memcpy(frames + count, frames, carried * sizeof *frames);
        memmove(frames, frames + carried, count * sizeof *frames);
    } else if (carried) {
        profile_fail(reader->profile, error_no_memory());
    }
    dump_end_stack(reader);
}

static struct error *add_thread(struct dump_reader *reader, struct text name) {
    end_stack(reader);
    TRY(dump_add_thread(reader));
    vec_last(&reader->threads).name = profile_string(reader->profile, name);
    reader->java.lacks_lock_id = false;
    reader->has_java = true;
    return NULL;
}

static struct error *read_thread_line(struct dump_reader *reader, struct text line) {
    if (reader->style != STYLE_JSTACK || reader->java.has_end)
        TRY(dump_start_next(reader, STYLE_JSTACK));
    struct text name = TEXT(""), rest = name;
    split_name(line, &name, &rest);
    TRY(add_thread(reader, name));
    struct dumped_thread *thread = &vec_last(&reader->threads);
    struct text nid = after_key(rest, TEXT(" nid=")), bracketed = after_key(rest, TEXT(" ["));
    thread->tid = parse_thread_id(nid.size ? text_word(&nid) : text_split(&bracketed, ']'));
    thread->cpu_used = parse_milliseconds(after_key(rest, TEXT(" cpu=")));
    return NULL;
}

static struct error *read_listed_thread(struct dump_reader *reader, struct text line) {
    struct text id = text_after(text_split(&line, ' '), 1), name = TEXT(""), rest = name;
    split_name(line, &name, &rest);
    TRY(add_thread(reader, name));
    text_skip(&rest, TEXT(" virtual"));
    vec_last(&reader->threads).tid = parse_thread_id(id);
    vec_last(&reader->threads).status = status_of(reader->profile, rest);
    return NULL;
}

/* ---- Frames ---- */

/* Removes "java.base@21/" or "app//". Any other slash comes before the id of a hidden class. */
static struct text without_module(struct text text) {
    for (size_t i = text.size; i--;)
        if (text.data[i] == '/' && !name_is_hidden_class_id(text_after(text, i + 1)))
            return text_after(text, i + 1);
    return text;
}

/* Returns 0 if the text is not "a.B.method(PLACE)". */
static frame_id make_frame(struct profile *profile, struct text text) {
    const char *open = memrchr(text.data, '(', text.size);
    if (!open || !text_ends(text, TEXT(")")))
        return 0;
    struct text name = without_module(text_between(text.data, open));
    const char *dot = memrchr(name.data, '.', name.size);
    if (!dot)
        return 0;
    struct text place = without_module(text_between(open + 1, text.data + text.size - 1));
    struct text file = text_split(&place, ':');
    uint64_t line;
    if (!text_to_u64(place, 10, &line) || line > INT32_MAX)
        line = 0;
    if (text_equal(file, TEXT("Native Method")))
        file = TEXT("");
    struct function function =
        profile_java_method(profile, java_without_hidden_id(text_between(name.data, dot)),
                            text_between(dot + 1, open), TEXT(""), file);
    return profile_frame(profile, (struct frame){.function = profile_function(profile, function),
                                                 .file = function.file,
                                                 .line = (uint32_t)line});
}

static struct error *read_frame(struct dump_reader *reader, struct text text) {
    struct fingerprint key = fingerprint_of(text.data, text.size);
    frame_id frame = fingerprint_get(&reader->frame_of_text, key);
    if (!frame) {
        frame = make_frame(reader->profile, text);
        TRY_ALLOC(fingerprint_put(&reader->frame_of_text, key, frame));
    }
    if (frame)
        TRY_ALLOC(vec_push(&reader->frames, frame));
    else
        tally_add(&reader->damaged_lines, reader->line);
    return NULL;
}

/* ---- Locks ---- */

struct lock {
    uint64_t id; /* 0 if the line names no object */
    struct text class_name;
};

/* jstack writes "<0xADDRESS> (a CLASS)", and a list has "<CLASS@HASH>". */
static struct lock parse_lock(struct text text) {
    struct text rest = after_key(text, TEXT("<")), object = text_split(&rest, '>');
    struct lock lock = {0, TEXT("")};
    if (text_find(object, TEXT("@"))) {
        lock.id = hash_bytes(object.data, object.size) | 1;
        lock.class_name = text_split(&object, '@');
    } else if (text_to_u64(object, 16, &lock.id)) {
        rest = after_key(rest, TEXT("(a "));
        rest = text_split(&rest, ')');
        lock.class_name = text_word(&rest);
    } else {
        lock.id = 0;
    }
    return lock;
}

static void wait_for(struct dump_reader *reader, struct lock lock, bool is_parked) {
    struct profile *profile = reader->profile;
    struct dumped_thread *thread = &vec_last(&reader->threads);
    reader->java.lacks_lock_id = false;
    if (thread->lock_id)
        return;
    thread->lock_id = lock.id;
    thread->lock = profile_java_class(profile, java_without_hidden_id(lock.class_name));
    thread->wants_lock =
        is_parked || !text_equal(profile_text(profile, thread->status), TEXT("waiting"));
}

static struct error *read_lock_line(struct dump_reader *reader, struct text text) {
    struct lock lock = parse_lock(text);
    bool is_parked = text_starts(text, TEXT("parking to wait for"));
    bool is_held = text_starts(text, TEXT("locked ")) || text_starts(text, TEXT("<"));
    if (!lock.id) {
        reader->java.lacks_lock_id |= text_starts(text, TEXT("waiting on <"));
        return NULL;
    }
    if (is_parked || text_starts(text, TEXT("waiting ")) ||
        (is_held && reader->is_in_stack && reader->java.lacks_lock_id))
        wait_for(reader, lock, is_parked);
    /* A thread in Object.wait lists the monitor as locked, though it has released it. */
    if (is_held && lock.id != vec_last(&reader->threads).lock_id)
        TRY_ALLOC(int_map_put(&reader->lock_owners, lock.id, reader->threads.count));
    return NULL;
}

/* ---- The JVM's report of deadlocks. Without -l, only this says who holds a ReentrantLock. ---- */

static uint64_t waiter_key(string_id name, uint64_t lock_id) {
    return hash_pair(name, lock_id);
}

/* An entry's holder is the next entry, or for the last of a cycle an earlier one. */
static const struct reported_wait *holder_of(const struct java_state *java,
                                             const struct reported_wait *wait) {
    if (wait != &vec_last(&java->report) && wait[1].thread)
        return wait[1].thread == wait->holder ? &wait[1] : NULL;
    const struct reported_wait *found = NULL;
    for (const struct reported_wait *earlier = wait; earlier->thread; earlier--)
        if (earlier->thread == wait->holder && earlier->lock_id != wait->lock_id)
            found = earlier;
    return found;
}

/* Names are not unique, so a thread is found by its name and the lock that it waits for. */
static struct error *apply_report(struct dump_reader *reader) {
    AUTO(int_map_free) struct int_map waiters = {0};
    for (size_t i = reader->threads.count; i--;) {
        const struct dumped_thread *thread = &reader->threads.items[i];
        if (thread->lock_id)
            TRY_ALLOC(int_map_put(&waiters, waiter_key(thread->name, thread->lock_id), i + 1));
    }
    VEC_EACH (wait, &reader->java.report) {
        if (!wait->thread || !wait->lock_id || int_map_get(&reader->lock_owners, wait->lock_id))
            continue;
        const struct reported_wait *holder = holder_of(&reader->java, wait);
        uint64_t owner =
            holder ? int_map_get(&waiters, waiter_key(holder->thread, holder->lock_id)) : 0;
        if (owner)
            TRY_ALLOC(int_map_put(&reader->lock_owners, wait->lock_id, owner));
    }
    return NULL;
}

/* Each deadlock's entries follow one that is empty. The stacks that the report then repeats add
 * entries without a lock, after an empty one too. */
static struct error *read_report_line(struct dump_reader *reader, struct text line) {
    struct java_state *java = &reader->java;
    struct text text = text_trim(line), name, rest;
    if (text_starts(line, TEXT("Found one Java-level deadlock")) ||
        text_starts(line, TEXT("Java stack information"))) {
        TRY_ALLOC(vec_push(&java->report, (struct reported_wait){0}));
    } else if (!java->report.count) {
        return NULL;
    } else if (split_name(line, &name, &rest) && text_equal(rest, TEXT(":"))) {
        TRY_ALLOC(vec_push(&java->report, (struct reported_wait){
                                              .thread = profile_string(reader->profile, name)}));
    } else if (text_skip(&text, TEXT("waiting for ownable synchronizer "))) {
        text_to_u64(text_split(&text, ','), 16, &vec_last(&java->report).lock_id);
    } else if (text_starts(text, TEXT("waiting to lock monitor "))) {
        rest = after_key(text, TEXT("(object "));
        text_to_u64(text_split(&rest, ','), 16, &vec_last(&java->report).lock_id);
    } else if (split_name(after_key(text, TEXT("which is held by ")), &name, &rest)) {
        vec_last(&java->report).holder = profile_string(reader->profile, name);
    }
    return NULL;
}

/* ---- Lines ---- */

static struct error *read_stack_line(struct dump_reader *reader, struct text line) {
    struct dumped_thread *thread = &vec_last(&reader->threads);
    struct text text = text_trim(line);
    /* JDK 21's list writes no "at" before a frame. */
    bool is_bare_frame = reader->style == STYLE_JAVA_LIST && text.data != line.data;
    if (text_skip(&text, TEXT("- ")))
        return read_lock_line(reader, text);
    if (!text.size)
        end_stack(reader);
    else if (text_skip(&text, TEXT("at ")) || is_bare_frame)
        return read_frame(reader, text);
    else if (text_skip(&text, TEXT("java.lang.Thread.State: ")))
        thread->status = status_of(reader->profile, text);
    else if (text_starts(text, TEXT("Carrying virtual thread")))
        thread->status = status_of(reader->profile, TEXT("RUNNABLE"));
    else if (text_starts(text, TEXT("Mounted virtual thread")))
        reader->java.carrier_frames = reader->frames.count;
    return NULL;
}

static struct error *read_jstack_line(struct dump_reader *reader, struct text line) {
    if (reader->java.has_end)
        return read_report_line(reader, line);
    if (text_starts(line, TEXT("JNI global ref"))) {
        end_stack(reader);
        reader->java.has_end = true;
        return NULL;
    }
    if (reader->is_in_stack)
        return read_stack_line(reader, line);
    struct text text = text_trim(line);
    if (reader->threads.count && text_starts(text, TEXT("- <"))) /* an ownable synchronizer */
        return read_lock_line(reader, text_after(text, 2));
    return NULL;
}

/* Returns ns since 1970, or 0. jstack's own time has no zone, and so is no date. */
static int64_t parse_list_time(struct text line) {
    enum { NS_DIGITS = 9, NS_PER_SECOND = 1000000000 };
    char copy[64];
    struct tm minute = {0};
    snprintf(copy, sizeof copy, "%.*s", (int)line.size - 1, line.data);
    const char *seconds = strptime(copy, "%Y-%m-%dT%H:%M:", &minute);
    int64_t date, within_minute;
    if (!seconds ||
        !decimal_to_scaled(text_of(seconds), DECIMAL_PLAIN, NS_DIGITS, &within_minute) ||
        __builtin_mul_overflow(timegm(&minute), NS_PER_SECOND, &date) ||
        __builtin_add_overflow(date, within_minute, &date))
        return 0;
    return MAX(date, 0);
}

struct error *java_read_line(struct dump_reader *reader, struct text line) {
    if (text_starts(line, TEXT(JSTACK_START))) {
        TRY(dump_start_next(reader, STYLE_JSTACK));
        reader->java.has_start = true;
        return NULL;
    }
    if (java_is_thread_line(line))
        return read_thread_line(reader, line);
    if (java_is_list_time(line)) {
        reader->java.list_start = reader->line + LIST_TIME_DISTANCE;
        reader->java.list_date = parse_list_time(line);
    }
    if (reader->line == reader->java.list_start && java_is_listed_thread(line)) {
        TRY(dump_start_next(reader, STYLE_JAVA_LIST));
        if (!reader->sections)
            reader->profile->sources.items[0].start_date = reader->java.list_date;
    }
    if (reader->style == STYLE_JSTACK)
        return read_jstack_line(reader, line);
    if (reader->style != STYLE_JAVA_LIST)
        return NULL;
    if (java_is_listed_thread(line))
        return read_listed_thread(reader, line);
    return reader->is_in_stack ? read_stack_line(reader, line) : NULL;
}

struct error *java_end_dump(struct dump_reader *reader) {
    struct java_state *java = &reader->java;
    bool is_jstack = reader->style == STYLE_JSTACK;
    if (is_jstack && !java->has_start)
        tally_add(&reader->headless_dumps, reader->first_line);
    if (is_jstack && !java->has_end) {
        tally_add(&reader->cut_dumps, reader->first_line);
        if (reader->is_in_stack) /* the last stack may lack its outer frames */
            reader->threads.count--;
        reader->is_in_stack = false;
    }
    end_stack(reader);
    if (java->report.count)
        TRY(apply_report(reader));
    java->report.count = 0;
    java->has_start = java->has_end = false;
    return NULL;
}
