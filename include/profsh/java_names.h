/* Java classes and methods, named as source code spells them, so that they match across formats. */
#ifndef PROFSH_JAVA_NAMES_H
#define PROFSH_JAVA_NAMES_H

#include "profsh/profile.h"

/* Drops what differs between runs from the name of a class that the JVM has generated. */
struct text java_without_hidden_id(struct text name);
/* Returns "a.B[]" for any of the JVM's spellings of it, such as a/B[] and [La/B;. */
string_id profile_java_class(struct profile *profile, struct text name);
/* Describes a method, named "a.B.method", for profile_function. `class_name` may have any of the
 * JVM's spellings. If the class or the method is empty, the name is the other alone. A `file`
 * that is a placeholder, such as "<Unknown>" or "Unknown Source", is left out. */
struct function profile_java_method(struct profile *profile, struct text class_name,
                                    struct text method, struct text signature, struct text file);

#endif
