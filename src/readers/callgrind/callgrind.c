/* The reader of callgrind's format: detection, and the order of its steps. */
#include "callgrind.h"

#include "profsh/finishing.h"

/* Lines that a shell or a program may have written above the header. */
#define CHATTER_LIMIT 20

static bool is_header_line(struct text line) {
    size_t letters = 0;
    while (letters < line.size && line.data[letters] >= 'a' && line.data[letters] <= 'z')
        letters++;
    return letters && letters < line.size && line.data[letters] == ':';
}

static bool begins_body(struct text line) {
    return text_starts(line, TEXT("fl=")) || text_starts(line, TEXT("fn=")) ||
           text_starts(line, TEXT("ob=")) || text_starts(line, TEXT("fi="));
}

static enum match detect_callgrind(const struct input *input) {
    if (text_starts(input->head, TEXT("# callgrind format")))
        return MATCH_MAGIC;
    bool has_events = false;
    size_t other_lines = 0;
    for (struct text rest = input->head; rest.size && other_lines <= CHATTER_LIMIT;) {
        struct text line = text_trim(text_split(&rest, '\n'));
        if (has_events && begins_body(line))
            return MATCH_MAGIC;
        has_events |= text_starts(line, TEXT("events:"));
        other_lines +=
            line.size && line.data[0] != '#' && line.data[0] != '=' && !is_header_line(line);
    }
    return MATCH_NONE;
}

static void cost_file_free(struct cost_file *file) {
    vec_free(&file->parts);
    vec_free(&file->events);
    vec_free(&file->records);
    vec_free(&file->costs);
}

static struct error *read_callgrind(struct reading *reading) {
    AUTO(cost_file_free) struct cost_file file = {.profile = reading->profile};
    if (!(file.kind = profile_kind(file.profile, "costs", NULL, 0)))
        return profile_check(file.profile);
    TRY(parse_cost_file(&file, reading->input));
    TRY(write_cost_events(&file));
    profile_drop_unused_fields(file.profile);
    return NULL;
}

const struct reader callgrind_reader = {
    .name = "callgrind", .passes = PASSES_ONE, .detect = detect_callgrind, .read = read_callgrind};
