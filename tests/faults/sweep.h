/* Runs a scenario again and again, with a fault at another of its chances each time. */
#ifndef TANDEM_TESTS_FAULTS_SWEEP_H
#define TANDEM_TESTS_FAULTS_SWEEP_H

#include "inject.h"

/* A short program that checks its own results. It makes each call through STEP(), and gives what it
 * has made to the harness. */
typedef struct scenario {
    const char *name;
    gpu_status (*run)(void);
    void (*prepare)(void); /* Optional, and run once. It may skip the test. */
    bool spares_device;    /* It works on devices of its own. */
    bool is_costly;        /* A software device leaves it to the long sweeps. */
} scenario;

#define SCENARIO_COUNT 21
extern const scenario scenarios[SCENARIO_COUNT];

/* Makes a call under the planned fault. If memory runs out it must say so, and then succeed when it
 * is made again. If the device is lost it must say so, and the scenario ends. */
#define STEP(call)                                                                                 \
    do {                                                                                           \
        gpu_status step_status;                                                                    \
        do {                                                                                       \
            begin_step();                                                                          \
            step_status = (call);                                                                  \
        } while (must_repeat(step_status, #call));                                                 \
        if (step_status != GPU_OK)                                                                 \
            return step_status;                                                                    \
    } while (0)

void begin_step(void);
bool must_repeat(gpu_status status, const char *call);

/* Tries the chances in a scattered order, until all are tried or its time is up. That is a moment,
 * or with `is_long` minutes. */
void sweep(const scenario *tried, fault_kind kind, bool is_long);

/* Fails unless the call reported the lost device. */
#define REPORTS_LOSS(call) REFUSED(call, GPU_ERR_DEVICE, "open a new one")

#endif
