/* The simpleperf reader: tells its two formats from each other, and from perf's. */
#include "simpleperf.h"

static bool is_report(struct text head) {
    return text_starts(head, TEXT(REPORT_MAGIC));
}

/* Only simpleperf uses the upper half of the header's bitmap of features. */
static bool is_recording(struct text head) {
    enum { HEADER_SIZE = 104, UPPER_FEATURES = 88 };
    if (!text_starts(head, TEXT("PERFILE2")) || head.size < HEADER_SIZE ||
        load_le(head.data + 8, 8) != HEADER_SIZE)
        return false;
    return load_le(head.data + UPPER_FEATURES, 8) || load_le(head.data + UPPER_FEATURES + 8, 8);
}

static enum match detect(const struct input *input) {
    return is_report(input->head) || is_recording(input->head) ? MATCH_MAGIC : MATCH_NONE;
}

static struct error *read_simpleperf(struct reading *reading) {
    if (is_report(reading->input->head))
        return simpleperf_read_report(reading);
    return simpleperf_read_recording(reading);
}

const struct reader simpleperf_reader = {
    .name = "simpleperf", .binary = true, .detect = detect, .read = read_simpleperf};
