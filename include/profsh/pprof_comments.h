/* The comments in which a pprof export keeps what the format has no field for. */
#ifndef PROFSH_PPROF_COMMENTS_H
#define PROFSH_PPROF_COMMENTS_H

#define PPROF_KIND_PREFIX "profsh kind: "
#define PPROF_ALIAS_PREFIX "profsh alias: "     /* then ALIAS=METRIC */
#define PPROF_UNKNOWN_PREFIX "profsh unknown: " /* then a name that stands for unnamed code */
#define PPROF_WARNING_PREFIX "profsh warning: "
#define PPROF_NOTE_PREFIX "profsh note: "
#define PPROF_CUT_STACKS "profsh stacks: cut"
#define PPROF_COUNTED_CALLS "profsh calls: counted"

#endif
