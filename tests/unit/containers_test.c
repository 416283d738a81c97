#include "check.h"
#include "profsh/bytes.h"
#include "profsh/workers.h"

TEST(a_vector_keeps_its_items_as_it_grows) {
    AUTO(vec_free) int_list numbers = {0};
    for (int64_t value = 0; value < 10000; value++)
        CHECK(vec_push(&numbers, value));
    int64_t expected = 0;
    VEC_EACH (number, &numbers)
        CHECK_INT(*number, expected++);
    CHECK_INT(expected, 10000);
}

TEST(sizes_that_overflow_are_refused) {
    AUTO(vec_free) int_list numbers = {0};
    CHECK(!vec_reserve(&numbers, SIZE_MAX / 4));
    CHECK(!mem_alloc(SIZE_MAX / 2, 4));
    CHECK(!mem_zeroed(SIZE_MAX / 2, 4));
}

TEST(arena_blocks_are_aligned_and_survive_adoption) {
    AUTO(arena_free) struct arena owner = {0}, donor = {0};
    char *blocks[300];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = arena_alloc(i % 2 ? &owner : &donor, 1 + i * i);
        CHECK(blocks[i] && (uintptr_t)blocks[i] % 8 == 0);
        memset(blocks[i], (int)(i % 100), 1 + i * i);
    }
    arena_adopt(&owner, &donor);
    arena_free(&donor);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        CHECK(blocks[i][0] == (char)(i % 100) && blocks[i][i * i] == (char)(i % 100));
}

TEST(a_map_agrees_with_an_array_through_puts_and_takes) {
    AUTO(int_map_free) struct int_map map = {0};
    uint64_t expected[512] = {0}, seed = 1;
    for (uint64_t turn = 1; turn < 50000; turn++) {
        uint64_t slot = test_random(&seed) % COUNT_OF(expected), key = slot << 55;
        CHECK_INT(int_map_get(&map, key), expected[slot]);
        if (test_random(&seed) % 2) {
            CHECK(int_map_put(&map, key, turn));
            expected[slot] = turn;
        } else {
            CHECK_INT(int_map_take(&map, key), expected[slot]);
            expected[slot] = 0;
        }
    }
}

TEST(an_index_gives_every_id_of_a_hash) {
    AUTO(id_index_free) struct id_index index = {0};
    for (uint32_t id = 1; id <= 1000; id++)
        CHECK(id_index_add(&index, hash_int(id % 10), id));
    struct probe probe = id_index_probe(&index, hash_int(3));
    size_t found = 0;
    for (uint32_t id; (id = probe_next(&probe)); found++)
        CHECK_INT(id % 10, 3);
    CHECK_INT(found, 100);
}

TEST(a_cursor_reads_both_byte_orders_and_stops_at_the_end) {
    struct cursor little = cursor_over("\1\2\3\4\5", 5, false);
    struct cursor big = cursor_over("\1\2\3\4\5", 5, true);
    CHECK_INT(cursor_u32(&little), 0x04030201);
    CHECK_INT(cursor_u32(&big), 0x01020304);
    CHECK(!big.overrun);
    CHECK_INT(cursor_u16(&big), 0);
    CHECK(big.overrun && !cursor_left(&big));
}

TEST(a_cursor_reads_leb128) {
    struct cursor cursor = cursor_over("\xe5\x8e\x26\xc0\xbb\x78\x80", 7, false);
    CHECK_INT(cursor_uleb(&cursor), 624485);
    CHECK_INT(cursor_sleb(&cursor), -123456);
    CHECK(!cursor.overrun);
    CHECK_INT(cursor_uleb(&cursor), 0);
    CHECK(cursor.overrun);
}

TEST(errors_gain_their_context) {
    CHECK_ERROR(error_wrap(error_new("line %d", 3), "%s", "a.txt"), "a.txt: line 3");
    CHECK(!error_wrap(NULL, "nothing"));
}

static struct error *mark_or_fail(void *shared, size_t index) {
    ((atomic_int *)shared)[index]++;
    return index >= 500 ? error_new("task %zu.", index) : NULL;
}

TEST(workers_run_each_task_once_and_give_the_first_error) {
    for (unsigned jobs = 1; jobs <= 8; jobs *= 2) {
        struct context context = {.jobs = jobs};
        atomic_int runs[600] = {0};
        CHECK_ERROR(workers_run(&context, COUNT_OF(runs), mark_or_fail, runs), "task 500.");
        for (size_t index = 0; index <= 500; index++)
            CHECK_INT(runs[index], 1);
    }
}

TEST(cancelled_workers_start_nothing) {
    struct context context = {.jobs = 2, .cancelled = true};
    atomic_int runs[4] = {0};
    struct error *error = workers_run(&context, COUNT_OF(runs), mark_or_fail, runs);
    CHECK(error && error->kind == ERROR_CANCELLED && !runs[0]);
    error_free(error);
}
