/* Sleeps ten times, and fails to open a file after each sleep. */
#include <fcntl.h>
#include <time.h>

int main(void) {
    for (long i = 1; i <= 10; i++) {
        nanosleep(&(struct timespec){0, i * 1000000}, NULL);
        open("/nonexistent/naps", O_RDONLY);
    }
    return 0;
}
