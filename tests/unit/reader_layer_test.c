#include "check.h"
#include "profsh/allocations.h"
#include "profsh/decimal.h"
#include "profsh/event_writer.h"
#include "profsh/finishing.h"
#include "profsh/java_names.h"
#include "profsh/node_table.h"
#include "profsh/protobuf.h"
#include "profsh/sorted_runs.h"
#include "profsh/thread_names.h"

static int64_t scaled(const char *text, unsigned syntax, int scale) {
    int64_t value;
    return decimal_to_scaled(text_of(text), syntax, scale, &value) ? value : VALUE_NIL;
}

TEST(scales_decimals_exactly) {
    unsigned json = DECIMAL_SIGN | DECIMAL_EXPONENT;
    CHECK_INT(scaled("1700000000.123456789", json, 9), 1700000000123456789);
    CHECK_INT(scaled("1.5e-05", json, 9), 15000);
    CHECK_INT(scaled("-2.5E+3", json, 0), -2500);
    CHECK_INT(scaled("0.0015", json, 3), 2);
    CHECK_INT(scaled("0.00149", json, 3), 1);
    CHECK_INT(scaled("9223372036854775806.5", json, 0), INT64_MAX);
    CHECK_INT(scaled("1e99999999999999999999999", json, 0), INT64_MAX);
    CHECK_INT(scaled("0e999999999999", json, 0), 0);
    CHECK_INT(scaled("7e-999999999999", json, 0), 0);
    CHECK_INT(scaled("1,25", DECIMAL_COMMA, 2), 125);
    CHECK_INT(scaled("12", DECIMAL_NEEDS_FRACTION, 0), VALUE_NIL);
    const char *const wrong[] = {"", "-", ".5", "1,5", "1.2.3", "1e", "1 ", "nan"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        CHECK_INT(scaled(wrong[i], json, 0), VALUE_NIL);
}

TEST(names_threads_over_time) {
    AUTO(thread_names_free) struct thread_names threads = {0};
    CHECK_OK(thread_names_set(&threads, 7, 20, TEXT("later")));
    CHECK_OK(thread_names_set(&threads, 7, 10, TEXT("first")));
    CHECK_OK(thread_names_inherit(&threads, 8, 15, 7));
    CHECK_TEXT(thread_name_at(&threads, 7, 0), "first");
    CHECK_TEXT(thread_name_at(&threads, 7, 19), "first");
    CHECK_TEXT(thread_name_at(&threads, 7, 20), "later");
    CHECK_TEXT(thread_name_at(&threads, 8, 99), "first");
    CHECK_TEXT(thread_name_at(&threads, 9, 99), "");
    CHECK_INT(id_history_at(&threads.history, 7, 9), 0);
}

TEST(visits_items_in_stable_time_order) {
    int64_t times[1000];
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(times); i++)
        times[i] = (int64_t)(test_random(&seed) % 50);
    AUTO(time_order_free) struct time_order order = {0};
    CHECK_OK(time_order_begin(&order, times, COUNT_OF(times), sizeof *times));
    size_t count = 0;
    for (size_t index, last = 0; time_order_next(&order, &index); last = index, count++)
        CHECK(!count || times[last] < times[index] ||
              (times[last] == times[index] && last < index));
    CHECK_INT(count, COUNT_OF(times));
}

TEST(builds_stacks_from_nodes_in_any_order) {
    enum { DEPTH = 100000 };
    AUTO(profile_release) struct profile *profile = profile_create();
    AUTO(node_table_free) struct node_table table = {.stacks = &profile->stacks};
    for (uint32_t id = DEPTH; id; id--) {
        CHECK_OK(node_table_link(&table, id, id - 1));
        CHECK_OK(node_table_add(&table, id, id));
    }
    CHECK_OK(node_table_add(&table, 0, 0));
    stack_id stack;
    AUTO(vec_free) id_list frames = {0};
    CHECK_OK(node_table_stack(&table, DEPTH, &stack));
    CHECK(stack_frames(&profile->stacks, stack, &frames));
    CHECK_INT(frames.count, DEPTH);
    CHECK(frames.items[0] == 1 && vec_last(&frames) == DEPTH);
    CHECK_ERROR(node_table_link(&table, 0, 5), "after it was used");
}

TEST(refuses_nodes_that_are_no_tree) {
    AUTO(profile_release) struct profile *profile = profile_create();
    AUTO(node_table_free) struct node_table table = {.stacks = &profile->stacks};
    stack_id stack;
    CHECK_OK(node_table_add(&table, 1, 1));
    CHECK_OK(node_table_link(&table, 1, 2));
    CHECK_ERROR(node_table_stack(&table, 1, &stack), "node 2 is not defined");
    CHECK_OK(node_table_add(&table, 2, 1));
    CHECK_OK(node_table_link(&table, 2, 1));
    CHECK_ERROR(node_table_stack(&table, 1, &stack), "its own ancestor");
    CHECK_ERROR(node_table_add(&table, 1, 1), "defined twice");
    CHECK_ERROR(node_table_link(&table, 1, 3), "two parents");
}

TEST(pairs_blocks_by_key) {
    AUTO(live_blocks_free) struct live_blocks blocks = {0};
    uint64_t ended;
    CHECK(live_blocks_allocate(&blocks, 0x10, 1, &ended) && !ended);
    CHECK(live_blocks_allocate(&blocks, 0x10, 2, &ended) && ended == 1);
    CHECK_INT(live_blocks_release(&blocks, 0x10), 2);
    CHECK_INT(live_blocks_release(&blocks, 0x10), 0);
}

TEST(finishes_a_table_of_allocations) {
    static const struct column_spec columns[] = {COLUMN_TID,        COLUMN_TIME,
                                                 COLUMN_FREED,      COLUMN_ALLOC_BYTES,
                                                 COLUMN_LIVE_BYTES, COLUMN_LIVE_COUNT};
    AUTO(profile_release) struct profile *profile = profile_create();
    struct kind *kind = profile_kind(profile, "heap", columns, COUNT_OF(columns));
    struct event_writer writer = event_writer_begin(profile, kind);
    event_writer_add(&writer, 0, (int64_t[]){VALUE_NIL, 100, VALUE_NIL, 8, 0, 0});
    event_writer_add(&writer, 0, (int64_t[]){VALUE_NIL, 105, VALUE_NIL, 16, 0, 0});
    event_writer_end(&writer);
    CHECK_OK(batch_set_releases(profile, kind, kind->batches.items, (int64_t[]){130, VALUE_NIL}));
    CHECK_OK(profile_count_time_from(profile, 100));
    profile_drop_unused_fields(profile);
    CHECK_INT(KIND_COLUMN(kind, COLUMN_TID), -1);
    const int64_t expected[][5] = {{0, 30, 8, 0, 0}, {5, VALUE_NIL, 16, 16, 1}};
    for (size_t row = 0; row < 2; row++)
        for (size_t i = 0; i < 5; i++)
            CHECK_INT(column_get(&kind->batches.items[0].columns[i], row), expected[row][i]);
}

TEST(names_java_methods) {
    AUTO(profile_release) struct profile *profile = profile_create();
    struct function method =
        profile_java_method(profile, TEXT("La/B;"), TEXT("run"), TEXT("()V"), TEXT("<Unknown>"));
    CHECK_TEXT(profile_text(profile, method.name), "a.B.run");
    CHECK_TEXT(profile_text(profile, method.class_name), "a.B");
    CHECK_INT(method.file, 0);
}

TEST(writes_and_reads_protobuf) {
    AUTO(buffer_free) struct buffer out = {0};
    proto_put_number(&out, 1, 150);
    proto_put_bytes(&out, 2, TEXT("hi"));
    CHECK_TEXT(buffer_text(&out), "\x08\x96\x01\x12\x02hi");
    uint64_t values[3];
    CHECK(proto_integers(cursor_over(out.data, out.size, false), values, 3));
    CHECK_INT(values[1], 150);
    CHECK(!proto_integers(cursor_over(out.data, out.size - 1, false), values, 3));
}
