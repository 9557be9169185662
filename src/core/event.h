/* An event. */
#ifndef TANDEM_CORE_EVENT_H
#define TANDEM_CORE_EVENT_H

#include "core/stream.h"

#include <tandem/event.h>

struct gpu_event {
    gpu_object object;
    void *impl;
    bool timing;
    /* Taken after a stream's lock. It is held from a recording to its submission, so that no wait
     * can be submitted before its signal. */
    os_mutex lock;
    atomic_bool recorded;
};

/* GPU_ERR_STATE if it was never recorded. */
gpu_status event_check_recorded(gpu_event *event);

#endif
