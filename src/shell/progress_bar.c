/* A thread that draws the core's progress once an activity has lasted half a second. The bar is
 * erased by the thread that ends the activity, so it is gone before any result is printed. */
#include "profsh/shell.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { TICK_NS = 100000000, QUIET_TICKS = 5, BAR_WIDTH = 24, LINE_LIMIT = 80 };

static struct {
    pthread_mutex_t lock;
    pthread_cond_t stop;
    pthread_t thread;
    struct context *context; /* NULL unless the thread is to run */
    unsigned busy_ticks;
    bool visible;
} bar = {.lock = PTHREAD_MUTEX_INITIALIZER, .stop = PTHREAD_COND_INITIALIZER};

static void draw(const char *activity, uint64_t done, uint64_t expected) {
    char line[LINE_LIMIT];
    if (expected) {
        double share = (double)MIN(done, expected) / (double)expected;
        char cells[BAR_WIDTH + 1] = "";
        memset(cells, '#', (size_t)(share * BAR_WIDTH));
        snprintf(line, sizeof line, "%s [%-*s] %3d%%", activity, BAR_WIDTH, cells,
                 (int)(share * 100));
    } else {
        snprintf(line, sizeof line, "%s %c", activity, "|/-\\"[bar.busy_ticks % 4]);
    }
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    dprintf(STDERR_FILENO, "\r%.*s\033[K", size.ws_col ? size.ws_col - 1 : LINE_LIMIT, line);
    bar.visible = true;
}

static void erase(void) {
    pthread_mutex_lock(&bar.lock);
    if (bar.visible)
        dprintf(STDERR_FILENO, "\r\033[K");
    bar.visible = false;
    bar.busy_ticks = 0;
    pthread_mutex_unlock(&bar.lock);
}

static void *keep_drawing(void *unused) {
    pthread_mutex_lock(&bar.lock);
    while (bar.context) {
        const char *activity = bar.context->activity;
        if (activity && ++bar.busy_ticks > QUIET_TICKS && tcgetpgrp(STDERR_FILENO) == getpgrp())
            draw(activity, bar.context->work_done, bar.context->work_expected);
        struct timespec wake;
        clock_gettime(CLOCK_REALTIME, &wake);
        wake.tv_sec += (wake.tv_nsec + TICK_NS) / 1000000000;
        wake.tv_nsec = (wake.tv_nsec + TICK_NS) % 1000000000;
        pthread_cond_timedwait(&bar.stop, &bar.lock, &wake);
    }
    pthread_mutex_unlock(&bar.lock);
    return unused;
}

void progress_bar_start(struct context *context) {
    if (!isatty(STDERR_FILENO) || text_equal(text_of(getenv("TERM")), TEXT("dumb")))
        return;
    bar.context = context;
    context->on_idle = erase;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before); /* signals belong to the main thread */
    if (pthread_create(&bar.thread, NULL, keep_drawing, NULL))
        bar.context = NULL;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void progress_bar_stop(void) {
    if (!bar.context)
        return;
    pthread_mutex_lock(&bar.lock);
    bar.context = NULL;
    pthread_cond_signal(&bar.stop);
    pthread_mutex_unlock(&bar.lock);
    pthread_join(bar.thread, NULL);
    erase();
}
