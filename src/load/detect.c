/* Chooses the reader for one input and runs it. */
#include "detect.h"
#include "foreign.h"
#include "json_formats.h"
#include "profsh/load.h"
#include "profsh/merge.h"
#include "profsh/text_input.h"
#include "script_readers.h"

const struct reader *find_folder_reader(const char *path) {
    for (const struct reader *const *reader = all_readers; *reader; reader++)
        if ((*reader)->detect_folder && (*reader)->detect_folder(path))
            return *reader;
    return NULL;
}

static struct error *error_listing_formats(const struct script_readers *scripts,
                                           const char *problem) {
    AUTO(buffer_free) struct buffer names = {0};
    for (const struct reader *const *reader = all_readers; *reader; reader++)
        buffer_format(&names, "%s%s", names.size ? ", " : "", (*reader)->name);
    for (size_t i = 0; scripts && i < scripts->readers.count; i++)
        buffer_format(&names, ", %s", scripts->readers.items[i]->name);
    TRY_ALLOC(!names.failed);
    return error_new("%s; profsh reads %s", problem, names.data);
}

static struct error *find_named_reader(struct script_readers *scripts, const char *name,
                                       const struct reader **found) {
    for (const struct reader *const *reader = all_readers; *reader; reader++)
        if (!strcmp((*reader)->name, name)) {
            *found = *reader;
            return NULL;
        }
    TRY(declare_script_readers(scripts));
    for (size_t i = 0; scripts && i < scripts->readers.count; i++)
        if (!strcmp(scripts->readers.items[i]->name, name)) {
            *found = scripts->readers.items[i];
            return NULL;
        }
    return error_wrap(error_listing_formats(scripts, "no such format"), "--input-format %s", name);
}

static void keep_surer(struct candidate *best, const struct reader *reader, enum match match) {
    if (match > best->match)
        *best = (struct candidate){reader, match};
}

static struct error *find_surest_reader(struct script_readers *scripts, const struct input *input,
                                        struct candidate *best) {
    *best = (struct candidate){NULL, MATCH_NONE};
    for (const struct reader *const *reader = all_readers; *reader; reader++) {
        if ((*reader)->detect && best->match < MATCH_MAGIC)
            keep_surer(best, *reader, (*reader)->detect(input));
        if ((*reader)->detect_shape && best->match < MATCH_SHAPE)
            keep_surer(best, *reader, (*reader)->detect_shape(input));
    }
    return find_surer_script_reader(scripts, input->head, best);
}

static bool reads_text(const struct reader *reader) {
    return !reader || !reader->binary;
}

static struct error *error_unknown_format(const struct script_readers *scripts,
                                          const struct input *input) {
    if (input->damage)
        return error_new("%s", input->damage);
    if (!input->head.size)
        return error_new("it is empty");
    const char *problem =
        "offset 0: not a known trace format; if it is one, name it with --input-format";
    return error_as(ERROR_NOT_A_TRACE, error_listing_formats(scripts, problem));
}

/* Looks past the head of a log for a format that may lie anywhere in one. */
static struct error *search_log(struct input *input, struct candidate *best) {
    enum { MOST_UNPACKED = 64 << 20 };
    bool is_long_text =
        input->head.size == INPUT_HEAD_SIZE && !memchr(input->head.data, '\0', input->head.size);
    if (!is_long_text || describe_foreign_format(input->head, MATCH_SHAPE))
        return NULL;
    uint64_t size;
    TRY(input_look_ahead(input, MOST_UNPACKED, &size));
    for (const struct reader *const *reader = all_readers; *reader && !best->reader; reader++) {
        AUTO(window_free) struct window window = window_over(input, 0, size);
        if ((*reader)->search && (*reader)->search(&window))
            *best = (struct candidate){*reader, MATCH_SHAPE};
        TRY(window_end(&window));
    }
    return NULL;
}

static struct error *detect_file_reader(struct script_readers *scripts, struct input *input,
                                        const struct reader **reader) {
    struct candidate best;
    TRY(find_surest_reader(scripts, input, &best));
    if (reads_text(best.reader) && input_needs_decoding(input)) {
        TRY(input_decode_text(input));
        TRY(find_surest_reader(scripts, input, &best));
    }
    const char *json_format = NULL;
    if (best.match < MATCH_MAGIC)
        TRY(identify_json(input, &json_format));
    if (json_format)
        return find_named_reader(scripts, json_format, reader);
    if (!best.reader)
        TRY(search_log(input, &best));
    const char *foreign = describe_foreign_format(input->head, best.match);
    if (foreign)
        return error_new("profsh does not read this format: it is %s", foreign);
    *reader = best.reader;
    return best.reader ? NULL : error_unknown_format(scripts, input);
}

static struct error *prepare_for_named_reader(struct input *input, const struct reader *reader) {
    if (reader->detect_folder && !reader->detect)
        return error_new("a %s trace is a folder", reader->name);
    return reads_text(reader) && input_needs_decoding(input) ? input_decode_text(input) : NULL;
}

static struct error *open_for_reading(struct reading *reading, const struct reader **reader) {
    struct script_readers *scripts = reading->options->script_readers;
    if (reading->options->format)
        TRY(find_named_reader(scripts, reading->options->format, reader));
    if (strcmp(reading->path, "-") != 0 && path_is_folder(reading->path)) {
        if (!*reader)
            *reader = find_folder_reader(reading->path);
        return *reader && (*reader)->detect_folder
                   ? NULL
                   : error_of_kind(ERROR_NOT_A_TRACE, "it is a folder");
    }
    TRY(input_open(reading->context, reading->path, &reading->input));
    TRY(*reader ? prepare_for_named_reader(reading->input, *reader)
                : detect_file_reader(scripts, reading->input, reader));
    if (is_script_reader(*reader) && scripts->must_wait)
        return error_of_kind(ERROR_NEEDS_CALLER, "a worker cannot run its reader");
    if ((*reader)->passes == PASSES_ONE)
        input_stream(reading->input);
    else if ((*reader)->passes == PASSES_USUALLY_ONE)
        TRY(input_try_stream(reading->input));
    else
        TRY(input_expand(reading->input));
    if (reading->input->size != INPUT_SIZE_UNKNOWN)
        progress_expect(reading->context, reading->input->size);
    return NULL;
}

static struct error *run_reader(struct reading *reading, const struct reader *reader,
                                const char *label) {
    struct profile *profile = reading->profile;
    struct source source = {.path = profile_string(profile, text_of(reading->path)),
                            .format = profile_string(profile, text_of(reader->name)),
                            .section_count = 1};
    TRY_ALLOC(vec_push(&profile->sources, source));
    struct error *error = reader->read(reading);
    /* Damaged compressed data may be what stopped the reader, and only its checksum tells. */
    if (error && !error_is_fatal(error) && reading->input)
        error_free(input_skip_rest(reading->input));
    const char *damage = reading->input ? reading->input->damage : NULL;
    if (damage)
        profile_warn(profile, "%s; what precedes it was read", damage);
    if (profile->failure || profile->stacks.failed) {
        error_free(error); /* it may be only a consequence */
        return profile_check(profile);
    }
    if (error)
        return damage ? error_wrap(error, "%s", damage) : error;
    VEC_EACH (message, &profile->messages)
        message->text =
            profile_format(profile, "%s: %s", label, profile_chars(profile, message->text));
    return profile_seal(profile);
}

/* If `pool` is not NULL, the trace is added to it and not left in `reading`. */
static struct error *read_into(struct reading *reading, const char *label, struct pool *pool) {
    const struct reader *reader = NULL;
    TRY(open_for_reading(reading, &reader));
    if (!is_script_reader(reader))
        TRY_ALLOC(reading->profile = profile_create());
    if (!pool || !reader->pools) {
        TRY(is_script_reader(reader) ? run_script_reader(reading, reader)
                                     : run_reader(reading, reader, label));
        return pool ? profile_absorb(pool->profile, &reading->profile, ABSORB_SHARE) : NULL;
    }
    reading->pooled_stacks = &pool->stacks;
    profile_swap_names(reading->profile, pool->profile);
    struct error *error = run_reader(reading, reader, label);
    profile_swap_names(reading->profile, pool->profile);
    return error ? error : profile_absorb(pool->profile, &reading->profile, ABSORB_SAME_NAMES);
}

struct error *read_trace(struct context *context, const char *path,
                         const struct open_options *options, bool may_defer,
                         struct profile **profile) {
    const char *label = strcmp(path, "-") ? path : "standard input";
    struct reading reading = {
        .context = context, .options = options, .path = path, .may_defer = may_defer};
    struct error *error = read_into(&reading, label, NULL);
    input_release(&reading.input);
    if (error)
        profile_release(&reading.profile);
    *profile = reading.profile;
    return error_wrap(error, "%s", label);
}

struct error *pool_trace(struct context *context, const char *path,
                         const struct open_options *options, struct pool *pool) {
    struct reading reading = {.context = context, .options = options, .path = path};
    struct error *error = read_into(&reading, path, pool);
    input_release(&reading.input);
    profile_release(&reading.profile);
    return error_wrap(error, "%s", path);
}

void pool_free(struct pool *pool) {
    profile_release(&pool->profile);
    stack_cache_free(&pool->stacks);
}
