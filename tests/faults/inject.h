/* Faults on request, and books of what is held. The linker sends the library's allocations here,
 * and hooks in its tables of functions send its calls to the drivers, real or fake. */
#ifndef TANDEM_TESTS_FAULTS_INJECT_H
#define TANDEM_TESTS_FAULTS_INJECT_H

#include "../harness.h"

typedef enum fault_kind {
    NO_FAULT,
    ONE_FAILS,      /* One allocation, of the host or of a driver. */
    ALL_FAIL,       /* Every allocation from that one on, which defeats a second try. */
    DEVICE_IS_LOST, /* At one call to the driver, and for good. */
} fault_kind;

/* Hooks the drivers, for devices that are opened from now on. No fault outlasts the test. */
void begin_injecting(void);

/* The fault strikes at this one of its chances, counted from 0. */
void plan_fault(fault_kind kind, size_t chance);
/* Only what happens while this is set is a chance, or enters the host's books. */
void watch_library(bool watching);
size_t chances_so_far(void);
/* The function that the fault struck first, or NULL. */
const char *fault_place(void);

typedef struct holdings {
    long host_blocks, driver_objects;
} holdings;

holdings holdings_now(void);
void check_nothing_leaked(holdings before);

/* Has C++'s `new` throw, after it has served so many more. */
void fail_new_after(long count);

/* The rest is for the hooks. A call's role is any of these. */
enum {
    MAY_RUN_OUT = 1,
    MAY_LOSE = 2,
    MAKES = 4,
    DESTROYS = 8,
};

/* What becomes of a call. */
fault_kind fault_at(const char *function, unsigned role);
/* After one that was carried out. */
void enter_in_books(unsigned role);

void hook_vulkan(void);
void hook_cuda(void);

/* Named parameters from a list of types, and the arguments that pass them on. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define PARAMETERS_1(type) type a
#define PARAMETERS_2(type, ...) type b, PARAMETERS_1(__VA_ARGS__)
#define PARAMETERS_3(type, ...) type c, PARAMETERS_2(__VA_ARGS__)
#define PARAMETERS_4(type, ...) type d, PARAMETERS_3(__VA_ARGS__)
#define PARAMETERS_5(type, ...) type e, PARAMETERS_4(__VA_ARGS__)
#define PARAMETERS_6(type, ...) type f, PARAMETERS_5(__VA_ARGS__)
#define PARAMETERS_8(first, second, ...) first h, second g, PARAMETERS_6(__VA_ARGS__)
#define PARAMETERS_11(first, second, third, ...)                                                   \
    first k, second j, third i, PARAMETERS_8(__VA_ARGS__)
#define PARAMETERS_12(type, ...) type l, PARAMETERS_11(__VA_ARGS__)
/* NOLINTEND(bugprone-macro-parentheses) */
#define ARGUMENTS_1 a
#define ARGUMENTS_2 b, a
#define ARGUMENTS_3 c, b, a
#define ARGUMENTS_4 d, c, b, a
#define ARGUMENTS_5 e, d, c, b, a
#define ARGUMENTS_6 f, e, d, c, b, a
#define ARGUMENTS_8 h, g, f, e, d, c, b, a
#define ARGUMENTS_11 k, j, i, h, g, f, e, d, c, b, a
#define ARGUMENTS_12 l, k, j, i, h, g, f, e, d, c, b, a

#endif
