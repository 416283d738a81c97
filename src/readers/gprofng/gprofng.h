/* gprofng and Oracle Studio experiments.
 *
 * A run is a top folder and one more for each descendant process. Each of these experiments has
 * its own log, which gives the layout of its packets, its own map of code and its own stacks. All
 * times here are ns on the collector's clock, until an event is written. */
#ifndef PROFSH_READERS_GPROFNG_H
#define PROFSH_READERS_GPROFNG_H

#include "profsh/event_writer.h"
#include "profsh/id_history.h"
#include "profsh/readers.h"
#include "profsh/stack_repeats.h"

#define GP_SECOND 1000000000
#define GP_COUNTER_LIMIT 64
#define GP_STATE_COUNT 10 /* of a thread on Solaris; later ones mean "running" */

enum gp_data { GP_CLOCK, GP_HEAP, GP_LOCKS, GP_IO, GP_COUNTERS, GP_DATA_COUNT };

/* As the log names them. */
enum gp_field {
    GP_LWPID,
    GP_CPUID,
    GP_TSTAMP,
    GP_FRINFO,
    GP_MSTATE,
    GP_NTICK,
    GP_HTYPE,
    GP_HSIZE,
    GP_HVADDR,
    GP_HOVADDR,
    GP_SRQST,
    GP_SOBJ,
    GP_IOTYPE,
    GP_IOFD,
    GP_IONBYTE,
    GP_IORQST,
    GP_IOOFD,
    GP_IOFNAME,
    GP_HWCTAG,
    GP_HWCINT,
    GP_UCPU, /* the first of the old clock packet's tick counts, one for each state */
    GP_FIELD_COUNT = GP_UCPU + GP_STATE_COUNT,
};

struct gp_layout {
    uint16_t type;
    uint32_t size; /* the least that holds every field */
    struct gp_place {
        uint16_t offset; /* 0 if the packet lacks the field */
        uint8_t size;
    } fields[GP_FIELD_COUNT];
};

struct gp_stream {
    struct text file;
    VEC(struct gp_layout) layouts;
};

struct gp_counter {
    uint64_t tag;
    struct text name;
};

struct gp_java_thread {
    struct text name;
    bool is_system;
};

struct gp_log {
    char *text;
    int64_t start, end, unix_start;
    uint64_t pid, page_size, tick; /* the tick in ns */
    size_t word_size;
    bool has_run, has_ended, big_endian, is_linux, is_java, has_states;
    bool lost_timer;       /* the collector warned that its interval was not in effect */
    bool clock_began_late; /* after the experiment had opened, which can cause that */
    struct text command;
    int_list sections; /* when each began */
    struct gp_stream streams[GP_DATA_COUNT];
    VEC(struct gp_counter) counters;
    VEC(struct gp_java_thread) java_threads;
    struct id_history java_thread_numbers; /* 1 + the index, by id */
};

/* From `time` until the next, events have this label. */
struct gp_label_change {
    int64_t time;
    string_id name;
};

struct gp_image {
    uint64_t low, high; /* the file offsets that were mapped as code */
    bool is_archived, is_checked, is_rejected, is_generated, is_jvm;
};

/* What the experiments of one run share. */
struct gp_run {
    struct reading *reading;
    struct profile *profile;
    struct symbolizer *symbolizer;
    char *archives;
    int64_t origin, unix_start; /* of the first process */
    VEC(struct gp_label_change) labels;
    VEC(struct gp_image) images; /* by image_index */
    uint64_t generated_size;     /* of the code without a file, laid end to end */
    uint64_t sampled_cpu, system_cpu, reallocs, reallocs_with_source;
    bool lost_timer;
};

struct gp_java {
    char *classes;
    uint64_t size;
    struct int_map methods; /* the offsets of its class's packet and its own, by id */
    struct int_map frames;  /* by id */
};

/* A run-time address as of one epoch of the address space. */
struct gp_code {
    const struct mapping *mapping;
    size_t epoch;
    frame_id frame;
    bool in_plt, is_generated, is_jvm;
};

struct gp_stack {
    uint64_t native, java; /* chain uids */
    stack_id stack;
    uint32_t epoch : 30; /* 1 + the one that `stack` was built for */
    uint32_t is_cut : 1, has_java : 1;
};

struct gp_stacks {
    char *data;
    uint64_t size;
    struct int_map chains;  /* the offset and size of a payload, by chain uid */
    struct int_map numbers; /* 1 + the index into `known`, by frame uid */
    VEC(struct gp_stack) known;
    stack_trail trail;
    struct tally cut;
    uint64_t unknown_count;
    bool is_read;
};

struct gp_experiment {
    struct gp_run *run;
    struct profile *profile;
    const char *folder;
    const char *prefix; /* of its files' names in messages */
    string_id name, process;
    bool is_first;
    struct gp_log log;
    struct address_space space;
    struct int_map code_numbers; /* 1 + the index into `code`, by address */
    VEC(struct gp_code) code;
    struct gp_java java;
    struct gp_stacks stacks;
};

/* ---- run.c ---- */

/* `name` is the folder as a group lists it, or empty. */
MUST_USE struct error *gp_read_run(struct reading *reading, const char *folder, const char *name);
/* Turns the failure of one experiment among several into a warning. */
MUST_USE struct error *gp_skip_on_failure(const struct reading *reading, struct error *error);
struct text gp_folder_name(const char *folder);

/* ---- files.c ---- */

/* A file that is absent leaves NULL, which is no error. */
MUST_USE struct error *gp_read_file(const struct gp_experiment *experiment, const char *name,
                                    char **data, uint64_t *size);

struct gp_packet {
    const uint8_t *data;
    size_t size;
    uint16_t type;
    const struct gp_layout *layout;
    bool big_endian;
};

/* Takes the next packet, padding included. At a cut one it stops with `overrun` set. */
bool gp_take_packet(struct cursor *cursor, const void *file_start, struct gp_packet *packet);

/* The event packets of one file. It touches nothing else, so a worker can own it. */
struct gp_packets {
    const struct gp_experiment *experiment;
    const struct gp_stream *stream;
    struct input *input;
    struct window window;
    struct tally damaged;
};

MUST_USE struct error *gp_packets_open(const struct gp_experiment *experiment, enum gp_data data,
                                       struct gp_packets *packets);
bool gp_packets_next(struct gp_packets *packets, struct gp_packet *packet);
/* Warns of damage. */
MUST_USE struct error *gp_packets_end(struct gp_packets *packets);
void gp_packets_free(struct gp_packets *packets);

/* 0 if the packet lacks the field. */
static inline uint64_t gp_unsigned(const struct gp_packet *packet, enum gp_field field) {
    struct gp_place place = packet->layout->fields[field];
    if (place.size == 8)
        return load_uint(packet->data + place.offset, 8, packet->big_endian);
    return place.size ? load_uint(packet->data + place.offset, 4, packet->big_endian) : 0;
}
static inline int64_t gp_signed(const struct gp_packet *packet, enum gp_field field) {
    uint64_t value = gp_unsigned(packet, field);
    return packet->layout->fields[field].size == 4 ? (int32_t)value : (int64_t)value;
}

/* ---- log.c and labels.c ---- */

MUST_USE struct error *gp_read_log(struct gp_experiment *experiment);
void gp_log_free(struct gp_log *log);
const struct gp_java_thread *gp_java_thread(const struct gp_log *log, uint64_t tid, int64_t time);
MUST_USE struct error *gp_read_labels(struct gp_experiment *experiment);

/* ---- maps.c, archives.c and java.c ---- */

MUST_USE struct error *gp_read_maps(struct gp_experiment *experiment);
struct gp_code gp_find_code(struct gp_experiment *experiment, uint64_t address, int64_t time,
                            size_t epoch);
/* Registers a mapped file, with its archived copy if there is one. */
MUST_USE struct error *gp_file_image(struct gp_experiment *experiment, struct text path,
                                     struct image **image, bool *is_archived);
MUST_USE struct error *gp_read_java(struct gp_experiment *experiment);
struct function gp_java_function(struct gp_experiment *experiment, uint64_t method);
frame_id gp_java_frame(struct gp_experiment *experiment, uint64_t method);
void gp_java_free(struct gp_java *java);

/* ---- stacks.c ---- */

/* Reads data.frameinfo, once. It leaves the profile alone, so a worker can do it. */
MUST_USE struct error *gp_read_stacks(struct gp_experiment *experiment);
/* NULL for a uid that was not recorded. */
const struct gp_stack *gp_find_stack(struct gp_experiment *experiment, uint64_t uid, int64_t time);
void gp_report_stacks(const struct gp_experiment *experiment);
void gp_stacks_free(struct gp_stacks *stacks);

/* ---- clock.c, events.c, heap.c and io.c ---- */

/* What every packet says. */
struct gp_event {
    int64_t time;
    uint64_t uid;
    uint32_t tid;
    uint16_t core;
};

static inline struct gp_event gp_event_of(const struct gp_packet *packet) {
    return (struct gp_event){gp_signed(packet, GP_TSTAMP), gp_unsigned(packet, GP_FRINFO),
                             (uint32_t)gp_unsigned(packet, GP_LWPID),
                             (uint16_t)gp_unsigned(packet, GP_CPUID)};
}

/* ns since the run began. */
static inline int64_t gp_time(const struct gp_run *run, int64_t time) {
    return (int64_t)((uint64_t)time - (uint64_t)run->origin);
}

struct gp_writer {
    struct gp_experiment *experiment;
    struct event_writer events;
    size_t own_count;
    int own_columns[16], label; /* positions in a row */
    size_t section;             /* of the last event */
};

/* A writer for a kind with the common fields and then `own`. */
struct gp_writer gp_writer_begin(struct gp_experiment *experiment, const char *name,
                                 const struct column_spec *own, size_t own_count);
/* Adds an event that ended at its packet's time, with the values of the kind's own columns. */
void gp_write(struct gp_writer *writer, struct gp_event event, int64_t duration,
              const int64_t *own);
void gp_writer_end(struct gp_writer *writer);
/* The time from a packet's field to its own; 0 if that is not stated. */
int64_t gp_duration_since(const struct gp_packet *packet, enum gp_field field);

MUST_USE struct error *gp_read_clock(struct gp_experiment *experiment);
/* Adds a note if the samples of a whole run fall short of what the system counted. */
void gp_note_missing_cpu(const struct gp_run *run);
MUST_USE struct error *gp_read_heap(struct gp_experiment *experiment);
MUST_USE struct error *gp_read_locks(struct gp_experiment *experiment);
MUST_USE struct error *gp_read_io(struct gp_experiment *experiment);
MUST_USE struct error *gp_read_counters(struct gp_experiment *experiment);

#endif
