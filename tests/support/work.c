/* The guarded work of the tests. It appends "TOKEN NANOSECONDS PID EVENT ID" to a journal, on CLOCK_BOOTTIME, for as
 * long as it lives. work.rs builds it and reads the journal.
 *
 * usage: work JOURNAL [OPTION...]
 *   stubborn    ignore the stop signals (they are still recorded)
 *   drain=MS    after a stop signal, go on for this long
 *   for=MS      exit by itself after this long
 *   status=N    the status to exit with
 *   child       start a stubborn grandchild in the same process group
 *   escape      start a stubborn grandchild in a session of its own
 *   spin=N      keep N threads busy, which record too
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const long long MS = 1000000;
static const long long FOREVER_MS = 1000000000;

static int journal;
static const char *token, *id;

/* The system call is made directly, so that libfaketime cannot change it. */
static long long now(void) {
    struct timespec time;
    syscall(SYS_clock_gettime, CLOCK_BOOTTIME, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static void record_at(long long time, const char *event) {
    char line[512];
    int length = snprintf(line, sizeof line, "%s %lld %d %s %s\n", token, time, getpid(), event, id);
    if (write(journal, line, length) != length) _exit(99);
}

static void record(const char *event) { record_at(now(), event); }

static void *spin(void *unused) {
    for (;;) {
        long long until = now() + 2 * MS;
        while (now() < until) {}
        record("tick");
    }
    return unused;
}

/* The value of the option `name=N`, 1 for a bare `name`, or `otherwise`. */
static long long option(char **options, const char *name, long long otherwise) {
    size_t length = strlen(name);
    for (; *options; options++) {
        if (strncmp(*options, name, length) != 0) continue;
        if ((*options)[length] == '=') return atoll(*options + length + 1);
        if ((*options)[length] == '\0') return 1;
    }
    return otherwise;
}

/* Records until `end`, or until `drain` after a stop signal; a negative `drain` ignores those.
 * The journal is deleted when its test is over, which also ends work that the test has leaked. */
static void live(const char *path, const sigset_t *signals, long long end, long long drain) {
    while (now() < end && access(path, F_OK) == 0) {
        int signal = sigtimedwait(signals, NULL, &(struct timespec){.tv_nsec = 4 * MS});
        char event[24] = "tick";
        if (signal > 0) snprintf(event, sizeof event, "signal-%d", signal);
        record(event);
        int stops = signal == SIGTERM || signal == SIGINT || signal == SIGQUIT;
        if (stops && drain >= 0 && now() + drain < end) end = now() + drain;
    }
}

static void start_grandchild(const char *path, const sigset_t *signals, int escape) {
    if (fork() != 0) return;
    if (escape) setsid();
    if (fork() == 0) record(escape ? "escaped" : "child");
    live(path, signals, now() + FOREVER_MS * MS, -1);
    _exit(0);
}

int main(int count, char **arguments) {
    long long start = now();
    if (count < 2) return 98;
    const char *path = arguments[1];
    char **options = arguments + 2;
    token = getenv("TENURE_TOKEN") ? getenv("TENURE_TOKEN") : "0";
    id = getenv("TENURE_ID") ? getenv("TENURE_ID") : "-";
    journal = open(path, O_WRONLY | O_APPEND);

    sigset_t signals;
    sigemptyset(&signals);
    const int recorded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH};
    for (size_t i = 0; i < sizeof recorded / sizeof *recorded; i++) sigaddset(&signals, recorded[i]);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    record_at(start, "start");

    if (option(options, "child", 0)) start_grandchild(path, &signals, 0);
    if (option(options, "escape", 0)) start_grandchild(path, &signals, 1);
    pthread_t thread;
    for (long long i = option(options, "spin", 0); i > 0; i--) pthread_create(&thread, NULL, spin, NULL);

    long long drain = option(options, "stubborn", 0) ? -1 : option(options, "drain", 0) * MS;
    live(path, &signals, start + option(options, "for", FOREVER_MS) * MS, drain);
    record("exit");
    _exit(option(options, "status", 0));
}
