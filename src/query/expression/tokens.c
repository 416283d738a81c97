/* Splits an expression as Lua would, except that a number may end in a unit. */
#include "tokens.h"

static bool is_word_character(char c) {
    return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c & 0x80);
}

static size_t skip_while(struct text text, size_t at, bool (*accepts)(char)) {
    while (at < text.size && accepts(text.data[at]))
        at++;
    return at;
}

static void take(struct tokens *tokens, enum token_type type, size_t size) {
    tokens->type = type;
    tokens->text = (struct text){tokens->rest.data, size};
    tokens->rest = text_after(tokens->rest, size);
}

/* The length of the digits, fraction and exponent at the start of `text`. */
static size_t decimal_length(struct text text) {
    size_t at = skip_while(text, 0, is_digit);
    if (text_starts(text_after(text, at), TEXT(".")) &&
        !text_starts(text_after(text, at), TEXT("..")))
        at = skip_while(text, at + 1, is_digit);
    if (at + 1 >= text.size || (text.data[at] | 0x20) != 'e')
        return at;
    size_t digits = at + 1 + (text.data[at + 1] == '-' || text.data[at + 1] == '+');
    size_t end = skip_while(text, digits, is_digit);
    return end > digits ? end : at;
}

static struct error *take_number(struct tokens *tokens) {
    bool is_hex = text_starts(tokens->rest, TEXT("0x")) || text_starts(tokens->rest, TEXT("0X"));
    size_t length = is_hex ? 0 : decimal_length(tokens->rest);
    take(tokens, TOKEN_NUMBER, skip_while(tokens->rest, length, is_word_character));
    struct expression *number = &tokens->number;
    *number = (struct expression){.operation = OP_CONSTANT};
    uint64_t whole;
    if (is_hex) {
        if (!text_to_u64(text_after(tokens->text, 2), 16, &whole))
            return error_new("'%.*s' is not a number", TEXT_ARGS(tokens->text));
        number->value = (int64_t)whole;
        return NULL;
    }
    struct text digits = {tokens->text.data, length}, suffix = text_after(tokens->text, length);
    int64_t factor = suffix.size ? unit_factor(suffix, &number->unit) : 1;
    if (!factor)
        return error_new("'%.*s' is not a unit; try ns, us, ms, s, B, KiB, MiB or GiB",
                         TEXT_ARGS(suffix));
    if (text_to_u64(digits, 10, &whole) && !__builtin_mul_overflow(whole, factor, &number->value))
        return NULL;
    AUTO_FREE char *copy = mem_format("%.*s", TEXT_ARGS(digits));
    TRY_ALLOC(copy);
    double real = strtod(copy, NULL) * (double)factor;
    bool is_whole = suffix.size && real < 0x1p63;
    number->type = is_whole ? VALUE_INTEGER : VALUE_REAL;
    number->value = is_whole ? llround(real) : value_from_real(real);
    return NULL;
}

/* Reads what follows the backslash at `*at`, and moves there. These are the escapes that Lua's %q
 * writes, and \n and \t. Any other backslash stays, so that a regex reads as it is written. */
static char read_escape(struct text text, size_t *at) {
    size_t digits = MIN(skip_while(text, *at + 1, is_digit) - *at - 1, 3);
    uint64_t code;
    if (text_to_u64((struct text){text.data + *at + 1, digits}, 10, &code) && code <= UINT8_MAX) {
        *at += digits;
        return (char)code;
    }
    if (*at + 1 == text.size || !text.data[*at + 1] || !strchr("\\\"'\nnt", text.data[*at + 1]))
        return '\\';
    char c = text.data[++*at];
    if (c == 'n')
        return '\n';
    if (c == 't')
        return '\t';
    return (char)c;
}

static struct error *take_string(struct tokens *tokens) {
    struct text rest = tokens->rest;
    bool is_long = rest.data[0] == '[';
    struct text closing = is_long ? TEXT("]]") : (struct text){rest.data, 1};
    size_t at = closing.size;
    for (tokens->string.size = 0; !text_starts(text_after(rest, at), closing); at++) {
        if (at == rest.size)
            return error_new("a string is not closed");
        bool is_escape = !is_long && rest.data[at] == '\\';
        buffer_add_byte(&tokens->string,
                        (char)(is_escape ? read_escape(rest, &at) : rest.data[at]));
    }
    take(tokens, TOKEN_STRING, at + closing.size);
    TRY_ALLOC(!tokens->string.failed);
    return NULL;
}

static size_t symbol_length(struct text text) {
    static const char *const pairs[] = {"==", "~=", "<=", ">=", "//", "..",
                                        "<<", ">>", "!=", "&&", "||"};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (text_starts(text, text_of(pairs[i])))
            return 2;
    return 1;
}

static bool is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

/* A name may have single dots in it, as the label http.route has. */
static size_t name_length(struct text rest) {
    size_t length = skip_while(rest, 0, is_word_character);
    while (length + 1 < rest.size && rest.data[length] == '.' &&
           is_word_character(rest.data[length + 1]))
        length = skip_while(rest, length + 1, is_word_character);
    return length;
}

struct error *tokens_next(struct tokens *tokens) {
    struct text rest = tokens->rest =
        text_after(tokens->rest, skip_while(tokens->rest, 0, is_space));
    if (!rest.size)
        take(tokens, TOKEN_END, 0);
    else if (is_digit(rest.data[0]) ||
             (rest.size > 1 && rest.data[0] == '.' && is_digit(rest.data[1])))
        return take_number(tokens);
    else if (rest.data[0] == '"' || rest.data[0] == '\'' || text_starts(rest, TEXT("[[")))
        return take_string(tokens);
    else if (is_word_character(rest.data[0]))
        take(tokens, TOKEN_NAME, name_length(rest));
    else
        take(tokens, TOKEN_SYMBOL, symbol_length(rest));
    return NULL;
}
