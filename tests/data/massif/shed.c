#include <stdlib.h>

static void *plank(size_t size) { return malloc(size); }
static void *wall(void) { return plank(80000); }
static void *roof(void) { return plank(30000); }
static void *nails(void) { return malloc(5000); }

int main(void) {
    void *parts[] = {wall(), wall(), roof(), nails()};
    for (int i = 0; i < 4; i++)
        free(parts[i]);
    return 0;
}
