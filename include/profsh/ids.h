/* The ids of everything that a profile stores; profile.h has the rules for them. */
#ifndef PROFSH_IDS_H
#define PROFSH_IDS_H

#include <stdint.h>

typedef uint32_t string_id, function_id, frame_id, module_id, stack_id;

#define ID_LIMIT 0x7fffffffU

#endif
