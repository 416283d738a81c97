/* Detects and reads experiments, and group files, which list experiments or further groups. */
#include "gprofng.h"
#include "profsh/path.h"
#include "profsh/text_input.h"

#define GROUP_MARK "#analyzer experiment group"
#define GROUP_DEPTH_LIMIT 8
#define MEMBER_LIMIT 10000

struct group_walk {
    struct reading *reading;
    size_t members, runs_read;
};

static bool is_group(const struct input *input) {
    return text_starts(text_trim(input->head), TEXT(GROUP_MARK));
}

static struct error *read_group(struct group_walk *walk, const struct input *input,
                                const char *path, int depth);

static struct error *read_member(struct group_walk *walk, const char *group, const char *name,
                                 int depth) {
    AUTO_FREE char *beside = path_beside(group, name);
    TRY_ALLOC(beside);
    /* gprofng itself looks only in the working directory. */
    bool is_beside = name[0] != '/' && (path_is_folder(beside) || path_is_file(beside));
    const char *path = is_beside ? beside : name;
    if (path_is_folder(path)) {
        TRY(gp_read_run(walk->reading, path, name));
        walk->runs_read++;
        return NULL;
    }
    AUTO(input_release) struct input *input = NULL;
    TRY(input_open_named(walk->reading->context, path, &input));
    TRY(input_decode_text(input));
    if (!is_group(input))
        return error_new("%s: it is neither an experiment nor a group", name);
    return read_group(walk, input, path, depth + 1);
}

static struct error *read_group(struct group_walk *walk, const struct input *input,
                                const char *path, int depth) {
    AUTO(window_free) struct window window = window_over(input, 0, input->size);
    for (struct text line; window_line(&window, &line);) {
        struct text word = text_word(&line);
        if (!word.size || word.data[0] == '#')
            continue;
        if (depth > GROUP_DEPTH_LIMIT || ++walk->members > MEMBER_LIMIT) {
            walk->members = MEMBER_LIMIT + 1;
            return error_new("groups are past the limit of %d levels or %d members",
                             GROUP_DEPTH_LIMIT, MEMBER_LIMIT);
        }
        AUTO_FREE char *name = mem_format("%.*s", TEXT_ARGS(word));
        TRY_ALLOC(name);
        struct error *error = read_member(walk, path, name, depth);
        TRY(walk->members > MEMBER_LIMIT ? error : gp_skip_on_failure(walk->reading, error));
    }
    return window_end(&window);
}

static struct error *read_gprofng(struct reading *reading) {
    if (!reading->input)
        return gp_read_run(reading, reading->path, "");
    if (!is_group(reading->input))
        return error_new("line 1: a group of experiments begins with '" GROUP_MARK "'");
    struct group_walk walk = {.reading = reading};
    struct profile *profile = reading->profile;
    TRY(read_group(&walk, reading->input, reading->path, 1));
    if (walk.runs_read)
        return NULL;
    return error_new(
        "the group has no experiment that can be read%s%s", profile->messages.count ? ": " : "",
        profile->messages.count ? profile_chars(profile, profile->messages.items[0].text) : "");
}

static bool is_experiment(const char *path) {
    AUTO_FREE char *log = mem_format("%s/log.xml", path);
    AUTO_FREE char *map = mem_format("%s/map.xml", path);
    return text_ends(gp_folder_name(path), TEXT(".er")) ||
           (log && map && path_is_file(log) && path_is_file(map));
}

/* In a folder of experiments, a group would count its members twice. */
static bool is_group_file(const char *path) {
    return text_ends(text_of(path), TEXT(".erg"));
}

static enum match detect_group(const struct input *input) {
    return is_group(input) ? MATCH_MAGIC : MATCH_NONE;
}

const struct reader gprofng_reader = {.name = "gprofng",
                                      .detect = detect_group,
                                      .detect_folder = is_experiment,
                                      .is_companion = is_group_file,
                                      .read = read_gprofng};
