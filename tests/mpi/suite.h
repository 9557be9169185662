/* What the tests of libtandem_mpi share. A failed check ends its process, and mpirun the others:
 * going on to the next test, as cmocka would, leaves them waiting. */
#ifndef TANDEM_TESTS_MPI_SUITE_H
#define TANDEM_TESTS_MPI_SUITE_H

#include "../random.h"
#include "cli.h"

#include <tandem/mpi.h>

#include <stdlib.h>
#include <string.h>

typedef enum test_flags {
    SLOW = 1,      /* Runs only with --slow. */
    NO_DEVICE = 2, /* Runs only with --devices none. */
} test_flags;

typedef struct test_case {
    const char *name; /* NULL after the last. */
    /* False for a skip, on every process alike. */
    bool (*run)(size_t row);
    size_t rows; /* 0 means one. */
    unsigned flags;
} test_case;

#define TEST(function, ...)                                                                        \
    {                                                                                              \
#function, function, __VA_ARGS__                                                           \
    }

extern int me, processes;
extern gpu_device *device;
extern gpu_stream *stream;
/* Whether any process has a software device, which takes long to compile each plan. */
extern bool on_software;

_Noreturn void fail_at(const char *file, int line, const char *format, ...) PRINTF_LIKE(3, 4);
#define CHECK(condition, ...) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, __VA_ARGS__))

void check_status(gpu_status got, gpu_status wanted, const char *words, const char *file, int line);
#define OK(call) check_status(call, GPU_OK, "", __FILE__, __LINE__)
#define REFUSED(call, status, words) check_status(call, status, words, __FILE__, __LINE__)

/* Collective: every process must get that status, and the very same message. */
void check_shared(gpu_status got, gpu_status wanted, const char *words, const char *file, int line);
#define ALL_REFUSED(call, status, words) check_shared(call, status, words, __FILE__, __LINE__)

bool true_of_all(bool mine);

#endif
