/* The files of the phone that a recording describes, with the symbols that its samples hit. */
#include "profsh/protobuf.h"
#include "simpleperf.h"

enum file_field {
    FIELD_PATH = 1,
    FIELD_TYPE,
    FIELD_FIRST_ADDRESS,
    FIELD_SYMBOL,
    FIELD_ELF = 6,
    FIELD_KERNEL_MODULE,
};
enum symbol_field { FIELD_ADDRESS = 1, FIELD_SIZE, FIELD_NAME };

struct phone_file *simpleperf_find_file(const struct phone_files *files, struct text path) {
    struct probe probe = id_index_probe(&files->by_path, hash_bytes(path.data, path.size));
    for (uint32_t number; (number = probe_next(&probe));)
        if (text_equal(files->list.items[number - 1].path, path))
            return &files->list.items[number - 1];
    return NULL;
}

static void file_free(struct phone_file *file) {
    vec_free(&file->symbols);
}

static int compare_symbols(const void *left, const void *right) {
    const struct phone_symbol *a = left, *b = right;
    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    return COMPARE(a->name.data, b->name.data); /* keeps the order of the file */
}

static void sort_symbols(struct phone_file *file) {
    if (file->symbols.count)
        qsort(file->symbols.items, file->symbols.count, sizeof *file->symbols.items,
              compare_symbols);
}

/* Takes over the file's symbols, unless its path is known already. */
static struct error *add_file(struct phone_files *files, struct phone_file *file) {
    if (text_starts(file->path, TEXT(KERNEL_IMAGE)))
        file->path = TEXT(KERNEL_IMAGE);
    if (simpleperf_find_file(files, file->path))
        return NULL;
    uint64_t hash = hash_bytes(file->path.data, file->path.size);
    TRY_ALLOC(vec_push(&files->list, *file));
    *file = (struct phone_file){0};
    TRY_ALLOC(id_index_add(&files->by_path, hash, (uint32_t)files->list.count));
    return NULL;
}

/* The layout before Android 12. */
static struct error *parse_plain_file(struct cursor *entry, struct phone_file *file) {
    file->path = cursor_string(entry);
    file->type = cursor_u32(entry);
    file->first_address = cursor_u64(entry);
    for (uint32_t left = cursor_u32(entry); left && !entry->overrun; left--) {
        struct phone_symbol symbol = {.address = cursor_u64(entry)};
        symbol.size = cursor_u32(entry);
        symbol.name = cursor_string(entry);
        TRY_ALLOC(vec_push(&file->symbols, symbol));
    }
    if (cursor_left(entry) && (file->type == FILE_ELF || file->type == FILE_KERNEL_MODULE))
        file->first_offset = cursor_u64(entry);
    return NULL;
}

static struct phone_symbol parse_symbol(struct cursor *message) {
    struct phone_symbol symbol = {.name = TEXT("")};
    for (struct proto_field field; proto_next(message, &field);)
        if (field.number == FIELD_ADDRESS)
            symbol.address = field.value;
        else if (field.number == FIELD_SIZE)
            symbol.size = field.value;
        else if (field.number == FIELD_NAME)
            symbol.name = proto_text(field);
    return symbol;
}

static struct error *parse_protobuf_file(struct cursor *entry, struct phone_file *file) {
    for (struct proto_field field; proto_next(entry, &field);) {
        uint64_t details[2];
        switch (field.number) {
        case FIELD_PATH:
            file->path = proto_text(field);
            break;
        case FIELD_TYPE:
            file->type = field.value;
            break;
        case FIELD_FIRST_ADDRESS:
            file->first_address = field.value;
            break;
        case FIELD_SYMBOL:
            TRY_ALLOC(vec_push(&file->symbols, parse_symbol(&field.bytes)));
            entry->overrun |= field.bytes.overrun;
            break;
        case FIELD_ELF:
        case FIELD_KERNEL_MODULE:
            entry->overrun |= !proto_integers(field.bytes, details, COUNT_OF(details));
            file->first_offset = details[1];
            break;
        default:
            break;
        }
    }
    return NULL;
}

struct error *simpleperf_read_files(struct phone_files *files, struct cursor bytes,
                                    bool is_protobuf, bool *is_damaged) {
    while (cursor_left(&bytes) && !bytes.overrun) {
        struct text body = cursor_text(&bytes, cursor_u32(&bytes));
        struct cursor entry = cursor_over(body.data, body.size, false);
        AUTO(file_free) struct phone_file file = {.path = TEXT(""), .first_offset = NO_OFFSET};
        TRY(is_protobuf ? parse_protobuf_file(&entry, &file) : parse_plain_file(&entry, &file));
        if (bytes.overrun || entry.overrun) {
            *is_damaged = true;
            continue;
        }
        sort_symbols(&file);
        TRY(add_file(files, &file));
    }
    return NULL;
}

struct error *simpleperf_read_kallsyms(struct phone_files *files, struct text text) {
    AUTO(file_free) struct phone_file file = {.path = TEXT(KERNEL_IMAGE), .type = FILE_KERNEL};
    while (text.size) {
        struct text line = text_split(&text, '\n');
        struct text address = text_word(&line), type = text_word(&line);
        struct phone_symbol symbol = {.name = text_word(&line)};
        bool is_code = type.size == 1 && text_find(TEXT("TtWw"), type);
        if (is_code && text_to_u64(address, 16, &symbol.address) && symbol.address)
            TRY_ALLOC(vec_push(&file.symbols, symbol));
    }
    sort_symbols(&file);
    VEC_EACH (symbol, &file.symbols) {
        uint64_t end = symbol == &vec_last(&file.symbols) ? UINT64_MAX : symbol[1].address;
        symbol->size = end - symbol->address;
    }
    return add_file(files, &file);
}

void simpleperf_files_free(struct phone_files *files) {
    VEC_EACH (file, &files->list)
        file_free(file);
    vec_free(&files->list);
    id_index_free(&files->by_path);
}
