/* jclasses: the names of Java methods. Each method's packet follows its class's. */
#include "gprofng.h"
#include "profsh/java_names.h"

#include <inttypes.h>

enum { PACKET_CLASS = 0x0a03, PACKET_METHOD = 0x0b03 };
#define METHOD_ID_OFFSET 16
#define NAMES_OFFSET 24

struct error *gp_read_java(struct gp_experiment *experiment) {
    struct gp_java *java = &experiment->java;
    TRY(gp_read_file(experiment, "jclasses", &java->classes, &java->size));
    if (!java->classes)
        return NULL;
    if (java->size > UINT32_MAX)
        return error_new("%sjclasses: it is past the limit of 4 GiB", experiment->prefix);
    struct cursor file = cursor_over(java->classes, java->size, experiment->log.big_endian);
    uint64_t class_names = 0;
    for (struct gp_packet packet; gp_take_packet(&file, java->classes, &packet);) {
        uint64_t names = (uint64_t)((const char *)packet.data - java->classes) + NAMES_OFFSET;
        if (packet.size <= NAMES_OFFSET)
            continue;
        if (packet.type == PACKET_CLASS)
            class_names = names;
        else if (packet.type == PACKET_METHOD && class_names)
            TRY_ALLOC(int_map_put(&java->methods,
                                  load_uint(packet.data + METHOD_ID_OFFSET, 8, file.big_endian),
                                  class_names << 32 | names));
    }
    return NULL;
}

/* The two strings at an offset. Each is padded to a multiple of four bytes. */
static void read_names(const struct gp_java *java, uint32_t offset, struct text names[2]) {
    struct cursor cursor = cursor_over(java->classes + offset, java->size - offset, false);
    names[0] = cursor_string(&cursor);
    cursor_take(&cursor, 3 - names[0].size % 4);
    names[1] = cursor_string(&cursor);
}

struct function gp_java_function(struct gp_experiment *experiment, uint64_t method) {
    struct profile *profile = experiment->profile;
    uint64_t offsets = int_map_get(&experiment->java.methods, method);
    if (!offsets)
        return (struct function){
            .name = method ? profile_format(profile, "[unknown Java method 0x%" PRIx64 "]", method)
                           : profile_string(profile, TEXT("<no Java callstack recorded>")),
            .unknown = true};
    struct text of_class[2], of_method[2];
    read_names(&experiment->java, (uint32_t)(offsets >> 32), of_class);
    read_names(&experiment->java, (uint32_t)offsets, of_method);
    return profile_java_method(profile, of_class[0], of_method[0], of_method[1], of_class[1]);
}

frame_id gp_java_frame(struct gp_experiment *experiment, uint64_t method) {
    struct profile *profile = experiment->profile;
    frame_id frame = (frame_id)int_map_get(&experiment->java.frames, method);
    if (frame)
        return frame;
    function_id function = profile_function(profile, gp_java_function(experiment, method));
    frame = profile_frame(profile, (struct frame){.function = function});
    if (frame && !int_map_put(&experiment->java.frames, method, frame))
        profile_fail(profile, error_no_memory());
    return frame;
}

void gp_java_free(struct gp_java *java) {
    free(java->classes);
    int_map_free(&java->methods);
    int_map_free(&java->frames);
}
