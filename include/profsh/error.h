/* Errors as values.
 *
 * Rules for the whole core (everything below src/bind):
 *  1. A function that can fail returns `struct error *`, NULL on success; its results come last.
 *  2. Nothing prints, exits or keeps mutable global state.
 *  3. A zeroed struct is a valid empty one, and `*_free` accepts it (or NULL).
 */
#ifndef PROFSH_ERROR_H
#define PROFSH_ERROR_H

#include "profsh/macros.h"

/* Callers decide by the kind, never by the message. Lua knows each by error_kind_name. */
enum error_kind {
    ERROR_FAILED,         /* any other failure, such as a damaged input */
    ERROR_NOT_A_TRACE,    /* no reader knows the file, and nor is it a known foreign format */
    ERROR_NOT_APPLICABLE, /* the trace lacks what the query needs: a field, a metric or stacks */
    ERROR_UNLIKE_INPUTS,  /* the inputs do not measure the same thing */
    ERROR_SYNTAX,         /* an expression or a pattern is malformed */
    ERROR_TOO_LARGE,      /* a query would go past a stated limit */
    ERROR_NEEDS_CALLER,   /* within the loader: a worker cannot read this file */
    ERROR_NO_MEMORY,
    ERROR_CANCELLED,
};

struct error {
    enum error_kind kind;
    const char *message;
    const char *subject; /* of ERROR_SYNTAX: the malformed text; else NULL */
};

const char *error_kind_name(enum error_kind kind);
/* Whether work cannot go on with something else: memory has run out, or the user interrupted. */
static inline bool error_is_fatal(const struct error *error) {
    return error->kind == ERROR_NO_MEMORY || error->kind == ERROR_CANCELLED;
}

#define NEVER_NULL __attribute__((returns_nonnull))
MUST_USE NEVER_NULL struct error *error_new(const char *format, ...) PRINTF_LIKE(1);
MUST_USE NEVER_NULL struct error *error_of_kind(enum error_kind kind, const char *format, ...)
    PRINTF_LIKE(2);
/* Changes the kind of an error that is not fatal. NULL stays NULL. */
MUST_USE struct error *error_as(enum error_kind kind, struct error *error);
/* The same for ERROR_SYNTAX, which also keeps the `size` bytes that are malformed. */
MUST_USE struct error *error_as_syntax(struct error *error, const char *subject, size_t size);
/* The message, then ": " and the text for errno. */
MUST_USE NEVER_NULL struct error *error_errno(const char *format, ...) PRINTF_LIKE(1);
MUST_USE NEVER_NULL struct error *error_no_memory(void);
MUST_USE NEVER_NULL struct error *error_cancelled(void);
/* Puts "PREFIX: " before the message and keeps the kind. NULL stays NULL. */
MUST_USE struct error *error_wrap(struct error *cause, const char *format, ...) PRINTF_LIKE(2);
void error_free(struct error *error);

#define TRY(call)                                                                                  \
    do {                                                                                           \
        struct error *try_error = (call);                                                          \
        if (UNLIKELY(try_error))                                                                   \
            return try_error;                                                                      \
    } while (0)

/* For a call that gives false or NULL when memory runs out. */
#define TRY_ALLOC(call)                                                                            \
    do {                                                                                           \
        if (UNLIKELY(!(call)))                                                                     \
            return error_no_memory();                                                              \
    } while (0)

#endif
