/* art RECORDS: writes a version 3, dual-clock Android method trace to standard output, the same on
 * every run. Threads run tasks, and a task's number fixes its call tree, so stacks recur as they do
 * in an app. 21,400,000 records make 300 MB with 3.6 million distinct stacks. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { METHODS = 12000, THREADS = 48, TASKS = 9000, DEEPEST = 160, BASE_DEPTH = 7 };
enum action { ENTER, EXIT, UNROLL };

struct thread {
    uint32_t cpu, stack[DEEPEST];
    uint32_t depth, aimed_depth, calls_left;
    uint64_t shape; /* the random state of the current task */
};

static struct thread threads[THREADS];
static uint64_t noise = 1;
static uint32_t wall;

static uint64_t mix(uint64_t x) {
    x = (x ^ x >> 31) * 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 29) * 0xd6e8feb86659fd93U;
    return x ^ x >> 32;
}

static uint32_t next(uint64_t *state) {
    return (uint32_t)mix(*state += 0x2545f4914f6cdd1dU);
}

/* Below `limit`, favouring small values. */
static uint32_t skewed(uint64_t random, uint32_t limit) {
    uint64_t unit = random & 0xffff;
    return (uint32_t)(((unit * unit * unit >> 16) * limit) >> 32);
}

static void put(uint64_t value, int size) {
    for (; size--; value >>= 8)
        putchar_unlocked((int)(value & 255));
}

static void record(struct thread *thread, uint32_t method, enum action action) {
    uint32_t random = next(&noise), elapsed = random % 4 + (method % 97 == 0 ? random >> 26 : 0);
    thread->cpu += elapsed;
    wall += elapsed + (random % 4099 == 0 ? random >> 20 : 0);
    put(4000 + 3 * (uint64_t)(thread - threads), 2);
    put(method << 2 | action, 4);
    put(thread->cpu, 4);
    put(wall, 4);
}

static void enter(struct thread *thread, uint32_t method) {
    thread->stack[thread->depth++] = method;
    record(thread, method, ENTER);
}

static void begin_task(struct thread *thread) {
    uint32_t task = skewed(next(&noise), TASKS);
    thread->shape = mix(task + 1);
    thread->aimed_depth = BASE_DEPTH + 6 + skewed(next(&thread->shape), 90);
    thread->aimed_depth += next(&thread->shape) % 24;
    thread->calls_left = 60 + next(&thread->shape) % 700;
    enter(thread, task % (METHODS - 100));
}

static void continue_task(struct thread *thread) {
    uint32_t random = next(&thread->shape), top = thread->stack[thread->depth - 1];
    uint32_t odds = thread->depth < thread->aimed_depth ? 64 : 36;
    if (!thread->calls_left || thread->depth == DEEPEST ||
        (random % 100 >= odds && thread->depth != BASE_DEPTH + 1)) {
        record(thread, thread->stack[--thread->depth], random % 1009 == 0 ? UNROLL : EXIT);
        return;
    }
    uint64_t edge = mix(top * 64 + skewed(random >> 8, 2 + top % 9) + 1);
    thread->calls_left--;
    if (random >> 24 == 0) /* recursion */
        enter(thread, thread->stack[BASE_DEPTH + (thread->depth - BASE_DEPTH) / 2]);
    else
        enter(thread, edge >> 62 ? (uint32_t)((edge >> 16) % (METHODS - 100)) : skewed(edge, 1500));
}

static void step(struct thread *thread) {
    if (thread->depth < BASE_DEPTH)
        enter(thread,
              METHODS - 1 - thread->depth - BASE_DEPTH * (uint32_t)((thread - threads) % 4));
    else if (thread->depth == BASE_DEPTH)
        begin_task(thread);
    else
        continue_task(thread);
}

static void write_header(long records) {
    static const char *const packages[] = {"ui.view", "ui.text",         "net.http", "store.sql",
                                           "json",    "util.concurrent", "media"};
    static const char *const verbs[] = {"get",    "measure", "parse", "dispatch", "read", "write",
                                        "layout", "bind",    "run",   "draw",     "find"};
    static const char *const signatures[] = {"()V", "(I)I", "(Ljava/lang/String;)Z",
                                             "(Ljava/lang/Object;II)Ljava/lang/Object;", "([BII)V"};
    printf("*version\n3\ndata-file-overflow=false\nclock=dual\nelapsed-time-usec=61500000\n"
           "num-method-calls=%ld\nclock-call-overhead-nsec=300\nvm=art\npid=4000\n"
           "*threads\n4000\tmain\n",
           records);
    for (int i = 1; i < THREADS; i++)
        printf("%d\tpool-%d-thread-%d\n", 4000 + 3 * i, i / 8 + 1, i % 8 + 1);
    puts("*methods");
    for (int i = 0; i < METHODS; i++) {
        int part = i % 1511;
        printf("%#x\tcom.example.%s.Part%d\t%sItem%d\t%s\tPart%d.java\n", i << 2,
               packages[part % 7], part, verbs[i % 11], i / 1511, signatures[i % 5], part);
    }
    fputs("*end\nSLOW", stdout);
    put(3, 2);            /* version */
    put(32, 2);           /* offset of the records */
    put(86400000000U, 8); /* start time */
    put(14, 2);           /* record size */
    put(0, 8);
    put(0, 6);
}

int main(int argc, char **argv) {
    long records = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    write_header(records);
    for (long written = 0; written < records;) {
        struct thread *thread = &threads[skewed(next(&noise), THREADS)];
        for (uint32_t burst = 1 + next(&noise) % 400; burst-- && written < records; written++)
            step(thread);
    }
    return fflush(stdout) != 0;
}
