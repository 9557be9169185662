/* How the examples handle a failure. */
#ifndef TANDEM_EXAMPLES_CHECK_H
#define TANDEM_EXAMPLES_CHECK_H

#include <tandem/tandem.h>

#include <stdio.h>
#include <stdlib.h>

static inline void check(gpu_status status)
{
    if (status != GPU_OK) {
        fprintf(stderr, "%s: %s\n", gpu_status_name(status), gpu_last_error());
        /* Work may still be queued, which the drivers' exit handlers do not expect. */
        fflush(stdout);
        _Exit(1);
    }
}

#endif
