/* The `tandem` command. */
#include "cli.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"devices", run_devices, "list the devices, and why a backend has none"},
    {"fft", run_fft, "transform a .npy file"},
    {"demo", run_demo, "run one checked FFT on the best device (the default)"},
    {"selftest", run_selftest, "check that each GPU computes correctly"},
#ifndef _WIN32
    {"bench", run_bench, "time FFTs against cuFFT and VkFFT called directly"},
#endif
    {"cache", run_cache, "show or clear the cache of compiled kernels"},
    {"replay", run_replay, "run a case of the evidence pipeline again, and compare"},
};

static void print_help(void)
{
    printf("Usage: tandem COMMAND [OPTIONS]\n\nOne GPU program on Vulkan or CUDA.\n\nCommands:\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        printf("  %-10s%s\n", commands[i].name, commands[i].summary);
    printf(
        "\n`tandem COMMAND --help` describes a command; `tandem --version` names the release.\n");
}

static int run(int argc, char **argv)
{
    if (argc < 2)
        return run_demo(argc, argv);
    const char *name = argv[1];
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(name, commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    if (strcmp(name, "--version") == 0)
        printf("tandem %s\n", gpu_version());
    else if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0)
        print_help();
    else
        fail_usage("\"%s\" is not a command", name);
    return 0;
}

int main(int argc, char **argv)
{
#ifdef SIGXFSZ
    /* A write past the file size limit then fails, and is cleaned up after like any other. */
    signal(SIGXFSZ, SIG_IGN);
#endif
    print_warnings();
    int status = run(argc, argv);
    if (fflush(stdout) != 0)
        fail("cannot write the output: %s", strerror(errno));
    return status;
}
