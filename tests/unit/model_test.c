#include "check.h"
#include "validate.h"

#include "profsh/event_writer.h"
#include "profsh/merge.h"
#include "profsh/names.h"

static struct profile *new_profile(const char *path) {
    struct profile *profile = profile_create();
    CHECK(profile);
    struct source source = {.path = profile_string(profile, text_of(path)), .section_count = 1};
    CHECK(vec_push(&profile->sources, source));
    return profile;
}

static void add_sample(struct profile *profile, const char *folded, const char *thread,
                       int64_t weight) {
    static const struct column_spec columns[] = {FIELD("thread", UNIT_TEXT),
                                                 METRIC("samples", UNIT_COUNT)};
    stack_id stack = 0;
    for (struct text rest = text_of(folded); rest.size;)
        stack = stack_push(&profile->stacks, stack,
                           profile_named_frame(profile, text_split(&rest, ';')));
    struct kind *kind = profile_kind(profile, "samples", columns, COUNT_OF(columns));
    struct event_writer writer = event_writer_begin(profile, kind);
    event_writer_add(&writer, stack, (int64_t[]){profile_string(profile, text_of(thread)), weight});
    event_writer_end(&writer);
}

/* The events must read, in order, as "SOURCE THREAD STACK WEIGHT|". */
static void check_events(const struct profile *profile, const char *expected) {
    AUTO(buffer_free) struct buffer text = {0};
    AUTO(vec_free) id_list frames = {0};
    CHECK_OK(profile_validate(profile));
    VEC_EACH (batch, &profile->kinds.items[0]->batches) {
        for (size_t row = 0; row < batch->count; row++) {
            buffer_format(&text, "%u %s ", batch->source,
                          profile_chars(profile, (string_id)column_get(&batch->columns[0], row)));
            CHECK(stack_frames(&profile->stacks, batch->stacks[row], &frames));
            VEC_EACH (frame, &frames)
                buffer_add(&text, profile_text(profile, frame_function(profile, *frame)->name));
            buffer_format(&text, " %" PRId64 "|", column_get(&batch->columns[1], row));
        }
    }
    CHECK_TEXT(buffer_text(&text), expected);
}

TEST(strings_are_unique_and_valid) {
    AUTO(profile_release) struct profile *profile = new_profile("a");
    string_id name = profile_string(profile, TEXT("name"));
    CHECK_INT(profile_string(profile, TEXT("")), 0);
    CHECK_INT(profile_format(profile, "na%s", "me"), name);
    CHECK_INT(profile_find_string(profile, TEXT("name")), name);
    CHECK_INT(profile_find_string(profile, TEXT("other")), 0);
    CHECK(utf8_is_valid(profile_text(profile, profile_string(profile, TEXT("a\xff")))));
}

TEST(name_signature_and_module_tell_functions_apart) {
    AUTO(profile_release) struct profile *profile = new_profile("a");
    string_id x = profile_string(profile, TEXT("x")), y = profile_string(profile, TEXT("y"));
    function_id plain = profile_function(profile, (struct function){.name = x});
    CHECK_INT(profile_function(profile, (struct function){.name = x}), plain);
    CHECK(profile_function(profile, (struct function){.name = x, .signature = y}) != plain);
    CHECK(profile_function(profile, (struct function){.name = x, .module = y}) != plain);
}

TEST(a_stack_is_found_again_and_gives_back_its_frames) {
    AUTO(stack_table_free) struct stack_table table = {0};
    AUTO(vec_free) id_list frames = {0};
    CHECK(stack_table_init(&table));
    size_t count_after_first_pass = 0;
    for (int pass = 0; pass < 2; pass++) {
        count_after_first_pass = table.nodes.count;
        uint64_t seed = 7;
        for (int turn = 0; turn < 3000; turn++) {
            frame_id pushed[12];
            size_t depth = 1 + test_random(&seed) % COUNT_OF(pushed);
            stack_id stack = 0;
            for (size_t level = 0; level < depth; level++) {
                pushed[level] = 1 + test_random(&seed) % 4;
                stack = stack_push(&table, stack, pushed[level]);
            }
            CHECK(stack_frames(&table, stack, &frames) && frames.count == depth);
            CHECK(!memcmp(frames.items, pushed, depth * sizeof *pushed));
        }
    }
    CHECK_INT(table.nodes.count, count_after_first_pass);
}

TEST(columns_pack_narrowly_and_lose_nothing) {
    static const struct {
        int64_t values[3];
        int width;
    } cases[] = {
        {{-5, -5, -5}, 0},   {{1000, 1255, 1001}, 1},        {{0, 257, 1}, 2},
        {{-1, 65536, 0}, 4}, {{VALUE_NIL, INT64_MAX, 1}, 8},
    };
    AUTO(arena_free) struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct column column;
        int64_t unpacked[3];
        CHECK(column_pack(&arena, cases[i].values, 3, 1, &column));
        CHECK_INT(column.width, cases[i].width);
        column_unpack(&column, 3, unpacked);
        CHECK(!memcmp(unpacked, cases[i].values, sizeof unpacked));
        CHECK_INT(column_get(&column, 1), cases[i].values[1]);
    }
}

TEST(absorbing_keeps_stacks_text_and_sources_in_either_mode) {
    for (enum absorb_mode mode = ABSORB_APPEND; mode <= ABSORB_SHARE; mode++) {
        AUTO(profile_release) struct profile *profile = new_profile("a");
        struct profile *part = new_profile("b");
        add_sample(profile, "a;b", "main", 1);
        add_sample(part, "c;a", "worker", 2);
        add_sample(part, "a;b", "main", 3);
        add_sample(part, "", "main", 4);
        CHECK_OK(profile_absorb(profile, &part, mode));
        check_events(profile, "0 main ab 1|1 worker ca 2|1 main ab 3|1 main  4|");
        CHECK_INT(profile->stacks.nodes.count, mode == ABSORB_SHARE ? 5 : 7);
    }
}

TEST(a_metric_whose_sum_could_overflow_is_refused) {
    AUTO(profile_release) struct profile *profile = new_profile("a");
    add_sample(profile, "a", "t", INT64_MAX / 2 + 1);
    add_sample(profile, "b", "t", -(INT64_MAX / 2 + 1));
    CHECK_ERROR(profile_seal(profile), "samples");
}

TEST(names_come_apart_into_scope_and_method) {
    static const char *const cases[][3] = {
        {"ns::Box<a::B>::get(int) const", "ns::Box<a::B>", "get"},
        {"ns::F::operator()(int)", "ns::F", "operator()"},
        {"java.util.Map.put", "java.util.Map", "put"},
        {"net/http.(*Server).Serve", "net/http.(*Server)", "Serve"},
        {"parse.part.0", "", "parse.part.0"},
        {"run (app.py:3)", "", "run (app.py:3)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text name = text_of(cases[i][0]);
        CHECK_TEXT(name_parse(name).scope, cases[i][1]);
        CHECK_TEXT(name_method(name, name_parse(name).scope), cases[i][2]);
    }
}
