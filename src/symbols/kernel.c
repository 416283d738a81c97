/* Which kernel a trace was recorded on, and whether that is the one running here. */
#include "image.h"
#include "profsh/path.h"

#include <sys/utsname.h>
#include <unistd.h>

struct error *symbolizer_anchor_kernel(struct symbolizer *symbolizer, struct text symbol,
                                       uint64_t address) {
    TRY_ALLOC(symbol.data = arena_copy(&symbolizer->arena, symbol));
    symbolizer->kernel_anchor = symbol;
    symbolizer->kernel_anchor_address = address;
    return NULL;
}

void symbolizer_describe_kernel(struct symbolizer *symbolizer, struct text host,
                                struct text release) {
    struct utsname here;
    symbolizer->kernel_seems_local = !uname(&here) && text_equal(host, text_of(here.nodename)) &&
                                     text_equal(release, text_of(here.release));
}

const char *kernel_build_id(const struct symbolizer *symbolizer) {
    const char *id = "";
    VEC_EACH (image, &symbolizer->images)
        if ((*image)->spec.kind == IMAGE_KERNEL)
            id = (*image)->spec.build_id.data;
    return id;
}

static bool runs_build(const char *build_id) {
    char notes[4096], running[2 * BUILD_ID_LIMIT + 1] = "";
    int fd = open_regular_file("/sys/kernel/notes");
    if (fd < 0)
        return false;
    ssize_t size = read(fd, notes, sizeof notes);
    close(fd);
    find_build_id(cursor_over(notes, (size_t)MAX(size, 0), __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__),
                  running);
    return build_ids_match(build_id, running);
}

bool kernel_is_running(const struct symbolizer *symbolizer) {
    const char *id = kernel_build_id(symbolizer);
    return id[0] ? runs_build(id) : symbolizer->kernel_seems_local;
}
