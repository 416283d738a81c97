/* Takes the names of functions and classes apart. */
#ifndef PROFSH_NAMES_H
#define PROFSH_NAMES_H

#include "profsh/profile.h"

/* The name without a C++ parameter list and what follows it. */
struct text name_without_parameters(struct text name);
/* The class or namespace that a name spells out, or nothing. */
struct text name_scope(struct text name);
/* The name without its scope and parameters. */
struct text name_method(struct text name, struct text scope);
/* "a.B[]" for a/B[], [La/B; and the like. */
string_id profile_java_class(struct profile *profile, struct text name);

#endif
