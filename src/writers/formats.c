/* The one table of export formats. A file's name chooses the first row that it matches. */
#include "profsh/writers.h"

const struct export_format export_formats[] = {
    {"pprof", write_pprof, {"*.pb.gz", "*.pprof"}, .has_one_metric = false},
    {"folded", write_folded, {"*.folded", "*.collapsed"}, .has_one_metric = true},
    {"speedscope", write_speedscope, {"*.speedscope.json", "*.speedscope"}, .has_one_metric = true},
    {"callgrind", write_callgrind, {"*.callgrind", "callgrind.out*"}, .has_one_metric = false},
    {"chrome", write_chrome, {"*.json"}, .has_one_metric = false},
    {0},
};
