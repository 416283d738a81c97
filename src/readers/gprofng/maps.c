/* map.xml: which code lay where, and when. */
#include "gprofng.h"
#include "xml.h"

#define MODE_EXECUTE 4

struct map_parser {
    struct gp_experiment *experiment;
    struct int_map ends;           /* of the mappings so far, by their start */
    VEC(struct xml_element) parts; /* the functions of the next region that has no file */
};

static void map_parser_free(struct map_parser *parser) {
    int_map_free(&parser->ends);
    vec_free(&parser->parts);
}

/* NULL when memory runs out. */
static struct gp_image *facts_of(struct gp_run *run, const struct image *image) {
    while (run->images.count <= image_index(image))
        if (!vec_push(&run->images, (struct gp_image){.low = UINT64_MAX}))
            return NULL;
    return &run->images.items[image_index(image)];
}

static struct error *add_mapping(struct map_parser *parser, const struct xml_element *element,
                                 struct image *image, uint64_t offset) {
    uint64_t start = xml_number(element, "vaddr"), end = start + xml_number(element, "size");
    int64_t time = parser->experiment->log.start + xml_time(element, "tstamp");
    TRY_ALLOC(start >= end || int_map_put(&parser->ends, start, end));
    return address_space_map(&parser->experiment->space,
                             (struct mapping){start, end, offset, time, image});
}

static struct error *add_segment(struct map_parser *parser, const struct xml_element *element) {
    struct gp_experiment *experiment = parser->experiment;
    struct text path = xml_value(element, "name");
    if (!(xml_number(element, "modes") & MODE_EXECUTE) || !path.size)
        return NULL;
    struct image *image;
    bool is_archived;
    TRY(gp_file_image(experiment, path, &image, &is_archived));
    struct gp_image *facts = facts_of(experiment->run, image);
    TRY_ALLOC(facts);
    uint64_t offset = xml_number(element, "foffset");
    facts->low = MIN(facts->low, offset);
    facts->high = MAX(facts->high, offset + xml_number(element, "size"));
    facts->is_archived = is_archived;
    facts->is_jvm = text_equal(text_base_name(path), TEXT("libjvm.so"));
    if (!experiment->process)
        experiment->process = profile_string(experiment->profile, text_base_name(path));
    return add_mapping(parser, element, image, offset);
}

static struct error *add_parts(struct map_parser *parser, uint64_t start, uint64_t size,
                               struct image *image, uint64_t offset) {
    VEC_EACH (part, &parser->parts) {
        uint64_t within = xml_number(part, "vaddr") - start;
        if (within < size)
            TRY(image_add_symbol(image, offset + within,
                                 MIN(xml_number(part, "size"), size - within),
                                 xml_value(part, "funcname")));
    }
    parser->parts.count = 0;
    return NULL;
}

/* Code without a file. A JIT reuses addresses, so each piece gets offsets of its own. */
static struct error *add_generated(struct map_parser *parser, const struct xml_element *element,
                                   struct text name) {
    struct gp_run *run = parser->experiment->run;
    bool is_region = text_starts(name, TEXT("[")) && !xml_has(element, "object", "jcm");
    struct image_spec spec = {.kind = IMAGE_SUPPLIED, .path = is_region ? name : TEXT("[jit]")};
    struct image *image;
    TRY(symbolizer_image(run->symbolizer, spec, &image));
    struct gp_image *facts = facts_of(run, image);
    TRY_ALLOC(facts);
    facts->is_archived = true;
    facts->is_generated = !is_region;
    uint64_t offset = run->generated_size, size = (uint32_t)xml_number(element, "size");
    run->generated_size += size;
    if (!is_region)
        TRY(image_add_symbol(image, offset, size, name));
    TRY(add_parts(parser, xml_number(element, "vaddr"), size, image, offset));
    return add_mapping(parser, element, image, offset);
}

static struct error *add_event(struct map_parser *parser, const struct xml_element *element) {
    struct gp_experiment *experiment = parser->experiment;
    if (xml_has(element, "kind", "unmap")) {
        uint64_t start = xml_number(element, "vaddr");
        int64_t time = experiment->log.start + xml_time(element, "tstamp");
        return address_space_map(
            &experiment->space,
            (struct mapping){start, int_map_take(&parser->ends, start), 0, time, NULL});
    }
    if (xml_has(element, "object", "segment"))
        return add_segment(parser, element);
    if (xml_has(element, "object", "function"))
        return add_generated(parser, element, xml_value(element, "name"));
    if (xml_has(element, "object", "jcm")) {
        struct function method = gp_java_function(experiment, xml_number(element, "methodId"));
        return add_generated(parser, element, profile_text(experiment->profile, method.name));
    }
    if (xml_has(element, "object", "dynfunc"))
        TRY_ALLOC(vec_push(&parser->parts, *element));
    return NULL;
}

struct error *gp_read_maps(struct gp_experiment *experiment) {
    AUTO(map_parser_free) struct map_parser parser = {.experiment = experiment};
    AUTO_FREE char *text = NULL;
    uint64_t size;
    TRY(gp_read_file(experiment, "map.xml", &text, &size));
    if (!size)
        profile_warn(experiment->profile, "%smap.xml is missing or empty, so no address has a name",
                     experiment->prefix);
    struct text rest = {text, size};
    for (struct xml_element element; xml_next(&rest, &element);)
        TRY(add_event(&parser, &element));
    return address_space_seal(&experiment->space);
}

/* The collector records no build id. But the code of a different build usually lies on different
 * pages of the file than those that were mapped. */
static bool is_other_build(const struct gp_log *log, const struct gp_image *facts,
                           struct image *image) {
    uint64_t low = UINT64_MAX, high = 0, page = log->page_size;
    if (facts->is_archived || !log->is_linux || !page)
        return false;
    VEC_EACH (segment, &image_layout(image)->segments)
        if (segment->executable) {
            low = MIN(low, segment->offset / page * page);
            high = MAX(high, (segment->offset + segment->size + page - 1) / page * page);
        }
    return high && (low != facts->low || high != facts->high);
}

static struct gp_code describe_code(struct gp_experiment *experiment, const struct mapping *mapping,
                                    uint64_t address) {
    if (!mapping)
        return (struct gp_code){.frame = image_frame(NULL, experiment->profile, address),
                                .is_generated = true};
    struct image *image = mapping->image;
    struct gp_image *facts = &experiment->run->images.items[image_index(image)];
    if (!facts->is_checked && (facts->is_rejected = is_other_build(&experiment->log, facts, image)))
        image_reject(image);
    facts->is_checked = true;
    address = image_address(image, mapping_offset(mapping, address));
    return (struct gp_code){.mapping = mapping,
                            .frame = image_frame(image, experiment->profile, address),
                            .in_plt = !facts->is_rejected && image_in_plt(image, address),
                            .is_generated = facts->is_generated,
                            .is_jvm = facts->is_jvm};
}

struct gp_code gp_find_code(struct gp_experiment *experiment, uint64_t address, int64_t time,
                            size_t epoch) {
    uint64_t number = int_map_get(&experiment->code_numbers, address);
    if (LIKELY(number && experiment->code.items[number - 1].epoch == epoch))
        return experiment->code.items[number - 1];
    /* The collector logs a mapping only once it is in use. */
    const struct mapping *mapping = address_space_find(&experiment->space, address, time).mapping;
    if (!mapping)
        mapping = address_space_find_later(&experiment->space, address, time);
    if (!number) {
        if (!vec_push(&experiment->code, (struct gp_code){0}) ||
            !int_map_put(&experiment->code_numbers, address, experiment->code.count)) {
            profile_fail(experiment->profile, error_no_memory());
            return (struct gp_code){0};
        }
        number = experiment->code.count;
    }
    struct gp_code *code = &experiment->code.items[number - 1];
    if (!code->frame || code->mapping != mapping)
        *code = describe_code(experiment, mapping, address);
    code->epoch = epoch;
    return *code;
}
