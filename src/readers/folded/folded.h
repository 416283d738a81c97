/* Folded stacks: one `root;caller;leaf COUNT` on each line. */
#ifndef PROFSH_READERS_FOLDED_H
#define PROFSH_READERS_FOLDED_H

#include "profsh/readers.h"

/* ---- lines.c ---- */

struct count {
    uint64_t whole; /* saturates just above INT64_MAX */
    double fraction;
};

/* What the text before a count looks like. */
enum line_form {
    LINE_STACK,   /* several frames */
    LINE_NAME,    /* one frame */
    LINE_WORDS,   /* one frame with spaces in its name, or a message such as "exit code 1" */
    LINE_MESSAGE, /* has a label, a time of day, a prompt or a terminal's codes */
};

/* False for a blank line or a comment. */
bool folded_is_data(struct text line);
/* Takes the number off the end of `line`. */
bool folded_take_count(struct text *line, struct count *count);
enum line_form folded_line_form(struct text stack);
enum match folded_detect(const struct input *input);

/* ---- stacks.c ---- */

struct stack_prefix {
    size_t size; /* up to and including a semicolon */
    stack_id stack;
};

struct stack_parser {
    struct profile *profile;
    struct buffer previous;
    VEC(struct stack_prefix) prefixes;
    id_list frame_of_name; /* by string id */
};

MUST_USE struct error *folded_parse_stack(struct stack_parser *parser, struct text text,
                                          stack_id *stack);
void stack_parser_free(struct stack_parser *parser);
/* The function's name within the text of a frame. */
struct text folded_function_name(struct text frame);

#endif
