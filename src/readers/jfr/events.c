/* Reads one chunk. A first pass over its records indexes the constants and counts the events of
 * each type, and a second turns the events into rows. */
#include "plan.h"

/* A type with more events than this in one chunk is decoded only if a query asks for it. */
#define FLOOD_SIZE 50000
#define MOST_SLOTS 4096 /* of a row cache */
#define EVENTS_FOR_A_SLOT 8
#define POLL_INTERVAL 65536
#define DEFAULT_CPU_INTERVAL 10000000
#define DEFAULT_WALL_INTERVAL 50000000

struct decoder {
    struct chunk *chunk;
    VEC(struct event_writer) writers; /* one for each kind */
    int_list raw;                     /* the fields of the current event */
};

static void decoder_free(struct decoder *decoder) {
    VEC_EACH (writer, &decoder->writers)
        event_writer_end(writer);
    VEC_EACH (type, &decoder->chunk->types)
        plan_free(type->plan);
    vec_free(&decoder->writers);
    vec_free(&decoder->raw);
}

/* ---- Records ---- */

struct records {
    const struct chunk *chunk;
    struct cursor rest;
    const uint8_t *start; /* of the current record */
    struct cursor body;
    uint64_t type_id;
    struct jfr_type *type; /* of an event; else NULL */
};

static struct records records_of(const struct chunk *chunk) {
    return (struct records){.chunk = chunk, .rest = cursor_at(chunk, CHUNK_HEADER_SIZE)};
}

/* False at the end, and at a size that cannot be right, which leaves `rest` not empty. */
static ALWAYS_INLINE bool next_record(struct records *records) {
    const uint8_t *start = records->start = records->rest.at, *at = start;
    uint64_t size = take_varint(&at), id = take_varint(&at);
    if (size > cursor_left(&records->rest) || start + size < at)
        return false;
    records->rest.at = start + size;
    records->body = (struct cursor){at, start + size, true, false};
    if (id != records->type_id) {
        records->type = id > RECORD_CHECKPOINT ? type_with_id(records->chunk, id) : NULL;
        records->type_id = id;
    }
    return true;
}

static void note_damage(struct chunk *chunk, const struct records *records) {
    tally_add(&chunk->damaged, chunk->header.offset + (uint64_t)(records->start - chunk->data));
}

static struct error *index_records(struct chunk *chunk) {
    struct records records = records_of(chunk);
    while (next_record(&records)) {
        if (records.type && records.type->encoding == ENCODED_STRUCT)
            records.type->event_count++;
        else if (records.type_id == RECORD_CHECKPOINT)
            TRY(index_checkpoint(chunk, records.body));
        else if (records.type_id != RECORD_METADATA)
            note_damage(chunk, &records);
    }
    if (cursor_left(&records.rest))
        note_damage(chunk, &records);
    return NULL;
}

static ALWAYS_INLINE bool read_event(struct decoder *decoder, const struct jfr_type *type,
                                     struct cursor body) {
    int64_t *raw = decoder->raw.items;
    if (LIKELY(type->is_read_unchecked)) {
        for (int64_t *end = raw + type->fields.count; raw < end; raw++)
            *raw = (int64_t)take_varint(&body.at);
        return body.at <= body.end;
    }
    const struct jfr_field *field = type->fields.items;
    for (size_t left = type->fields.count; left; left--, field++) {
        if (LIKELY(field->is_whole_varint)) {
            *raw++ = (int64_t)read_varint(&body);
        } else {
            struct cursor copy = body; /* lets the compiler keep `body` in registers */
            *raw++ = read_field(decoder->chunk, field, &copy);
            body = copy;
        }
    }
    return !body.overrun;
}

static struct text field_text(const struct decoder *decoder, const struct jfr_type *type,
                              int position) {
    struct chunk *chunk = decoder->chunk;
    return profile_text(chunk->profile, text_of_field(chunk, &type->fields.items[position],
                                                      decoder->raw.items[position]));
}

/* ---- async-profiler's settings ---- */

struct settings {
    struct text event;
    uint64_t interval, wall;
};

static bool is_from_async_profiler(const struct chunk *chunk) {
    VEC_EACH (type, &chunk->types)
        if (text_starts(type->name, TEXT("profiler.")))
            return true;
    return false;
}

static struct settings read_settings(struct decoder *decoder) {
    struct settings settings = {.event = TEXT("")};
    const struct jfr_type *type = type_named(decoder->chunk, "jdk.ActiveSetting");
    int name_field = type ? field_position(type, "name") : -1;
    int value_field = type ? field_position(type, "value") : -1;
    struct records records = records_of(decoder->chunk);
    while (name_field >= 0 && value_field >= 0 && next_record(&records)) {
        if (records.type != type || !read_event(decoder, type, records.body))
            continue;
        struct text name = field_text(decoder, type, name_field);
        struct text value = field_text(decoder, type, value_field);
        if (text_equal(name, TEXT("event")))
            settings.event = value;
        else if (text_equal(name, TEXT("interval")))
            text_to_u64(value, 10, &settings.interval);
        else if (text_equal(name, TEXT("wall")))
            text_to_u64(value, 10, &settings.wall);
    }
    return settings;
}

static int64_t interval_or(uint64_t interval, int64_t otherwise) {
    return interval && interval <= INT64_MAX ? (int64_t)interval : otherwise;
}

/* The JDK's own samples stand for no time: it takes only a few threads at each tick. */
static struct sampling find_sampling(struct decoder *decoder) {
    static const char *const cpu_events[] = {"cpu", "itimer", "ctimer", "cpu-clock"};
    struct sampling sampling = {0};
    if (!is_from_async_profiler(decoder->chunk))
        return sampling;
    struct settings settings = read_settings(decoder);
    for (size_t i = 0; i < COUNT_OF(cpu_events); i++)
        if (text_equal(settings.event, text_of(cpu_events[i])))
            sampling.cpu = interval_or(settings.interval, DEFAULT_CPU_INTERVAL);
    /* Beside another event, `interval` is that event's and says nothing of the wall clock. */
    bool is_only_wall = !settings.event.size || text_equal(settings.event, TEXT("wall"));
    uint64_t wall = !settings.wall && is_only_wall ? settings.interval : settings.wall;
    sampling.wall_clock = interval_or(wall, DEFAULT_WALL_INTERVAL);
    if (text_equal(settings.event, TEXT("wall")))
        sampling.wall = sampling.wall_clock;
    return sampling;
}

/* ---- Rows ---- */

static int64_t amount_of(const struct chunk *chunk, const struct step *step,
                         const struct jfr_field *fields, const int64_t *raw) {
    int position = raw[step->field] || step->second < 0 ? step->field : step->second;
    int64_t amount = number_of(chunk, &fields[position], raw[position]);
    return amount > 0 && !__builtin_mul_overflow(amount, step->factor, &amount) ? amount : 0;
}

static int64_t convert(struct decoder *decoder, const struct plan *plan, const struct step *step) {
    struct chunk *chunk = decoder->chunk;
    const struct jfr_field *fields = plan->type->fields.items, *field = &fields[step->field];
    const int64_t *raw = decoder->raw.items;
    if (step->conversion == TO_NUMBER)
        return number_of(chunk, field, raw[step->field]);
    if (step->conversion == TO_AMOUNT)
        return amount_of(chunk, step, fields, raw);
    if (step->conversion == TO_TEXT)
        return text_of_field(chunk, field, raw[step->field]);
    if (step->conversion == TO_PEER)
        return profile_format(chunk->profile, "%s:%d",
                              field_text(decoder, plan->type, step->field).data,
                              (int)raw[step->second]);
    const struct constant *thread =
        resolved_constant(chunk, field->type, (uint64_t)raw[step->field]);
    if (!thread)
        return VALUE_NIL;
    return step->conversion == TO_TID ? thread->tid : thread->is_virtual;
}

static stack_id find_stack(struct chunk *chunk, const struct plan *plan, int64_t key) {
    const struct constant *trace =
        find_constant(plan->type->fields.items[plan->stack_field].type, (uint64_t)key);
    if (trace && trace->is_truncated) {
        chunk->has_truncated_stacks = true;
        plan->kind->shape = STACKS_CUT;
    }
    return trace ? trace->id : 0;
}

static void fill_slot(struct decoder *decoder, const struct plan *plan, int64_t *slot) {
    const int64_t *raw = decoder->raw.items;
    *slot++ = 1 + (int64_t)(plan->stack_field < 0
                                ? 0
                                : find_stack(decoder->chunk, plan, raw[plan->stack_field]));
    VEC_EACH (field, &plan->cache.key_fields)
        *slot++ = raw[*field];
    memcpy(slot, plan->row.items, plan->row.count * sizeof *slot);
    VEC_EACH (step, &plan->steps)
        if (step->is_by_key)
            slot[step->column] = convert(decoder, plan, step);
}

/* Returns the slot of the current event's keys. */
static ALWAYS_INLINE const int64_t *recall_row(struct decoder *decoder, const struct plan *plan) {
    const struct row_cache *cache = &plan->cache;
    const int64_t *raw = decoder->raw.items;
    const uint32_t *fields = cache->key_fields.items;
    uint64_t hash = 0;
    for (size_t i = 0; i < cache->key_fields.count; i++)
        hash = (hash + (uint64_t)raw[fields[i]]) * 0x9e3779b97f4a7c15U;
    int64_t *slot = cache->slots + (hash >> 32 & (cache->slot_count - 1)) * cache->slot_size;
    int64_t difference = !slot[0];
    for (size_t i = 0; i < cache->key_fields.count; i++)
        difference |= slot[1 + i] ^ raw[fields[i]];
    if (UNLIKELY(difference))
        fill_slot(decoder, plan, slot);
    return slot;
}

static ALWAYS_INLINE void write_event(struct decoder *decoder, const struct plan *plan) {
    if (UNLIKELY(plan->on_lock) &&
        is_lock_class(field_text(decoder, plan->type, plan->parked_class_field)))
        plan = plan->on_lock;
    const int64_t *slot = recall_row(decoder, plan);
    int64_t *row = event_writer_row(plan->writer, (stack_id)(slot[0] - 1));
    if (!row)
        return;
    memcpy(row, slot + 1 + plan->cache.key_fields.count, plan->row.count * sizeof *row);
    const struct step *step = plan->cache.other_steps.items;
    for (size_t left = plan->cache.other_steps.count; left; left--, step++) {
        int64_t raw = decoder->raw.items[step->field];
        bool is_plain = step->is_plain && raw > 0 && raw < PLAIN_NUMBER_LIMIT;
        row[step->column] = LIKELY(is_plain) ? raw + step->offset : convert(decoder, plan, step);
    }
}

static struct error *write_events(struct decoder *decoder, struct context *context) {
    struct records records = records_of(decoder->chunk);
    uint64_t wanted = 0;
    VEC_EACH (type, &decoder->chunk->types)
        wanted += type->event_count;
    while (wanted && next_record(&records)) {
        if (!records.type || !records.type->event_count)
            continue;
        records.type->event_count--;
        if (--wanted % POLL_INTERVAL == 0)
            TRY(context_poll(context));
        if (read_event(decoder, records.type, records.body))
            write_event(decoder, records.type->plan);
        else
            note_damage(decoder->chunk, &records);
    }
    return NULL;
}

static bool add_key_field(struct row_cache *cache, int field) {
    VEC_EACH (known, &cache->key_fields)
        if (*known == (uint32_t)field)
            return true;
    return vec_push(&cache->key_fields, (uint32_t)field);
}

static struct error *make_row_cache(struct plan *plan) {
    struct row_cache *cache = &plan->cache;
    TRY_ALLOC(plan->stack_field < 0 || add_key_field(cache, plan->stack_field));
    VEC_EACH (step, &plan->steps)
        TRY_ALLOC(step->is_by_key ? add_key_field(cache, step->field)
                                  : vec_push(&cache->other_steps, *step));
    cache->slot_size = 1 + cache->key_fields.count + plan->row.count;
    cache->slot_count = 1;
    while (cache->slot_count < MIN(plan->type->event_count / EVENTS_FOR_A_SLOT, MOST_SLOTS))
        cache->slot_count *= 2;
    TRY_ALLOC(cache->slots = mem_zeroed(cache->slot_count, cache->slot_size * sizeof(int64_t)));
    return NULL;
}

/* A writer's rows are as wide as its kind is then, so this waits until all plans are made. */
static struct error *connect_plan(struct decoder *decoder, struct plan *plan) {
    VEC_EACH (writer, &decoder->writers)
        if (writer->kind == plan->kind)
            plan->writer = writer;
    if (!plan->writer) {
        plan->writer = &decoder->writers.items[decoder->writers.count++];
        *plan->writer = event_writer_begin(decoder->chunk->profile, plan->kind);
    }
    for (size_t column = 0; column < plan->writer->width; column++)
        TRY_ALLOC(vec_push(&plan->row, batch_column(plan->kind, &(struct batch){0}, column).base));
    VEC_EACH (cell, &plan->constants)
        plan->row.items[cell->column] = cell->value;
    return make_row_cache(plan);
}

static struct error *make_plans(struct decoder *decoder, bool may_defer) {
    struct chunk *chunk = decoder->chunk;
    struct sampling sampling = find_sampling(decoder);
    VEC_EACH (type, &chunk->types) {
        if (!type->event_count)
            continue;
        TRY(make_plan(chunk, type, &sampling));
        struct kind *kind = type->plan->kind;
        if (may_defer && type->event_count > FLOOD_SIZE && !type->plan->on_lock &&
            !is_never_deferred(kind)) {
            kind->events_not_loaded += type->event_count - BATCH_SIZE;
            type->event_count = BATCH_SIZE;
        }
    }
    TRY_ALLOC(vec_reserve(&decoder->writers, chunk->profile->kinds.count));
    VEC_EACH (type, &chunk->types)
        for (struct plan *plan = type->plan; plan; plan = plan->on_lock)
            TRY(connect_plan(decoder, plan));
    return NULL;
}

struct error *read_events(struct context *context, struct chunk *chunk, bool may_defer) {
    AUTO(decoder_free) struct decoder decoder = {.chunk = chunk};
    VEC_EACH (type, &chunk->types) {
        TRY_ALLOC(vec_reserve(&decoder.raw, type->fields.count));
        type->is_read_unchecked = type->fields.count && type->fields.count <= MOST_UNCHECKED_FIELDS;
        VEC_EACH (field, &type->fields)
            type->is_read_unchecked &= field->is_whole_varint;
    }
    TRY(index_records(chunk));
    TRY(resolve_stacks(chunk));
    TRY(make_plans(&decoder, may_defer));
    return write_events(&decoder, context);
}
