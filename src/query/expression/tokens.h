/* The tokenizer of expressions. */
#ifndef PROFSH_QUERY_EXPRESSION_TOKENS_H
#define PROFSH_QUERY_EXPRESSION_TOKENS_H

#include "expression.h"

enum token_type { TOKEN_END, TOKEN_NAME, TOKEN_SYMBOL, TOKEN_NUMBER, TOKEN_STRING };

struct tokens {
    struct text rest;
    /* The current token. */
    enum token_type type;
    struct text text;
    struct expression number;
    struct buffer string; /* without quotes and escapes */
};

MUST_USE struct error *tokens_next(struct tokens *tokens);

#endif
