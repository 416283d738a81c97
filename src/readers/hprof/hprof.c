/* The JVM's HPROF files. A heap dump is only noted here, and src/heap reads it on demand. But a
 * compressed file has to be inflated to be indexed, so src/heap makes its first pass meanwhile. */
#include "profsh/heap.h"
#include "tables.h"

#include <inttypes.h>

static void tables_free(struct tables *tables) {
    hprof_file_free(&tables->file);
    for (size_t type = 0; type < COUNT_OF(tables->of); type++) {
        vec_free(&tables->of[type].rows);
        int_map_free(&tables->of[type].counts);
    }
}

static void mention_heap_dump(struct profile *profile, const struct hprof_part *part) {
    profile_fact(profile, "heap dump", "section %" PRIu32, part->section);
}

static struct error *read_part(struct tables *tables, const struct hprof_part *part) {
    tables->of[part->type].is_present = true;
    if (part->type == HPROF_HEAP_DUMP) {
        mention_heap_dump(tables->file.profile, part);
        return NULL;
    }
    if (part->type == HPROF_MONITOR_DUMP)
        return read_monitor_dump(tables, part);
    return tables->file.is_binary ? read_binary_table(tables, part) : read_text_table(tables, part);
}

static const char *producer_of(const struct hprof_file *file) {
    if (file->is_from_agent)
        return file->is_jvmpi ? "JVMPI agent" : "JVMTI agent";
    return file->is_android ? "Android" : "HotSpot";
}

static void describe(const struct tables *tables) {
    const struct hprof_file *file = &tables->file;
    struct profile *profile = file->profile;
    profile_fact(profile, "producer", "%s", producer_of(file));
    warn_of_damaged_rows(profile, tables->damaged);
    if (tables->of[HPROF_MONITOR_TIME].rows.count && !file->is_jvmpi)
        profile_note(
            profile,
            "this agent prints a millionth of the true waiting time: the shares "
            "of 'wait' are right, but 1 ms stands for 1000 s; --metric true_wait has that time");
    if (!file->parts.count) {
        profile_kind(profile, "clock", &(struct column_spec)COLUMN_SAMPLES, 1);
        profile_note(profile, "it holds no table and no heap dump: the JVM was killed first, or "
                              "ran with doe=n and got no SIGQUIT");
    }
}

static struct error *keep_heap_dumps(struct reading *reading, const struct hprof_file *file) {
    struct source *source = &reading->profile->sources.items[0];
    uint32_t *sections =
        arena_alloc(&reading->profile->arena, file->parts.count * sizeof *sections);
    TRY_ALLOC(sections);
    VEC_EACH (part, &file->parts)
        if (part->type == HPROF_HEAP_DUMP)
            sections[source->heap_dump_count++] = part->section;
    source->heap_dump_sections = sections;
    source->heap_dump = input_retain(reading->input);
    return NULL;
}

static struct error *read_expanded(struct reading *reading) {
    TRY(input_expand(reading->input));
    if (!hprof_detect(reading->input->head) && is_old_profile(reading->input->head))
        return read_old_profile(reading);
    AUTO(tables_free)
    struct tables tables = {.file = {.context = reading->context,
                                     .input = reading->input,
                                     .profile = reading->profile}};
    TRY(hprof_index(&tables.file));
    VEC_EACH (part, &tables.file.parts)
        TRY(read_part(&tables, part));
    TRY(write_events(&tables));
    describe(&tables);
    struct source *source = &reading->profile->sources.items[0];
    if (tables.file.parts.count)
        source->section_count = vec_last(&tables.file.parts).section + 1;
    return tables.of[HPROF_HEAP_DUMP].is_present ? keep_heap_dumps(reading, &tables.file) : NULL;
}

static struct error *read_hprof(struct reading *reading) {
    struct input *input = reading->input;
    const struct hprof_file *index = NULL;
    if (input->size == INPUT_SIZE_UNKNOWN && hprof_is_binary(input->head))
        TRY(heap_survey_stream(reading->context, input, reading->options->mapping, &index));
    if (!index)
        return read_expanded(reading);
    mention_heap_dump(reading->profile, index->parts.items);
    profile_fact(reading->profile, "producer", "%s", producer_of(index));
    return keep_heap_dumps(reading, index);
}

static enum match detect_hprof(const struct input *input) {
    return hprof_detect(input->head) ? MATCH_MAGIC : MATCH_NONE;
}

static enum match detect_old_profile(const struct input *input) {
    return is_old_profile(input->head) ? MATCH_SHAPE : MATCH_NONE;
}

const struct reader hprof_reader = {.name = "hprof",
                                    .passes = PASSES_USUALLY_ONE,
                                    .detect = detect_hprof,
                                    .detect_shape = detect_old_profile,
                                    .read = read_hprof};
