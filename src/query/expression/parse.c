/* Parses an expression by precedence climbing, with Lua's precedences. */
#include "profsh/spelling.h"
#include "tokens.h"

#define UNARY_PRECEDENCE 12
#define QUOTED_LIMIT 200
#define CHAIN_LIMIT 64

struct parser {
    struct tokens tokens;
    struct view *view;
    struct arena *arena;
    struct buffer *unmatched;
    size_t terms;
};

static const struct binary_operator {
    const char *spelling;
    enum operation operation;
    int left, right; /* precedences; a lower one on the right groups from the right */
} binary_operators[] = {
    {"or", OP_OR, 1, 1},          {"and", OP_AND, 2, 2},      {"==", OP_EQUAL, 3, 3},
    {"~=", OP_UNEQUAL, 3, 3},     {"<", OP_LESS, 3, 3},       {"<=", OP_AT_MOST, 3, 3},
    {">", OP_LESS, 3, 3},         {">=", OP_AT_MOST, 3, 3},   {"|", OP_BIT_OR, 4, 4},
    {"~", OP_BIT_XOR, 5, 5},      {"&", OP_BIT_AND, 6, 6},    {"<<", OP_SHIFT_LEFT, 7, 7},
    {">>", OP_SHIFT_RIGHT, 7, 7}, {"..", OP_CONCAT, 9, 8},    {"+", OP_ADD, 10, 10},
    {"-", OP_SUBTRACT, 10, 10},   {"*", OP_MULTIPLY, 11, 11}, {"//", OP_FLOOR_DIVIDE, 11, 11},
    {"/", OP_DIVIDE, 11, 11},     {"%", OP_MODULO, 11, 11},   {"^", OP_POWER, 14, 13},
};

static const struct function_form {
    const char *name;
    enum operation operation;
    bool takes_two;
} functions[] = {
    {"ceil_pow", OP_CEIL_POW, true}, {"sum", OP_SUM, false},   {"min", OP_MIN, false},
    {"max", OP_MAX, false},          {"mean", OP_MEAN, false}, {"quantile", OP_QUANTILE, true},
};

static struct error *parse_above(struct parser *parser, int precedence,
                                 const struct expression **result);

static bool is_at(const struct parser *parser, const char *spelling) {
    return text_equal(parser->tokens.text, text_of(spelling));
}

static struct error *unexpected(const struct parser *parser, const char *wanted) {
    static const char *const slips[][2] = {
        {"=", "=="}, {"!=", "~="}, {"&&", "and"}, {"||", "or"}, {"!", "not"}};
    if (parser->tokens.type == TOKEN_END)
        return error_new("expected %s at the end", wanted);
    for (size_t i = 0; i < COUNT_OF(slips); i++)
        if (is_at(parser, slips[i][0]))
            return error_new("write '%s' for '%s', as in Lua", slips[i][1], slips[i][0]);
    return error_new("expected %s, not '%.*s'", wanted, TEXT_ARGS(parser->tokens.text));
}

static struct error *skip(struct parser *parser, const char *spelling) {
    const char quoted[] = {'\'', spelling[0], '\'', '\0'};
    return is_at(parser, spelling) ? tokens_next(&parser->tokens) : unexpected(parser, quoted);
}

static struct error *keep(struct parser *parser, struct expression node,
                          const struct expression **result) {
    struct expression *kept = arena_alloc(parser->arena, sizeof *kept);
    TRY_ALLOC(*result = kept);
    *kept = node;
    return NULL;
}

static struct error *keep_field(struct parser *parser, struct text name,
                                const struct expression **result) {
    struct profile *profile = parser->view->profile;
    const char *kept = profile_chars(profile, profile_string(profile, name));
    return keep(parser, (struct expression){.operation = OP_FIELD, .name = kept}, result);
}

static struct error *keep_leaf_names(struct parser *parser, const struct expression **result) {
    const struct view *view = parser->view;
    size_t count = view->profile->stacks.nodes.count;
    string_id *names = arena_alloc(parser->arena, count * sizeof *names);
    TRY_ALLOC(names);
    for (stack_id recorded = 0; recorded < count; recorded++) {
        stack_id stack = view_stack(view, recorded);
        function_id function = stack == STACK_DROPPED ? 0 : stack_function(view, stack);
        names[recorded] = view->profile->functions.items[function].name;
    }
    return keep(parser, (struct expression){.operation = OP_LEAF_NAME, .names = names}, result);
}

/* Adds a matcher's frames, and steps over a comma after it. */
static struct error *parse_matcher(struct parser *parser, uint8_t *frames, bool *has_more) {
    if (parser->tokens.type != TOKEN_STRING)
        return unexpected(parser, "a matcher in quotes");
    struct text pattern = buffer_text(&parser->tokens.string);
    bool found;
    TRY(match_pattern(parser->view, pattern, frames, &found));
    if (!found)
        buffer_format(parser->unmatched, "%.*s\n", TEXT_ARGS(pattern));
    TRY(tokens_next(&parser->tokens));
    return (*has_more = is_at(parser, ",")) ? tokens_next(&parser->tokens) : NULL;
}

static struct error *parse_any_of(struct parser *parser, bool only_leaf, uint8_t *answers) {
    AUTO_FREE uint8_t *frames = mem_zeroed(parser->view->profile->frames.count, 1);
    TRY_ALLOC(frames);
    for (bool has_more = true; has_more;)
        TRY(parse_matcher(parser, frames, &has_more));
    return view_test_stacks(parser->view, frames, only_leaf, answers);
}

static struct error *parse_chain(struct parser *parser, uint8_t *answers) {
    size_t frame_count = parser->view->profile->frames.count, count = 0;
    AUTO_FREE uint8_t *frames = mem_alloc(frame_count, 1);
    AUTO_FREE uint64_t *steps = mem_zeroed(frame_count, sizeof *steps);
    TRY_ALLOC(frames && steps);
    for (bool has_more = true; has_more; count++) {
        if (count == CHAIN_LIMIT)
            return error_new("a chain is limited to %d frames", CHAIN_LIMIT);
        TRY(parse_matcher(parser, memset(frames, 0, frame_count), &has_more));
        for (size_t frame = 0; frame < frame_count; frame++)
            steps[frame] |= (uint64_t)frames[frame] << count;
    }
    return view_test_chain(parser->view, steps, count, answers);
}

static struct error *parse_stack_test(struct parser *parser, const char *name,
                                      const struct expression **result) {
    bool only_leaf = !strcmp(name, "leaf");
    TRY(view_settle(parser->view));
    if (only_leaf && is_at(parser, ")"))
        return keep_leaf_names(parser, result);
    uint8_t *answers = arena_alloc(parser->arena, parser->view->profile->stacks.nodes.count);
    TRY_ALLOC(answers);
    TRY(strcmp(name, "chain") ? parse_any_of(parser, only_leaf, answers)
                              : parse_chain(parser, answers));
    struct expression test = {.operation = OP_STACK_TEST, .name = name, .answers = answers};
    return keep(parser, test, result);
}

static struct error *parse_function(struct parser *parser, const struct function_form *form,
                                    const struct expression **result) {
    struct expression call = {.operation = form->operation, .name = form->name};
    TRY(parse_above(parser, 0, &call.left));
    if (form->takes_two) {
        TRY(skip(parser, ","));
        TRY(parse_above(parser, 0, &call.right));
    }
    return keep(parser, call, result);
}

/* matches(text, 'regex'). The slashes of a matcher may be there or not. */
static struct error *parse_matches(struct parser *parser, const struct expression **result) {
    struct profile *profile = parser->view->profile;
    struct expression call = {.operation = OP_MATCHES, .name = "matches"};
    TRY(parse_above(parser, 0, &call.left));
    TRY(skip(parser, ","));
    if (parser->tokens.type != TOKEN_STRING)
        return unexpected(parser, "a regular expression in quotes");
    struct text pattern = buffer_text(&parser->tokens.string);
    call.pattern =
        profile_chars(profile, profile_format(profile, is_regex(pattern) ? "%.*s" : "/%.*s/",
                                              TEXT_ARGS(pattern)));
    TRY(profile_check(profile));
    AUTO(regex_free) struct regex *checked = NULL;
    TRY(regex_compile(text_of(call.pattern), &checked));
    TRY(keep(parser, call, result));
    return tokens_next(&parser->tokens);
}

static struct error *parse_arguments(struct parser *parser, struct text name,
                                     const struct expression **result) {
    static const char *const stack_tests[] = {"has", "leaf", "chain"};
    for (size_t i = 0; i < COUNT_OF(stack_tests); i++)
        if (text_equal(name, text_of(stack_tests[i])))
            return parse_stack_test(parser, stack_tests[i], result);
    if (text_equal(name, TEXT("matches")))
        return parse_matches(parser, result);
    if (text_equal(name, TEXT("field"))) {
        if (parser->tokens.type != TOKEN_STRING)
            return unexpected(parser, "a field's name in quotes");
        TRY(keep_field(parser, buffer_text(&parser->tokens.string), result));
        return tokens_next(&parser->tokens);
    }
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (text_equal(name, text_of(functions[i].name)))
            return parse_function(parser, &functions[i], result);
    struct choices choices = {.wanted = name};
    for (size_t i = 0; i < COUNT_OF(stack_tests); i++)
        choices_add(&choices, stack_tests[i]);
    choices_add(&choices, "field");
    choices_add(&choices, "matches");
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        choices_add(&choices, functions[i].name);
    return choices_error(&choices, "there is no function");
}

static bool read_constant(struct parser *parser, struct expression *constant) {
    *constant = (struct expression){.operation = OP_CONSTANT};
    if (parser->tokens.type == TOKEN_NUMBER) {
        *constant = parser->tokens.number;
    } else if (parser->tokens.type == TOKEN_STRING) {
        constant->type = VALUE_TEXT;
        constant->unit = UNIT_TEXT;
        constant->value = value_from_string(
            profile_string(parser->view->profile, buffer_text(&parser->tokens.string)));
    } else if (is_at(parser, "true") || is_at(parser, "false")) {
        constant->type = VALUE_BOOLEAN;
        constant->value = is_at(parser, "true");
    } else {
        constant->operation = OP_NIL;
        return is_at(parser, "nil");
    }
    return true;
}

static struct error *parse_operand(struct parser *parser, const struct expression **result) {
    struct expression constant;
    if (read_constant(parser, &constant)) {
        TRY(keep(parser, constant, result));
        return tokens_next(&parser->tokens);
    }
    if (is_at(parser, "(")) {
        TRY(tokens_next(&parser->tokens));
        TRY(parse_above(parser, 0, result));
        return skip(parser, ")");
    }
    if (parser->tokens.type != TOKEN_NAME || is_at(parser, "and") || is_at(parser, "or"))
        return unexpected(parser, "a field or a value");
    struct text name = parser->tokens.text;
    TRY(tokens_next(&parser->tokens));
    if (!is_at(parser, "("))
        return keep_field(parser, name, result);
    TRY(tokens_next(&parser->tokens));
    TRY(parse_arguments(parser, name, result));
    return skip(parser, ")");
}

static struct error *parse_unary(struct parser *parser, const struct expression **result) {
    static const struct expression zero = {.operation = OP_CONSTANT};
    static const struct expression ones = {.operation = OP_CONSTANT, .value = -1};
    static const struct expression operators[] = {
        {.operation = OP_NOT, .name = "not"},
        {.operation = OP_LENGTH, .name = "#"},
        {.operation = OP_SUBTRACT, .name = "-", .left = &zero},
        {.operation = OP_BIT_XOR, .name = "~", .left = &ones},
    };
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (is_at(parser, operators[i].name)) {
            struct expression node = operators[i];
            TRY(tokens_next(&parser->tokens));
            TRY(parse_above(parser, UNARY_PRECEDENCE, node.left ? &node.right : &node.left));
            return keep(parser, node, result);
        }
    return parse_operand(parser, result);
}

static const struct binary_operator *binary_operator_at(const struct parser *parser) {
    for (size_t i = 0; i < COUNT_OF(binary_operators); i++)
        if (is_at(parser, binary_operators[i].spelling))
            return &binary_operators[i];
    return NULL;
}

static struct error *parse_above(struct parser *parser, int precedence,
                                 const struct expression **result) {
    if (++parser->terms > TERM_LIMIT)
        return error_new("it is past the limit of %d terms", TERM_LIMIT);
    TRY(parse_unary(parser, result));
    for (const struct binary_operator *found;
         (found = binary_operator_at(parser)) && found->left > precedence;) {
        const struct expression *right;
        TRY(tokens_next(&parser->tokens));
        TRY(parse_above(parser, found->right, &right));
        bool is_mirrored = found->spelling[0] == '>' && found->operation != OP_SHIFT_RIGHT;
        struct expression node = {.operation = found->operation,
                                  .name = found->spelling,
                                  .left = is_mirrored ? right : *result,
                                  .right = is_mirrored ? *result : right};
        TRY(keep(parser, node, result));
    }
    return NULL;
}

static struct error *parse_whole(struct parser *parser, const struct expression **result) {
    TRY(tokens_next(&parser->tokens));
    TRY(parse_above(parser, 0, result));
    if (parser->tokens.type != TOKEN_END)
        return unexpected(parser, "an operator");
    return profile_check(parser->view->profile);
}

struct error *expression_parse(struct view *view, struct arena *arena, struct text text,
                               struct buffer *unmatched, const struct expression **expression) {
    struct parser parser = {{.rest = text}, view, arena, unmatched, 0};
    struct error *error = parse_whole(&parser, expression);
    buffer_free(&parser.tokens.string);
    error = error_as_syntax(error, text.data, text.size);
    return error_wrap(error, "in the expression '%.*s'", (int)MIN(text.size, QUOTED_LIMIT),
                      text.data);
}
