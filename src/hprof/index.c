/* The parts of the index that do not depend on the file's encoding. */
#include "index.h"
#include "profsh/java_names.h"

#define VERSION_END 18 /* where binary has a NUL and text a comma */
#define FIRST_PRIMITIVE 4

bool hprof_is_binary(struct text head) {
    return text_starts(head, TEXT(HPROF_MAGIC)) &&
           (head.size <= VERSION_END || !head.data[VERSION_END]);
}

bool hprof_detect(struct text head) {
    return hprof_is_binary(head) || hprof_find_text_header(head) != SIZE_MAX;
}

struct error *hprof_index(struct hprof_file *file) {
    if (!hprof_detect(file->input->head))
        return error_new("offset 0: an HPROF file begins with 'JAVA PROFILE'");
    file->is_binary = hprof_is_binary(file->input->head);
    file->window = window_over(file->input, 0, UINT64_MAX);
    TRY(file->is_binary ? hprof_index_binary(file) : hprof_index_text(file));
    file->is_jvmpi = file->is_from_agent && file->traces.count;
    VEC_EACH (trace, &file->traces)
        file->is_jvmpi &= trace->serial < HPROF_FIRST_JVMTI_TRACE;
    return NULL;
}

static int rank_of(enum hprof_part_type type) {
    return type == HPROF_TIMES ? HPROF_SAMPLES : (int)type;
}

struct error *hprof_add_part(struct hprof_file *file, struct hprof_part part) {
    if (file->parts.count) {
        const struct hprof_part *last = &vec_last(&file->parts);
        part.section = last->section + (rank_of(part.type) <= rank_of(last->type));
    }
    TRY_ALLOC(vec_push(&file->parts, part));
    return NULL;
}

struct error *hprof_add_trace(struct hprof_file *file, struct hprof_trace trace) {
    TRY_ALLOC(vec_push(&file->traces, trace) &&
              int_map_put(&file->trace_numbers, trace.serial, file->traces.count));
    return NULL;
}

struct error *hprof_name_thread(struct hprof_file *file, uint32_t serial, struct text name) {
    string_id id = profile_string(file->profile, name);
    TRY_ALLOC(!id || int_map_put(&file->thread_names, serial, id));
    return NULL;
}

frame_id hprof_make_frame(struct profile *profile, struct text class_name, struct text method,
                          struct text signature, struct text file_name, int64_t line) {
    struct function function =
        profile_java_method(profile, class_name, method, signature, file_name);
    return profile_frame(profile, (struct frame){.function = profile_function(profile, function),
                                                 .file = function.file,
                                                 .line = line > 0 && line <= INT32_MAX ? line : 0});
}

struct error *hprof_trace_frames(struct hprof_file *file, const struct hprof_trace *trace,
                                 id_list *frames) {
    frames->count = 0;
    window_seek(&file->window, trace->offset);
    TRY(file->is_binary ? hprof_binary_frames(file, frames) : hprof_text_frames(file, frames));
    return file->window.failure ? window_end(&file->window) : profile_check(file->profile);
}

const char *hprof_primitive_name(unsigned type) {
    static const char *const names[] = {"boolean", "char",  "float", "double",
                                        "byte",    "short", "int",   "long"};
    return type - FIRST_PRIMITIVE < COUNT_OF(names) ? names[type - FIRST_PRIMITIVE] : NULL;
}

void hprof_file_free(struct hprof_file *file) {
    void *vectors[] = {&file->parts, &file->segments, &file->traces, &file->strings, &file->frames};
    struct int_map *maps[] = {&file->trace_numbers,  &file->thread_names,  &file->known_frames,
                              &file->string_numbers, &file->frame_numbers, &file->class_names,
                              &file->class_serials};
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        vec_free(vectors[i]);
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        int_map_free(maps[i]);
    window_free(&file->window);
    arena_free(&file->arena);
}
