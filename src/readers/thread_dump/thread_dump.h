/* Thread dumps of the JVM and of Go, anywhere in a text.
 *
 * java.c and go.c are offered each line, and collect the threads of the current dump. When the dump
 * ends, dumps.c finds who blocks whom and writes the threads as the events of one section. */
#ifndef PROFSH_READERS_THREAD_DUMP_H
#define PROFSH_READERS_THREAD_DUMP_H

#include "profsh/event_writer.h"
#include "profsh/readers.h"
#include "profsh/stack_cache.h"

enum dump_style {
    STYLE_NONE,       /* no dump is being read */
    STYLE_JSTACK,     /* also jcmd's Thread.print, and what SIGQUIT prints */
    STYLE_JAVA_LIST,  /* jcmd's Thread.dump_to_file */
    STYLE_GOROUTINES, /* debug=2, a panic or SIGQUIT */
    STYLE_GO_GROUPS,  /* debug=1, which counts equal stacks */
};

/* Numbers are VALUE_NIL, and strings 0, where the dump does not give them. */
struct dumped_thread {
    stack_id stack;
    int64_t count, tid, cpu_used, waited;
    string_id name, status, lock, creator;
    uint64_t lock_id; /* of the lock that it waits for or on; 0 if there is none */
    bool wants_lock;  /* it waits for the lock's owner, and not for a notification */
    size_t first_label, label_count;
};

struct thread_label {
    size_t column;
    string_id value;
};

/* One entry of the JVM's own report of a deadlock. */
struct reported_wait {
    string_id thread, holder;
    uint64_t lock_id;
};

struct java_state {
    bool has_start, has_end; /* the lines before and after the threads were seen */
    bool lacks_lock_id;      /* the thread waits on a monitor that its next "locked" line names */
    size_t carrier_frames;   /* how many frames came before those of a mounted virtual thread */
    uint64_t list_start;     /* the line at which a list's first thread is expected */
    int64_t list_date;       /* the time in that list's header */
    VEC(struct reported_wait) report;
};

struct go_state {
    struct buffer call; /* the function whose file is expected on the next line */
    bool is_inlined;
    bool follows_other_text; /* since the previous goroutine */
    struct int_map numbers;  /* of the goroutines of this dump */
    uint64_t stated_total, total;
};

#define LOCK_FIELDS                                                                                \
    FIELD("lock", UNIT_TEXT), FIELD("owner", UNIT_NUMBER), FIELD("deadlock", UNIT_NUMBER)

enum { KIND_THREADS, KIND_CLOCK, KIND_COUNT };

struct dump_reader {
    struct profile *profile;
    uint64_t line; /* the number of the current line */
    struct event_writer writers[KIND_COUNT];
    uint32_t sections, deadlocked_sections;
    bool has_java, has_elided_frames;
    struct tally cut_dumps, headless_dumps, damaged_lines;
    struct fingerprint_map frame_of_text;
    struct stack_cache stacks;

    /* The current dump. */
    enum dump_style style;
    uint64_t first_line;
    VEC(struct dumped_thread) threads;
    VEC(struct thread_label) labels;
    struct int_map lock_owners; /* 1 + the thread's index, by lock id */
    bool is_in_stack;           /* more frames of the last thread may follow */
    id_list frames;             /* of the last thread, innermost first */
    struct java_state java;
    struct go_state go;
};

/* ---- dumps.c ---- */

void dump_reader_begin(struct dump_reader *reader, struct profile *profile);
void dump_reader_free(struct dump_reader *reader);
/* Writes the current dump, if there is one, and begins another. */
MUST_USE struct error *dump_start_next(struct dump_reader *reader, enum dump_style style);
/* Appends a thread to `threads`, and begins its stack. */
MUST_USE struct error *dump_add_thread(struct dump_reader *reader);
void dump_end_stack(struct dump_reader *reader);
/* Gives the last thread a text field. */
MUST_USE struct error *dump_add_label(struct dump_reader *reader, struct text name,
                                      struct text value);

/* ---- java.c ---- */

#define JSTACK_START "Full thread dump "

bool java_is_thread_line(struct text line);
bool java_is_listed_thread(struct text line);
/* Whether the line is the time in the header of a list, whose first thread is 3 lines later. */
bool java_is_list_time(struct text line);
#define LIST_TIME_DISTANCE 3
MUST_USE struct error *java_read_line(struct dump_reader *reader, struct text line);
MUST_USE struct error *java_end_dump(struct dump_reader *reader);

/* ---- go.c ---- */

bool go_is_goroutine_line(struct text line);
bool go_is_groups_start(struct text line);
/* Whether the line is the indented "FILE:LINE" that follows a function. */
bool go_is_place_line(struct text line);
MUST_USE struct error *go_read_line(struct dump_reader *reader, struct text line);
void go_end_dump(struct dump_reader *reader);

#endif
