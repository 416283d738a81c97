/* V8's .cpuprofile, from `node --cpu-prof` or Chrome's developer tools. */
#include "profsh/finishing.h"
#include "profsh/readers.h"
#include "profsh/v8.h"

static struct error *read_cpuprofile(struct reading *reading) {
    AUTO(json_free) struct json json = json_over_all(reading->input);
    AUTO(v8_samples_free) struct v8_samples samples = v8_samples_begin(reading->profile);
    v8_samples_read(&samples, &json);
    TRY(json_finish(&json));
    if (!samples.nodes.count || samples.start == VALUE_NIL || samples.end == VALUE_NIL ||
        (!samples.sampled_nodes.count && samples.nodes.count > 1))
        return error_new("this is no whole .cpuprofile, which has a tree of nodes, samples of "
                         "them, timeDeltas, startTime and endTime");
    TRY(v8_samples_write(&samples, (struct span_owner){.tid = VALUE_NIL, .pid = VALUE_NIL}));
    profile_drop_unused_fields(reading->profile);
    return profile_count_time_from(reading->profile, samples.start);
}

const struct reader cpuprofile_reader = {
    .name = "cpuprofile", .passes = PASSES_ONE, .read = read_cpuprofile};
