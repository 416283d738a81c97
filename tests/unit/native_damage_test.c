/* Cuts and byte flips in what the native readers open. Each must end in an error or in a sound
 * profile; under the sanitizers, also without a bad access or a leak. */
#include "check.h"
#include "validate.h"

#include "profsh/load.h"
#include "profsh/readers.h"

#define ROUNDS 60

static struct text read_sample(struct context *context, const char *path) {
    AUTO(input_release) struct input *input = NULL;
    char *data;
    CHECK_OK(input_open_named(context, path, &input));
    CHECK_OK(input_read_all(input, &data));
    return (struct text){data, input->size};
}

/* Headers and tables lie at the ends of a file, so those get most of the flips. */
static size_t pick_offset(uint64_t *seed, size_t size) {
    size_t offset = test_random(seed) % (test_random(seed) % 3 ? MIN(size, 2048) : size);
    return test_random(seed) % 2 ? offset : size - 1 - offset;
}

static const char *write_damaged(const char *name, struct text whole, uint64_t seed) {
    AUTO_FREE char *bytes = mem_alloc(whole.size, 1);
    CHECK(bytes);
    memcpy(bytes, whole.data, whole.size);
    if (test_random(&seed) % 4 == 0)
        return test_file(name, (struct text){bytes, pick_offset(&seed, whole.size)});
    for (uint64_t flips = 1 + test_random(&seed) % 8; flips; flips--)
        bytes[pick_offset(&seed, whole.size)] = (char)test_random(&seed);
    return test_file(name, (struct text){bytes, whole.size});
}

static bool loads(struct context *context, const char *path, const struct open_options *options) {
    AUTO(profile_release) struct profile *profile = NULL;
    AUTO(vec_free) id_list starts = {0};
    AUTO(vec_free) id_list chains = {0};
    struct error *error = load_profile(context, &path, 1, options, &profile);
    if (error) {
        CHECK(error->kind == ERROR_FAILED || error->kind == ERROR_NOT_A_TRACE);
        error_free(error);
        return false;
    }
    CHECK_OK(symbols_expand_inlines(context, profile, &starts, &chains));
    CHECK_OK(profile_validate(profile));
    return true;
}

/* Damages the trace, or else its program. */
static void try_damage(const char *trace, const char *exe, bool of_program) {
    struct context context = {.jobs = 2};
    /* A sysroot keeps this machine's own libraries out of it, as far as build ids allow. */
    struct open_options options = {.exe = exe, .sysroot = "tests/data"};
    CHECK(loads(&context, trace, &options));
    struct text whole = read_sample(&context, of_program ? exe : trace);
    for (uint64_t round = 0; round < ROUNDS; round++) {
        *(of_program ? &options.exe : &trace) = write_damaged("damaged", whole, round << 32);
        loads(&context, trace, &options);
    }
    free((char *)whole.data);
}

TEST(perf_data) {
    try_damage("tests/data/perf/group-read.data.gz", "tests/data/perf/bin/mill", false);
    try_damage("tests/data/perf/pipe-zstd.data", NULL, false);
    try_damage("tests/data/perf/dwarf.data.gz", "tests/data/perf/bin/mill-nofp", false);
}

TEST(perf_script) {
    try_damage("tests/data/perf/fp.perf.txt.gz", NULL, false);
    try_damage("tests/data/perf/flat.perf.txt.gz", NULL, false);
}

TEST(pprof) {
    try_damage("tests/data/pprof/go-cpu.pb.gz", NULL, false);
    try_damage("tests/data/pprof/go-heap.pb.gz", NULL, false);
}

TEST(jprof) {
    try_damage("tests/data/jprof/shapes/jprof-log.gz", "tests/data/jprof/shapes/shapes", false);
}

TEST(programs) {
    try_damage("tests/data/perf/dwarf.data.gz", "tests/data/perf/bin/mill-nofp", true);
    try_damage("tests/data/jprof/shapes/jprof-log.gz", "tests/data/jprof/shapes/shapes", true);
}
