#include "check.h"
#include "profsh/input.h"
#include "profsh/text_input.h"

#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

static struct context context = {.jobs = 1};

static void append_gzip_member(const char *path, const char *text) {
    gzFile file = gzopen(path, "ab");
    CHECK(file && gzputs(file, text) > 0 && gzclose(file) == Z_OK);
}

static void check_text_of(const char *path, const char *expected) {
    AUTO(input_release) struct input *input = NULL;
    AUTO_FREE char *content = NULL;
    CHECK_OK(input_open(&context, path, &input));
    CHECK_OK(input_decode_text(input));
    CHECK_OK(input_read_all(input, &content));
    CHECK_STRING(content, expected);
    CHECK(!input->damage);
}

/* Lines "0", "1" ..., enough of them for a window to slide many times. */
static struct buffer numbered_lines(size_t count) {
    struct buffer text = {0};
    for (size_t number = 0; number < count; number++)
        buffer_format(&text, number % 2 ? "%zu\r\n" : "%zu\n", number);
    return text;
}

TEST(reads_every_member_of_a_gzip_file_whatever_its_name) {
    const char *path = test_path("members.txt");
    append_gzip_member(path, "one ");
    append_gzip_member(path, "two");
    check_text_of(path, "one two");
}

TEST(reads_every_frame_of_a_zstd_file) {
    char packed[200];
    size_t size = ZSTD_compress(packed, 100, "one ", 4, 1);
    size += ZSTD_compress(packed + size, 100, "two", 3, 1);
    check_text_of(test_file("frames", (struct text){packed, size}), "one two");
}

TEST(decodes_text_with_a_byte_order_mark) {
    check_text_of(test_file("utf8", TEXT("\xef\xbb\xbfx")), "x");
    check_text_of(test_file("utf16le", TEXT("\xff\xfex\0\xe9\0")), "x\xc3\xa9");
    check_text_of(test_file("utf16be", TEXT("\xfe\xff\0x\0\xe9")), "x\xc3\xa9");
}

TEST(a_cut_gzip_file_gives_its_start_and_says_so) {
    AUTO(buffer_free) struct buffer text = numbered_lines(20000);
    const char *path = test_path("cut.gz");
    append_gzip_member(path, text.data);
    CHECK(!truncate(path, 10000));
    AUTO(input_release) struct input *input = NULL;
    CHECK_OK(input_open(&context, path, &input));
    CHECK_OK(input_expand(input));
    CHECK(input->damage && input->size > 10000 && input->size < text.size);
    CHECK(text_starts(buffer_text(&text), input->head));
}

/* Many members of uneven size, some stored with a gzip file inside them, which looks like a start.
 */
static void write_members(const char *path, struct buffer *plain) {
    const char *inner = test_path("inner.gz");
    append_gzip_member(inner, "decoy");
    FILE *decoy_file = fopen(inner, "rb");
    char decoy[64];
    size_t decoy_size = decoy_file ? fread(decoy, 1, sizeof decoy, decoy_file) : 0;
    CHECK(decoy_size && !fclose(decoy_file) && !unlink(inner));
    for (size_t member = 0; member < 120; member++) {
        size_t start = plain->size;
        for (size_t line = 0; line < member % 7 * 1500; line++) {
            buffer_format(plain, "%zu\n", line * 2654435761U % (member + 99991));
            if (line % 1000 == 0)
                buffer_add(plain, (struct text){decoy, decoy_size});
        }
        gzFile file = gzopen(path, member % 3 ? "ab0" : "ab1");
        CHECK(file && gzwrite(file, plain->data + start, (unsigned)(plain->size - start)) >= 0);
        CHECK(gzclose(file) == Z_OK);
    }
}

/* Reads all of a file through a window. Returns whether it is damaged. */
static bool read_through(const char *path, unsigned jobs, bool streams, struct buffer *read) {
    struct context shared = {.jobs = jobs};
    AUTO(input_release) struct input *input = NULL;
    CHECK_OK(input_open(&shared, path, &input));
    if (streams)
        input_stream(input);
    else
        CHECK_OK(input_expand(input));
    AUTO(window_free) struct window window = window_over(input, 0, UINT64_MAX);
    for (; window_need(&window, 1); window.at = window.end)
        buffer_add(read, text_between((const char *)window.at, (const char *)window.end));
    CHECK_OK(window_end(&window));
    CHECK_INT(input->size, read->size);
    return input->damage != NULL;
}

TEST(many_members_give_the_same_bytes_however_they_are_read) {
    const char *path = test_path("many.gz");
    AUTO(buffer_free) struct buffer plain = {0};
    write_members(path, &plain);
    struct stat status;
    CHECK(!stat(path, &status));
    for (int is_cut = 0; is_cut < 2; is_cut++) {
        for (unsigned way = 0; way < 6; way++) {
            AUTO(buffer_free) struct buffer read = {0};
            CHECK_INT(read_through(path, 1 + way / 2 * 2, way % 2, &read), is_cut);
            CHECK(text_starts(buffer_text(&plain), buffer_text(&read)));
            CHECK(is_cut ? read.size > plain.size / 10 * 8 : read.size == plain.size);
        }
        CHECK(!truncate(path, status.st_size / 10 * 9));
    }
}

TEST(a_wrong_checksum_among_many_members_is_damage) {
    const char *path = test_path("flipped.gz");
    AUTO(buffer_free) struct buffer plain = {0}, read = {0};
    write_members(path, &plain);
    FILE *file = fopen(path, "r+b");
    CHECK(file && !fseek(file, 1 << 20, SEEK_SET) && fputs("flipped", file) >= 0 && !fclose(file));
    CHECK(read_through(path, 3, false, &read));
    CHECK(read.size < plain.size);
}

TEST(a_window_gives_each_line_without_its_ending) {
    AUTO(buffer_free) struct buffer text = numbered_lines(400000);
    buffer_add(&text, TEXT("400000"));
    AUTO(input_release) struct input *input = NULL;
    CHECK_OK(input_open(&context, test_file("lines", buffer_text(&text)), &input));
    AUTO(window_free) struct window window = window_over(input, 0, input->size);
    uint64_t count = 0, number;
    for (struct text line; window_line(&window, &line); count++)
        CHECK(text_to_u64(line, 10, &number) && number == count);
    CHECK_OK(window_end(&window));
    CHECK_INT(count, 400001);
}

TEST(a_file_that_shrinks_is_an_error) {
    const char *path = test_file("shrinking", TEXT("0123456789"));
    AUTO(input_release) struct input *input = NULL;
    CHECK_OK(input_open(&context, path, &input));
    char bytes[4];
    CHECK_ERROR(input_read(input, 8, bytes, sizeof bytes), "offset 8");
    CHECK(!truncate(path, 2));
    CHECK_ERROR(input_read(input, 0, bytes, sizeof bytes), "shrank");
}

TEST(a_path_from_a_trace_must_be_a_regular_file) {
    const char *fifo = test_path("fifo");
    CHECK(!mkfifo(fifo, 0600));
    struct input *input = NULL;
    CHECK_ERROR(input_open_named(&context, fifo, &input), "not a regular file");
    CHECK_ERROR(input_open_named(&context, test_path("absent"), &input), "No such file");
}

TEST(lists_a_folder_in_order_without_hidden_files) {
    const char *folder = test_path("folder");
    CHECK(!mkdir(folder, 0700));
    const char *last = test_file("folder/b", TEXT("")), *first = test_file("folder/a", TEXT(""));
    test_file("folder/.hidden", TEXT(""));
    AUTO(path_list_free) path_list paths = {0};
    CHECK_OK(folder_list(folder, &paths));
    CHECK_INT(paths.count, 2);
    CHECK_STRING(paths.items[0], first);
    CHECK_STRING(paths.items[1], last);
}
