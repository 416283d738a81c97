/* C++ and Rust names, through the libiberty demanglers that allocate nothing. */
#include "profsh/symbols.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <setjmp.h>

/* The demangler's stack grows with its input, and its output can grow exponentially. */
#define LONGEST_MANGLED ((size_t)16 << 10)
#define LONGEST_DEMANGLED ((size_t)256 << 10)

struct output {
    struct buffer *buffer;
    size_t start;
    jmp_buf too_long;
};

static void add_piece(const char *piece, size_t size, void *opaque) {
    struct output *output = opaque;
    if (output->buffer->failed || output->buffer->size - output->start > LONGEST_DEMANGLED)
        longjmp(output->too_long, 1);
    buffer_add(output->buffer, (struct text){piece, size});
}

static bool run_demanglers(struct output *output, const char *name) {
    if (setjmp(output->too_long))
        return false;
    /* Rust's older scheme is also valid C++, so it goes first. */
    if (rust_demangle_callback(name, 0, add_piece, output))
        return true;
    output->buffer->size = output->start;
    return cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
                                      add_piece, output);
}

void demangle(struct buffer *out, struct text name) {
    if ((text_starts(name, TEXT("_Z")) || text_starts(name, TEXT("_R"))) &&
        name.size < LONGEST_MANGLED) {
        char terminated[LONGEST_MANGLED];
        memcpy(terminated, name.data, name.size);
        terminated[name.size] = '\0';
        struct output output = {.buffer = out, .start = out->size};
        if (run_demanglers(&output, terminated))
            return;
        out->size = output.start;
    }
    buffer_add(out, name);
}
