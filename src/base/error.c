/* Errors as values. The errors for lack of memory and for cancellation are static, so creating them
 * cannot fail. */
#include "profsh/memory.h"
#include "profsh/path.h"

#include <errno.h>

static const struct error no_memory = {ERROR_NO_MEMORY, "out of memory", NULL};
static const struct error cancelled = {ERROR_CANCELLED, "interrupted", NULL};

const char *error_kind_name(enum error_kind kind) {
    static const char *const names[] = {
        [ERROR_FAILED] = "failed",
        [ERROR_NOT_A_TRACE] = "not_a_trace",
        [ERROR_NOT_APPLICABLE] = "not_applicable",
        [ERROR_UNLIKE_INPUTS] = "unlike_inputs",
        [ERROR_NEEDS_CALLER] = "failed",
        [ERROR_SYNTAX] = "syntax",
        [ERROR_TOO_LARGE] = "too_large",
        [ERROR_NO_MEMORY] = "no_memory",
        [ERROR_CANCELLED] = "interrupted",
    };
    return names[kind];
}

struct error *error_no_memory(void) {
    return (struct error *)&no_memory;
}

struct error *error_cancelled(void) {
    return (struct error *)&cancelled;
}

static struct error *error_with_cause(const char *cause, const char *format, va_list arguments) {
    AUTO_FREE char *text = mem_vformat(format, arguments);
    struct error *error = text ? mem_alloc(1, sizeof *error) : NULL;
    char *message =
        error ? mem_format("%s%s%s", text, cause ? ": " : "", cause ? cause : "") : NULL;
    if (!message) {
        free(error);
        return error_no_memory();
    }
    *error = (struct error){ERROR_FAILED, message, NULL};
    return error;
}

struct error *error_new(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    struct error *error = error_with_cause(NULL, format, arguments);
    va_end(arguments);
    return error;
}

struct error *error_of_kind(enum error_kind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    struct error *error = error_with_cause(NULL, format, arguments);
    va_end(arguments);
    return error_as(kind, error);
}

struct error *error_as(enum error_kind kind, struct error *error) {
    if (error && !error_is_fatal(error))
        error->kind = kind;
    return error;
}

struct error *error_as_syntax(struct error *error, const char *subject, size_t size) {
    if (!error || error_is_fatal(error))
        return error;
    free((char *)error->subject); /* the outer text is the one that the user wrote */
    error->subject = mem_format("%.*s", (int)MIN(size, INT32_MAX), subject);
    if (error->subject)
        return error_as(ERROR_SYNTAX, error);
    error_free(error);
    return error_no_memory();
}

struct error *error_errno(const char *format, ...) {
    if (errno == ENOMEM)
        return error_no_memory();
    char scratch[128];
    const char *cause = errno == NOT_REGULAR      ? "it is not a regular file"
                        : errno == NOT_IN_SANDBOX ? "the sandbox does not allow reading it"
                                                  : strerror_r(errno, scratch, sizeof scratch);
    va_list arguments;
    va_start(arguments, format);
    struct error *error = error_with_cause(cause, format, arguments);
    va_end(arguments);
    return error;
}

struct error *error_wrap(struct error *cause, const char *format, ...) {
    if (!cause || error_is_fatal(cause))
        return cause;
    va_list arguments;
    va_start(arguments, format);
    struct error *error = error_with_cause(cause->message, format, arguments);
    va_end(arguments);
    if (!error_is_fatal(error)) {
        error->kind = cause->kind;
        error->subject = cause->subject;
        cause->subject = NULL;
    }
    error_free(cause);
    return error;
}

void error_free(struct error *error) {
    if (error && !error_is_fatal(error)) {
        free((char *)error->subject);
        free((char *)error->message);
        free(error);
    }
}
