/* Puts what DWARF says into a profile: source lines, and frames for inlined calls. */
#include "dwarf_places.h"

#define LINE_LIMIT 0x7fffffffU

struct lookup {
    struct context *context;
    hit_list hits;
    VEC(struct module_places) modules;
};

static void lookup_free(struct lookup *lookup) {
    VEC_EACH (module, &lookup->modules)
        module_places_free(module);
    vec_free(&lookup->modules);
    vec_free(&lookup->hits);
}

static struct error *look_in_module(void *shared, size_t index) {
    struct lookup *lookup = shared;
    return find_places(lookup->context, &lookup->modules.items[index]);
}

static string_id dwarf_file(const struct profile *profile, module_id id) {
    const struct module *module = &profile->modules.items[id];
    return module->debug_file ? module->debug_file : module->file;
}

static struct error *look_up(struct lookup *lookup, const struct profile *profile, size_t first,
                             bool also_with_lines) {
    for (size_t id = first; id < profile->frames.count; id++) {
        const struct frame *frame = &profile->frames.items[id];
        if (dwarf_file(profile, frame->module) && !frame->inlined &&
            (also_with_lines || !frame->line))
            TRY_ALLOC(
                vec_push(&lookup->hits, (struct hit){frame->address, (frame_id)id, frame->module}));
    }
    hits_sort(&lookup->hits);
    for (struct hits rest = {lookup->hits.items, lookup->hits.count}; rest.count;) {
        struct module_places module = {.hits = hits_next_module(&rest)};
        module_id id = module.hits.items[0].module;
        module.path = profile_chars(profile, dwarf_file(profile, id));
        module.build_id = profile_chars(profile, profile->modules.items[id].build_id);
        TRY_ALLOC(vec_push(&lookup->modules, module));
    }
    elf_version(EV_CURRENT);
    return workers_run(lookup->context, lookup->modules.count, look_in_module, lookup);
}

static string_id intern_text(struct profile *profile, const struct module_places *module,
                             uint32_t number) {
    return number ? profile_string(profile, module->texts.items[number - 1]) : 0;
}

static void move_to(struct frame *frame, struct profile *profile,
                    const struct module_places *module, struct place place) {
    frame->file = intern_text(profile, module, place.file);
    frame->line = MIN(place.line, LINE_LIMIT);
}

static struct place outermost(const struct module_places *module, struct place place) {
    while (place.call)
        place = module->calls.items[place.call - 1].site;
    return place;
}

/* A frame that has its line is not looked up again, so it gets the line only with its file. */
static struct error *store_lines(struct profile *profile, const struct lookup *lookup) {
    VEC_EACH (module, &lookup->modules)
        for (size_t hit = 0; module->places && hit < module->hits.count; hit++) {
            struct frame *frame = &profile->frames.items[module->hits.items[hit].frame];
            if (frame->line)
                continue;
            struct frame placed = *frame;
            move_to(&placed, profile, module, outermost(module, module->places[hit]));
            TRY(profile_check(profile));
            *frame = placed;
        }
    return NULL;
}

struct error *symbols_find_lines(struct context *context, struct profile *profile) {
    if (profile->frames_with_lines == profile->frames.count)
        return NULL;
    AUTO(lookup_free) struct lookup lookup = {.context = context};
    TRY(look_up(&lookup, profile, profile->frames_with_lines, false));
    TRY(store_lines(profile, &lookup));
    profile->frames_with_lines = profile->frames.count;
    return profile_check(profile);
}

/* Keeps the lambdas of a module apart, which are all called operator(). */
static string_id lambda_signature(struct profile *profile, const struct module_places *module,
                                  const struct inlined_call *call) {
    if (!call->lambda_file)
        return 0;
    struct text file = text_base_name(module->texts.items[call->lambda_file - 1]);
    return profile_format(profile, "%.*s:%u", TEXT_ARGS(file), call->lambda_line);
}

/* Appends the frames that were inlined at one hit, outermost first. */
static struct error *add_inlined_frames(struct profile *profile, const struct module_places *module,
                                        size_t hit, id_list *chains) {
    struct frame frame = profile->frames.items[module->hits.items[hit].frame];
    struct function function = {.module = profile->modules.items[frame.module].name};
    size_t first = chains->count;
    frame.inlined = true;
    for (struct place place = module->places[hit]; place.call;) {
        const struct inlined_call *call = &module->calls.items[place.call - 1];
        function.name = intern_text(profile, module, call->name);
        function.signature = lambda_signature(profile, module, call);
        frame.function = profile_function(profile, function);
        move_to(&frame, profile, module, place);
        TRY_ALLOC(vec_push(chains, profile_frame(profile, frame)));
        place = call->site;
    }
    for (size_t low = first, high = chains->count; low + 1 < high; low++, high--) {
        frame_id inner = chains->items[low];
        chains->items[low] = chains->items[high - 1];
        chains->items[high - 1] = inner;
    }
    return NULL;
}

struct hit_position {
    const struct module_places *module;
    size_t hit;
};

struct error *symbols_expand_inlines(struct context *context, struct profile *profile,
                                     id_list *starts, id_list *chains) {
    size_t count = profile->frames.count;
    AUTO(lookup_free) struct lookup lookup = {.context = context};
    AUTO_FREE struct hit_position *positions = mem_zeroed(count, sizeof *positions);
    TRY_ALLOC(positions && vec_reserve(starts, count + 1));
    TRY(look_up(&lookup, profile, 1, true));
    TRY(store_lines(profile, &lookup));
    VEC_EACH (module, &lookup.modules)
        for (size_t hit = 0; module->places && hit < module->hits.count; hit++)
            positions[module->hits.items[hit].frame] = (struct hit_position){module, hit};
    starts->count = count + 1;
    chains->count = 0;
    for (frame_id id = 0; id < count; id++) {
        starts->items[id] = (uint32_t)chains->count;
        TRY_ALLOC(chains->count < ID_LIMIT && vec_push(chains, id));
        if (positions[id].module)
            TRY(add_inlined_frames(profile, positions[id].module, positions[id].hit, chains));
    }
    starts->items[count] = (uint32_t)chains->count;
    profile->frames_with_lines = profile->frames.count;
    return profile_check(profile);
}
