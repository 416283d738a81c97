/* What becomes of libdw's running out of memory. */
#include "check.h"

#include "../../src/symbols/dwarf_file.h"

static struct error *run_out_of_memory(void *dwarf) {
    Dwarf_OOM handler = dwarf_new_oom_handler(dwarf, NULL);
    handler();
    return NULL;
}

TEST(it_is_an_error_and_not_the_end_of_the_process) {
    elf_version(EV_CURRENT);
    AUTO(dwarf_file_close) struct dwarf_file file = {0};
    CHECK(elf_file_open(&file.elf, "tests/data/perf/bin/mill"));
    CHECK_OK(dwarf_file_begin(&file));
    struct error *error = with_libdw(run_out_of_memory, file.dwarf);
    CHECK(error && error->kind == ERROR_NO_MEMORY);
    error_free(error);
}
