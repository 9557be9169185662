/* What the command-line programs share: options, failures and opening devices. */
#ifndef TANDEM_TOOLS_CLI_H
#define TANDEM_TOOLS_CLI_H

#include <tandem/tandem.h>

#include "../src/core/util.h"

/* Print a message and exit: with 1, and with 2 for a mistake in the command line. */
_Noreturn void fail(const char *format, ...) PRINTF_LIKE(1, 2);
_Noreturn void fail_usage(const char *format, ...) PRINTF_LIKE(1, 2);

/* Fails with the library's message unless the status is GPU_OK. */
void must(gpu_status status);
/* Zeroed memory, or a failure. */
void *must_allocate(size_t size);

typedef struct cli_option {
    const char *name;        /* Without its dashes. */
    const char *placeholder; /* Of its argument; NULL if it takes none. */
    const char *help;
    const char **value; /* Set if the option is given; to "" if it takes no argument. */
} cli_option;

typedef struct cli_syntax {
    const char *usage;
    const char *description;
    const cli_option *options; /* Ends with one that has no name. */
    int least_operands, most_operands;
} cli_syntax;

/* Handles --help and mistakes by exiting. Returns the operands, which end in NULL. */
char **parse_arguments(int argc, char **argv, const cli_syntax *syntax);

int64_t parse_integer(const char *text, const char *what, int64_t least, int64_t most);

/* Sends the library's warnings to stderr. */
void print_warnings(void);

#define MAX_DEVICES 64

/* The one device that `selector` or $TANDEM_DEVICE names; else every GPU; else the best device. */
size_t open_devices(const char *selector, gpu_device *devices[MAX_DEVICES]);

gpu_device_info info_of(const gpu_device *device);
double seconds_now(void);

int run_bench(int argc, char **argv);
int run_cache(int argc, char **argv);
int run_demo(int argc, char **argv);
int run_devices(int argc, char **argv);
int run_fft(int argc, char **argv);
int run_replay(int argc, char **argv);
int run_selftest(int argc, char **argv);

#endif
