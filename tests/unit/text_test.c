#include "check.h"

TEST(trims_and_splits) {
    CHECK_TEXT(text_trim(TEXT(" \ta b \r")), "a b");
    struct text rest = TEXT("a;;b");
    CHECK_TEXT(text_split(&rest, ';'), "a");
    CHECK_TEXT(text_split(&rest, ';'), "");
    CHECK_TEXT(text_split(&rest, ';'), "b");
    CHECK_INT(rest.size, 0);
}

TEST(takes_words_between_blanks) {
    struct text rest = TEXT("  one\t two");
    CHECK_TEXT(text_word(&rest), "one");
    CHECK_TEXT(text_word(&rest), "two");
    CHECK_TEXT(text_word(&rest), "");
}

TEST(reads_whole_numbers_only) {
    uint64_t value;
    CHECK(text_to_u64(TEXT("18446744073709551615"), 10, &value) && value == UINT64_MAX);
    CHECK(text_to_u64(TEXT("0xfF"), 16, &value) && value == 255);
    CHECK(!text_to_u64(TEXT("18446744073709551616"), 10, &value));
    CHECK(!text_to_u64(TEXT("10000000000000000"), 16, &value));
    CHECK(!text_to_u64(TEXT("12a"), 10, &value));
    CHECK(!text_to_u64(TEXT("0x"), 16, &value));
    CHECK(!text_to_u64(TEXT(""), 10, &value));
}

TEST(rejects_ill_formed_utf8) {
    CHECK(utf8_is_valid(TEXT("na\xc3\xafve \xf0\x9f\x98\x80")));
    CHECK(!utf8_is_valid(TEXT("\xc0\xaf")));         /* overlong */
    CHECK(!utf8_is_valid(TEXT("\xed\xa0\x80")));     /* a surrogate */
    CHECK(!utf8_is_valid(TEXT("\xf4\x90\x80\x80"))); /* past U+10FFFF */
    CHECK(!utf8_is_valid(TEXT("\xe2\x82")));
    CHECK(!utf8_is_valid(TEXT("a\0b")));
}

TEST(repairs_stray_bytes_and_surrogate_pairs) {
    AUTO(buffer_free) struct buffer out = {0};
    utf8_repair(&out, TEXT("a\xff-\xed\xa0\xbd\xed\xb8\x80"));
    CHECK_TEXT(buffer_text(&out), "a\\xff-\xf0\x9f\x98\x80");
}

TEST(grows_a_buffer) {
    AUTO(buffer_free) struct buffer out = {0};
    for (int i = 0; i < 1000; i++)
        buffer_format(&out, "%04d", i);
    CHECK_INT(out.size, 4000);
    CHECK_STRING(out.data + 3992, "09980999");
}
