/* Android method traces: a log of entries and exits, with a key that names methods and threads.
 *
 * A first pass reads the names, which streaming files scatter among the records, and estimates how
 * busy each thread is. Then each worker decodes the whole log and replays only its own threads. */
#ifndef PROFSH_READERS_ART_H
#define PROFSH_READERS_ART_H

#include "profsh/readers.h"
#include "profsh/replay.h"
#include "profsh/thread_names.h"

#define ART_MAGIC "SLOW"
#define ART_KEY_MAGIC "*version"
/* Threads are shared out among the workers by the low 16 bits of their id. */
#define ART_LANES 65536
#define ART_FIRST_PACKET_VERSION 4
/* A packet file states this frequency if its only clock is the thread's CPU time, in ns. */
#define ART_CPU_TICKS 1

enum art_action { ART_ENTER, ART_EXIT, ART_UNROLL, ART_RESERVED };
enum art_clock { ART_CLOCK_UNSTATED, ART_CLOCK_CPU, ART_CLOCK_WALL };

enum art_layout {
    ART_CLASSIC,      /* records of one size */
    ART_STREAMING,    /* the same, with names between them */
    ART_METHOD_FIRST, /* packets in which every event names its method */
    ART_TIME_FIRST,   /* packets in which only entries do */
};

struct art_key {
    struct arena arena;
    VEC(struct text) methods; /* class TAB name TAB signature TAB file */
    struct thread_names threads;
    struct int_map method_numbers; /* 1 + the index, by id */
    enum art_clock clock;
    bool complete, overflowed, in_ns, time_first;
    uint64_t elapsed; /* in the file's unit */
    uint64_t bad_lines;
    enum { ART_IN_VERSION, ART_IN_THREADS, ART_IN_METHODS, ART_IN_OTHER } section;
};

struct art_trace {
    struct profile *profile;
    struct input *data;
    struct art_key key;
    enum art_layout layout;
    unsigned version;
    bool dual;
    size_t record_size;
    uint64_t start, end; /* of the whole records or packets */
    uint64_t first_tick, ticks_per_second;
    uint64_t *load; /* by lane, in any one unit */
};

/* Stands for the method in an exit record that does not name one. Real ids have their two low bits
 * clear. */
#define ART_TOP_METHOD UINT64_MAX

/* Consecutive records of one thread, by column. */
struct art_run {
    uint32_t tid;
    /* A decoder sets the count and the clocks. 32-bit clocks are as stored, and may wrap. */
    struct replay_run records;
    uint64_t methods[REPLAY_RUN_SIZE], offsets[REPLAY_RUN_SIZE];
    uint8_t actions[REPLAY_RUN_SIZE];
};

struct art_decoder {
    const struct art_trace *trace;
    struct window window;
    const uint8_t *owners; /* by lane; NULL to take every record */
    uint8_t worker;
    /* The block of events that a packet file is in, and its running values. */
    struct art_block {
        uint64_t offset, end, lead, method, time, cpu;
        uint32_t tid, events_left;
    } block;
};

static inline bool art_decoder_owns(const struct art_decoder *decoder, uint32_t tid) {
    return !decoder->owners || decoder->owners[tid % ART_LANES] == decoder->worker;
}

/* key.c. Facts go to the trace's profile as they are met. */
MUST_USE struct error *art_add_method(struct art_key *key, uint64_t id, struct text fields);
MUST_USE struct error *art_add_method_line(struct art_key *key, struct text line);
/* Reads up to `*end`, or up to `limit` if that is missing. */
MUST_USE struct error *art_read_key(struct art_trace *trace, const struct input *input,
                                    uint64_t start, uint64_t limit, uint64_t *end);
frame_id art_method_frame(const struct art_key *key, uint64_t id, struct profile *profile);
string_id art_thread_name(const struct art_key *key, uint32_t tid, struct profile *profile);
void art_key_free(struct art_key *key);

/* records.c and packets.c. The survey functions are the first pass. A decoder returns false at
 * the end or after a failure, which is then in its window. */
MUST_USE struct error *art_survey_records(struct art_trace *trace, bool wants_load);
MUST_USE struct error *art_survey_packets(struct art_trace *trace);
bool art_decode_records(struct art_decoder *decoder, struct art_run *run);
bool art_decode_packets(struct art_decoder *decoder, struct art_run *run);

/* events.c */
MUST_USE struct error *art_replay(struct reading *reading, const struct art_trace *trace);
MUST_USE struct error *art_keep_records(const struct art_trace *trace);

#endif
