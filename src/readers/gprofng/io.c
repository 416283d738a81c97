/* The I/O trace. Only an open names its file, so descriptors are replayed in time order. */
#include "gprofng.h"
#include "profsh/sorted_runs.h"

#include <inttypes.h>

/* Types from IO_TYPE_COUNT on are the same calls, failing. */
enum { IO_READ, IO_WRITE, IO_OPEN, IO_CLOSE, IO_OTHER, IO_TYPE_COUNT };

struct io_call {
    struct gp_event event;
    int64_t duration, bytes;
    int32_t fd, source_fd;
    string_id file;
    uint8_t type;
    bool failed;
};
typedef VEC(struct io_call) io_call_list;

static struct io_call decode_call(struct profile *profile, const struct gp_packet *packet) {
    size_t name_offset = packet->layout->fields[GP_IOFNAME].offset;
    struct cursor name = cursor_over(packet->data + name_offset, packet->size - name_offset, false);
    uint64_t type = gp_unsigned(packet, GP_IOTYPE);
    return (struct io_call){.event = gp_event_of(packet),
                            .duration = gp_duration_since(packet, GP_IORQST),
                            .bytes = MAX(gp_signed(packet, GP_IONBYTE), 0),
                            .fd = (int32_t)gp_signed(packet, GP_IOFD),
                            .source_fd = (int32_t)gp_signed(packet, GP_IOOFD),
                            .file = name_offset ? profile_string(profile, cursor_string(&name)) : 0,
                            .type = type < (uint64_t)2 * IO_TYPE_COUNT ? type % IO_TYPE_COUNT
                                                                       : IO_OTHER,
                            .failed = type / IO_TYPE_COUNT == 1};
}

static string_id file_of(struct profile *profile, const struct int_map *files, int32_t fd) {
    static const char *const standard[] = {"[stdin]", "[stdout]", "[stderr]"};
    string_id file = (string_id)int_map_get(files, (uint64_t)fd);
    if (file || fd < 0)
        return file;
    return fd < 3 ? profile_string(profile, text_of(standard[fd]))
                  : profile_format(profile, "[fd %" PRId32 "]", fd);
}

static struct error *replay_call(struct profile *profile, struct int_map *files,
                                 struct io_call *call) {
    bool opens = call->type == IO_OPEN && !call->failed;
    /* An open without a name is a dup, or with a source of 0 makes a pipe or a socket. */
    if (opens && !call->file)
        call->file = call->source_fd > 0 ? file_of(profile, files, call->source_fd)
                                         : profile_string(profile, TEXT("[pipe or socket]"));
    /* Calls such as umask have no descriptor, and leave the field at 0. */
    if (call->type == IO_OTHER && !call->fd)
        call->fd = -1;
    if (!call->file)
        call->file = file_of(profile, files, call->fd);
    if (opens && call->fd >= 0 && call->file)
        TRY_ALLOC(int_map_put(files, (uint64_t)call->fd, call->file));
    else if (call->type == IO_CLOSE && !call->failed)
        int_map_take(files, (uint64_t)call->fd);
    return NULL;
}

static void write_call(struct gp_writer *writer, const struct io_call *call) {
    static const char *const ops[IO_TYPE_COUNT] = {"read", "write", "open", "close", "other"};
    int64_t bytes = call->type <= IO_WRITE && !call->failed ? call->bytes : 0;
    gp_write(writer, call->event, call->duration,
             (int64_t[]){call->duration,
                         profile_string(writer->experiment->profile, text_of(ops[call->type])),
                         call->failed, call->fd < 0 ? VALUE_NIL : call->fd, call->file, bytes,
                         call->duration, 1, call->type == IO_READ ? bytes : 0,
                         call->type == IO_WRITE ? bytes : 0});
}

struct error *gp_read_io(struct gp_experiment *experiment) {
    static const struct column_spec columns[] = {
        COLUMN_DURATION,          FIELD("op", UNIT_TEXT),         FIELD("failed", UNIT_NUMBER),
        FIELD("fd", UNIT_NUMBER), FIELD("file", UNIT_TEXT),       COLUMN_SIZE,
        COLUMN_IO_TIME,           METRIC("io_count", UNIT_COUNT), COLUMN_READ_BYTES,
        COLUMN_WRITE_BYTES};
    AUTO(gp_packets_free) struct gp_packets packets = {0};
    AUTO(vec_free) io_call_list calls = {0};
    AUTO(int_map_free) struct int_map files = {0};
    AUTO(time_order_free) struct time_order order = {0};
    AUTO(gp_writer_end)
    struct gp_writer writer = gp_writer_begin(experiment, "io", columns, COUNT_OF(columns));
    TRY(gp_packets_open(experiment, GP_IO, &packets));
    for (struct gp_packet packet; gp_packets_next(&packets, &packet);)
        TRY_ALLOC(vec_push(&calls, decode_call(experiment->profile, &packet)));
    TRY(time_order_begin(&order, calls.items, calls.count, sizeof *calls.items));
    for (size_t index; time_order_next(&order, &index);) {
        TRY(replay_call(experiment->profile, &files, &calls.items[index]));
        write_call(&writer, &calls.items[index]);
    }
    return gp_packets_end(&packets);
}
