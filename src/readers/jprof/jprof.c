/* The jprof reader: detection, and the steps from a log to named frames. */
#include "jprof.h"

#define RECORDS_TO_BE_SURE 4
/* How many return addresses of an image are checked against its file, at least and at most. */
#define FEWEST_WITNESSES 2
#define MOST_WITNESSES 64

static bool is_named(const char *path, struct text prefix) {
    return text_starts(text_base_name(text_of(path)), prefix);
}

/* Tables of small numbers parse as records too, but have no addresses in them. */
static enum match detect(const struct input *input) {
    struct jprof_survey survey = jprof_best_survey(input->head);
    bool is_whole = survey.size == input->head.size;
    if (is_named(input->path, TEXT("jprof-log")) && (survey.records || is_whole))
        return MATCH_SHAPE;
    if (2 * survey.addressed <= survey.records)
        return MATCH_NONE;
    if (is_whole)
        return MATCH_SHAPE;
    return survey.records >= RECORDS_TO_BE_SURE ? MATCH_WEAK : MATCH_NONE;
}

static bool is_companion(const char *path) {
    return is_named(path, TEXT("jprof-map"));
}

static struct error *add_program(struct reading *reading, unsigned word_size,
                                 struct jprof_process *process) {
    const char *exe = reading->options->exe;
    if (!exe) {
        profile_note(reading->profile,
                     "a jprof log does not name its program, so the program's own "
                     "functions have no names; pass --exe PROGRAM");
        return NULL;
    }
    struct image_spec spec = {.path = text_of(exe), .is_program = true, .word_size = word_size};
    TRY(symbolizer_image(process->symbolizer, spec, &process->program));
    process->program_is_placed = !image_layout(process->program)->relocatable;
    return NULL;
}

static struct error *place_program(struct reading *reading, struct jprof_process *process) {
    AUTO(vec_free) address_list returns = {0};
    VEC_EACH (frame, &reading->profile->frames) {
        uint64_t address = frame->address;
        if (frame->line == JPROF_RETURN && !jprof_place(process, &address))
            TRY_ALLOC(vec_push(&returns, frame->address + 1));
    }
    TRY(jprof_infer_bias(reading->context, process, &returns));
    if (!process->program_is_placed && returns.count)
        profile_warn(reading->profile,
                     "the samples do not show where %s was loaded, so its functions have no names; "
                     "is it the build that ran?",
                     reading->options->exe);
    return NULL;
}

struct witnesses {
    struct image *image;
    unsigned asked, agreed;
};

/* The map has no build ids. But if a file is of a different build, most return addresses do not
 * follow a call in it. Frames are in order of first appearance, so the same ones are checked with
 * any number of workers. */
static struct error *reject_other_builds(const struct profile *profile,
                                         const struct jprof_process *process) {
    AUTO(vec_free) VEC(struct witnesses) images = {0};
    VEC_EACH (frame, &profile->frames) {
        uint64_t address = frame->address;
        struct image *image = frame->line == JPROF_RETURN ? jprof_place(process, &address) : NULL;
        if (!image)
            continue;
        while (images.count <= image_index(image))
            TRY_ALLOC(vec_push(&images, (struct witnesses){0}));
        struct witnesses *tally = &images.items[image_index(image)];
        if (tally->asked < MOST_WITNESSES)
            *tally = (struct witnesses){image, tally->asked + 1,
                                        tally->agreed + x86_follows_call(image, address + 1)};
    }
    VEC_EACH (tally, &images)
        if (tally->asked >= FEWEST_WITNESSES && tally->agreed * 3 < tally->asked)
            image_reject(tally->image);
    return NULL;
}

static void place_frames(struct profile *profile, const struct jprof_process *process) {
    struct image *last = NULL;
    module_id module = 0;
    for (size_t id = 1; id < profile->frames.count; id++) {
        struct frame *frame = &profile->frames.items[id];
        struct image *image = jprof_place(process, &frame->address);
        if (image != last)
            module = image ? image_module(image, profile) : 0;
        last = image;
        frame->module = module;
        frame->line = 0;
    }
}

static struct error *read_jprof(struct reading *reading) {
    struct jprof_survey survey = jprof_best_survey(reading->input->head);
    if (!survey.records && reading->input->size)
        return error_new("offset 0: it does not begin with a jprof record");
    AUTO(jprof_process_free) struct jprof_process process = {0};
    TRY(reading_symbolizer(reading, &process.symbolizer));
    if (survey.records) {
        TRY(add_program(reading, survey.layout->word_size, &process));
        TRY(jprof_read_map(reading, survey.layout->word_size, &process));
        profile_fact(reading->profile, "layout", "generation %u, %u-bit", survey.layout->generation,
                     8 * survey.layout->word_size);
    }
    TRY(jprof_read_log(reading, survey, &process));
    if (process.program && !process.program_is_placed)
        TRY(place_program(reading, &process));
    TRY(reject_other_builds(reading->profile, &process));
    place_frames(reading->profile, &process);
    return symbolizer_name_frames(process.symbolizer, reading->profile);
}

const struct reader jprof_reader = {.name = "jprof",
                                    .binary = true,
                                    .detect_shape = detect,
                                    .is_companion = is_companion,
                                    .read = read_jprof};
