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

enum error_kind { ERROR_FAILED, ERROR_NO_MEMORY, ERROR_CANCELLED };

struct error {
    enum error_kind kind;
    const char *message;
};

#define NEVER_NULL __attribute__((returns_nonnull))
MUST_USE NEVER_NULL struct error *error_new(const char *format, ...) PRINTF_LIKE(1);
/* The message, then ": " and the text for errno. */
MUST_USE NEVER_NULL struct error *error_errno(const char *format, ...) PRINTF_LIKE(1);
MUST_USE NEVER_NULL struct error *error_no_memory(void);
MUST_USE NEVER_NULL struct error *error_cancelled(void);
/* Puts "PREFIX: " before the message and consumes `cause`. NULL stays NULL. */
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
