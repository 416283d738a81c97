/* What the reader and the writer of pprof share: the field numbers of profile.proto, and the
 * comments in which an export keeps what the format has no field for. */
#ifndef PROFSH_PPROF_FORMAT_H
#define PROFSH_PPROF_FORMAT_H

#include "profsh/protobuf.h"

enum profile_field {
    PPROF_SAMPLE_TYPE = 1,
    PPROF_SAMPLE,
    PPROF_MAPPING,
    PPROF_LOCATION,
    PPROF_FUNCTION,
    PPROF_STRING,
    PPROF_DROP_FRAMES,
    PPROF_KEEP_FRAMES,
    PPROF_START_TIME,
    PPROF_DURATION,
    PPROF_PERIOD_TYPE,
    PPROF_PERIOD,
    PPROF_COMMENT,
    PPROF_DEFAULT_TYPE,
    PPROF_FIELDS
};
enum { PPROF_ID = 1 }; /* of a mapping, a location or a function */
enum { TYPE_NAME = 1, TYPE_UNIT, TYPE_FIELDS };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER, LABEL_UNIT, LABEL_FIELDS };
enum {
    MAPPING_START = 2,
    MAPPING_LIMIT,
    MAPPING_OFFSET,
    MAPPING_FILE,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES,
    MAPPING_HAS_INLINES
};
enum { LOCATION_MAPPING = 2, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_NAME = 2, FUNCTION_SYSTEM_NAME, FUNCTION_FILE };

#define PPROF_KIND_PREFIX "profsh kind: "
#define PPROF_ALIAS_PREFIX "profsh alias: "     /* then ALIAS=METRIC */
#define PPROF_UNKNOWN_PREFIX "profsh unknown: " /* then a name that stands for unnamed code */
#define PPROF_WARNING_PREFIX "profsh warning: "
#define PPROF_NOTE_PREFIX "profsh note: "
#define PPROF_CUT_STACKS "profsh stacks: cut"
#define PPROF_COUNTED_CALLS "profsh calls: counted"

#endif
