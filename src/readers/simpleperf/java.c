/* Java frames, as simpleperf's own reports and Android Studio show them.
 *
 * Between two Java methods the stack has frames of ART, Android's runtime. A run of those is hidden
 * if it touches a Java frame at either end, so that the time goes to the Java method. The exception
 * is the native method that a JNI trampoline calls, which is the app's work even if it is in ART.
 */
#include "simpleperf.h"

enum role { ROLE_OTHER, ROLE_DEX, ROLE_JIT, ROLE_RUNTIME, ROLE_TRAMPOLINE };

/* What a stack becomes. Whether a run of the runtime's frames at its end is hidden may depend on
 * the next frame, so both outcomes are kept. */
struct tidied {
    stack_id stack;          /* if no Java frame follows */
    stack_id before_java;    /* if one does */
    function_id interpreted; /* the innermost function of `before_java`, if that is a dex frame */
    bool follows_java;       /* only frames of the runtime have come since a Java frame */
};

void simpleperf_set_java_class(struct profile *profile, struct function *function) {
    struct text name = profile_text(profile, function->name);
    const char *dot = memrchr(name.data, '.', name.size);
    if (dot && !function->unknown && !memchr(name.data, '(', name.size))
        function->class_name = profile_string(profile, text_between(name.data, dot));
}

bool simpleperf_is_java_module(struct text name) {
    static const char *const endings[] = {".dex", ".vdex", ".odex",  ".oat",
                                          ".jar", ".apk",  JIT_CACHE};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends(name, text_of(endings[i])))
            return true;
    return false;
}

static enum role role_of(const struct profile *profile, const struct phone_files *files,
                         frame_id frame) {
    const struct module *module = &profile->modules.items[profile->frames.items[frame].module];
    struct text path = profile_text(profile, module->path), name = text_base_name(path);
    const struct phone_file *file = simpleperf_find_file(files, path);
    if (file && file->type == FILE_DEX)
        return ROLE_DEX;
    if (text_equal(path, TEXT(JIT_CACHE)))
        return ROLE_JIT;
    if (text_ends(profile_text(profile, frame_function(profile, frame)->name),
                  TEXT("jni_trampoline")))
        return ROLE_TRAMPOLINE;
    if (text_equal(name, TEXT("libart.so")) || text_equal(name, TEXT("libartd.so")))
        return ROLE_RUNTIME;
    return ROLE_OTHER;
}

/* Maps the name of each method in a dex file to the name of that file. */
static struct error *index_dex_methods(struct profile *profile, const struct phone_files *files,
                                       struct int_map *modules) {
    VEC_EACH (file, &files->list) {
        if (file->type != FILE_DEX)
            continue;
        string_id module = profile_string(profile, text_base_name(file->path));
        VEC_EACH (symbol, &file->symbols) {
            string_id name = profile_find_string(profile, symbol->name);
            if (name && module && !int_map_get(modules, name))
                TRY_ALLOC(int_map_put(modules, name, module));
        }
    }
    return NULL;
}

static struct error *describe_methods(struct profile *profile, const struct phone_files *files,
                                      const uint8_t *roles) {
    AUTO(int_map_free) struct int_map dex_modules = {0};
    TRY(index_dex_methods(profile, files, &dex_modules));
    for (frame_id frame = 1; frame < profile->frames.count; frame++) {
        struct function function = *frame_function(profile, frame);
        if (roles[frame] != ROLE_DEX &&
            !simpleperf_is_java_module(profile_text(profile, function.module)))
            continue;
        string_id dex_module = (string_id)int_map_get(&dex_modules, function.name);
        if (roles[frame] == ROLE_JIT && dex_module)
            function.module = dex_module;
        simpleperf_set_java_class(profile, &function);
        function_id method = profile_function(profile, function);
        profile->functions.items[method].class_name = function.class_name;
        profile->frames.items[frame].function = method;
    }
    return profile_check(profile);
}

static struct tidied add_java_frame(struct stack_table *table, struct tidied caller, frame_id frame,
                                    function_id function, enum role role) {
    /* The interpreter enters a method's compiled code from the method itself, which is no call. */
    bool is_same_call = role == ROLE_JIT && caller.interpreted == function;
    stack_id stack =
        is_same_call ? caller.before_java : stack_push(table, caller.before_java, frame);
    return (struct tidied){stack, stack, role == ROLE_DEX ? function : 0, true};
}

static struct tidied add_runtime_frame(struct stack_table *table, struct tidied caller,
                                       frame_id frame, enum role caller_role) {
    struct tidied result = caller;
    if (caller_role == ROLE_TRAMPOLINE) {
        result.before_java = stack_push(table, caller.before_java, frame);
        result.interpreted = 0;
    }
    result.stack =
        caller.follows_java ? result.before_java : stack_push(table, caller.stack, frame);
    return result;
}

static void tidy_stacks(const struct reading *reading, const uint8_t *roles,
                        struct stack_table *table, struct tidied *tidied) {
    const struct profile *profile = reading->profile;
    const struct stack_node *nodes = profile->stacks.nodes.items;
    for (stack_id id = 1; id < profile->stacks.nodes.count; id++) {
        frame_id frame = nodes[id].frame;
        struct tidied caller = tidied[nodes[id].parent];
        enum role role = roles[frame];
        if (role == ROLE_DEX || role == ROLE_JIT) {
            tidied[id] =
                add_java_frame(table, caller, frame, profile->frames.items[frame].function, role);
        } else if (role != ROLE_OTHER && !reading->options->interpreter_frames) {
            tidied[id] =
                add_runtime_frame(table, caller, frame, roles[nodes[nodes[id].parent].frame]);
        } else {
            stack_id stack = stack_push(table, caller.stack, frame);
            tidied[id] = (struct tidied){.stack = stack, .before_java = stack};
        }
    }
}

static struct error *replace_stacks(struct reading *reading, const uint8_t *roles) {
    struct profile *profile = reading->profile;
    AUTO(stack_table_free) struct stack_table table = {0};
    AUTO_FREE struct tidied *tidied = mem_zeroed(profile->stacks.nodes.count, sizeof *tidied);
    TRY_ALLOC(tidied && stack_table_init(&table));
    tidy_stacks(reading, roles, &table, tidied);
    TRY_ALLOC(!table.failed);
    VEC_EACH (kind, &profile->kinds)
        VEC_EACH (batch, &(*kind)->batches)
            for (size_t row = 0; row < batch->count; row++)
                batch->stacks[row] = tidied[batch->stacks[row]].stack;
    struct stack_table old = profile->stacks;
    profile->stacks = table;
    table = old;
    return NULL;
}

struct error *simpleperf_tidy_java(struct reading *reading, const struct phone_files *files) {
    struct profile *profile = reading->profile;
    TRY(profile_check(profile));
    AUTO_FREE uint8_t *roles = mem_zeroed(profile->frames.count, sizeof *roles);
    TRY_ALLOC(roles);
    for (frame_id frame = 1; frame < profile->frames.count; frame++)
        roles[frame] = (uint8_t)role_of(profile, files, frame);
    TRY(describe_methods(profile, files, roles));
    return replace_stacks(reading, roles);
}
