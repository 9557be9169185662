#include "cli.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define MAX_OPTIONS 16

static void print_failure(const char *format, va_list arguments, const char *end)
{
    fflush(stdout);
    fputs("tandem: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs(end, stderr);
}

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_failure(format, arguments, "\n");
    va_end(arguments);
    /* Work may still be queued, which the drivers' exit handlers do not expect. */
    _Exit(1);
}

void fail_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_failure(format, arguments, "; see --help\n");
    va_end(arguments);
    _Exit(2);
}

void must(gpu_status status)
{
    if (status != GPU_OK)
        fail("%s: %s", gpu_status_name(status), gpu_last_error());
}

void *must_allocate(size_t size)
{
    void *memory = calloc(MAX(size, 1), 1);
    if (!memory)
        fail("the host has no room for %zu bytes", size);
    return memory;
}

static void print_help(const cli_syntax *syntax)
{
    printf("Usage: %s\n\n%s\n\nOptions:\n", syntax->usage, syntax->description);
    for (const cli_option *option = syntax->options; option && option->name; option++) {
        int width =
            printf("  --%s %s", option->name, option->placeholder ? option->placeholder : "");
        printf("%*s%s\n", MAX(22 - width, 1), "", option->help);
    }
    printf("  --help              print this text\n");
}

char **parse_arguments(int argc, char **argv, const cli_syntax *syntax)
{
    struct option known[MAX_OPTIONS + 2] = {{"help", no_argument, NULL, 'h'}};
    for (int i = 0; syntax->options && syntax->options[i].name; i++)
        known[i + 1] = (struct option){syntax->options[i].name,
                                       syntax->options[i].placeholder != NULL, NULL, 'o'};
    opterr = 0;
    for (int found, index; (found = getopt_long(argc, argv, ":h", known, &index)) != -1;) {
        if (found == 'h') {
            print_help(syntax);
            exit(0);
        }
        if (found != 'o' || !syntax->options)
            fail_usage(found == ':' ? "%s needs a value" : "%s is not an option", argv[optind - 1]);
        *syntax->options[index - 1].value = optarg ? optarg : "";
    }
    if (argc - optind > syntax->most_operands)
        fail_usage("unexpected argument \"%s\"", argv[optind + syntax->most_operands]);
    if (argc - optind < syntax->least_operands)
        fail_usage("the usage is %s", syntax->usage);
    return argv + optind;
}

int64_t parse_integer(const char *text, const char *what, int64_t least, int64_t most)
{
    char *end;
    errno = 0;
    long long value = strtoll(text, &end, 10);
    if (errno || end == text || *end || value < least || value > most)
        fail_usage("%s: \"%s\" is not a whole number from %" PRId64 " to %" PRId64, what, text,
                   least, most);
    return value;
}

static void print_message(void *user, gpu_log_level level, const char *message)
{
    (void)user;
    fprintf(stderr, "tandem: %s: %s\n", level == GPU_LOG_ERROR ? "error" : "warning", message);
}

void print_warnings(void)
{
    gpu_set_log_callback(print_message, NULL, GPU_LOG_WARNING);
}

size_t open_devices(const char *selector, gpu_device *devices[MAX_DEVICES])
{
    const char *preset = getenv("TANDEM_DEVICE");
    size_t count = 0, listed = selector || (preset && *preset) ? 0 : gpu_device_count();
    for (size_t i = 0; i < MIN(listed, MAX_DEVICES); i++) {
        gpu_device_info info = GPU_DEVICE_INFO();
        must(gpu_device_describe(i, &info));
        if (info.kind != GPU_DEVICE_SOFTWARE)
            must(gpu_device_open(info.selector, &devices[count++]));
    }
    if (count == 0)
        must(gpu_device_open(selector, &devices[count++]));
    return count;
}

gpu_device_info info_of(const gpu_device *device)
{
    gpu_device_info info = GPU_DEVICE_INFO();
    must(gpu_device_get_info(device, &info));
    return info;
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
