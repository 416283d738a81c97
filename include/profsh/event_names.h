/* Takes the name of a kind of event apart. perf spells one event in many ways, such as `cycles`,
 * `cycles:ppu` and `cpu_atom/cycles,period=9/u`. Any other name is its own event. */
#ifndef PROFSH_EVENT_NAMES_H
#define PROFSH_EVENT_NAMES_H

#include "profsh/text.h"

struct event_name {
    struct text event;     /* what is counted: "cycles" */
    struct text core_type; /* of a hybrid processor: "cpu_atom". Empty if all cores count */
    char scope[8];         /* the modifiers that limit where it counts, in a fixed order: "u" */
};

struct event_name event_name_parse(const char *text);
bool is_same_event(const char *name, const char *other);

#endif
