/* trace_events edges|slices BYTES: writes trace events of about that size, for calls among 400
 * functions on two threads. "edges" are begins and ends as uftrace writes them, and "slices" are
 * complete events with children first, as clang writes them. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FUNCTIONS = 400, CALLEES = 3, DEEPEST = 10, PID = 5049 };

static uint64_t seed = 1;
static long long now = 1068208742314, written;
static bool writes_edges;

static unsigned next_random(unsigned limit) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(seed >> 33) % limit;
}

static void write_edge(char phase, unsigned function, int tid) {
    written += printf(",\n{\"ts\":%lld.%03lld,\"ph\":\"%c\",\"pid\":%d,", now / 1000, now % 1000,
                      phase, PID);
    if (tid != PID)
        written += printf("\"tid\":%d,", tid);
    written += printf("\"name\":\"mill::step%u\"}", function);
}

static void write_call(unsigned function, int depth, int tid) {
    long long start = now += writes_edges ? 40 + next_random(200) : 1000 + next_random(4000);
    if (writes_edges)
        write_edge('B', function, tid);
    for (unsigned calls = depth < DEEPEST ? next_random(4) : 0; calls; calls--)
        write_call((function * 7 + 1 + next_random(CALLEES)) % FUNCTIONS, depth + 1, tid);
    now += writes_edges ? 40 + next_random(200) : 1000 + next_random(4000);
    if (writes_edges)
        write_edge('E', function, tid);
    else
        written += printf(",{\"pid\":%d,\"tid\":%d,\"ph\":\"X\",\"ts\":%lld,\"dur\":%lld,"
                          "\"name\":\"mill::step%u\"}",
                          PID, tid, start / 1000, now / 1000 - start / 1000, function);
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    writes_edges = !strcmp(argv[1], "edges");
    printf("{\"traceEvents\":[{\"ph\":\"M\",\"pid\":%d,\"name\":\"process_name\","
           "\"args\":{\"name\":\"mill\"}}",
           PID);
    for (long long size = strtoll(argv[2], NULL, 10); written < size;)
        write_call(0, 1, PID + (int)next_random(2));
    printf("\n]}\n");
    return 0;
}
