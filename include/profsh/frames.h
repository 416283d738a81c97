/* Functions, the frames that lie in them, and the modules that hold them. */
#ifndef PROFSH_FRAMES_H
#define PROFSH_FRAMES_H

#include "profsh/ids.h"
#include "profsh/macros.h"

/* Name, signature and module identify a function. A native C++ name includes its parameters. */
struct function {
    string_id name, signature;
    string_id module;     /* a base name */
    string_id class_name; /* or namespace; taken from the name if 0 */
    string_id file;
    bool unknown; /* stands for code that has no name */
    /* Part of the profiler, such as its wrapper of malloc. Readers set it; see own_frames.h. */
    bool is_profiler;
};

struct frame {
    function_id function; /* 0 until symbols are looked up */
    module_id module;     /* if not 0, `address` is a link-time address in this module's file */
    uint64_t address;
    string_id file;
    uint32_t line : 31;
    uint32_t inlined : 1; /* into the frame before it */
};

/* A line number from a file as a frame stores it: 0, which is none, unless it is a possible one. */
static inline uint32_t frame_line(int64_t line) {
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}

enum module_state {
    MODULE_NAMED,       /* the trace itself names its functions */
    MODULE_RESOLVED,    /* a full symbol table was read */
    MODULE_STRIPPED,    /* only exported symbols, or none */
    MODULE_MISSING,     /* no file was found */
    MODULE_OTHER_BUILD, /* only files of another build were found */
};

/* Path and build id identify a module; the rest records the search for its symbols. */
struct module {
    string_id path, build_id; /* as recorded; the build id in lower-case hex */
    uint64_t copy_hash;       /* tells builds apart by the copies that came with their traces */
    string_id name;           /* the base name; taken from the path if 0 */
    string_id file, debug_file;
    string_id searched; /* the paths that were tried, one on each line */
    enum module_state state;
};

#endif
