#include "cli.h"

#include "fft/tuning.h"
#include "kernel/builtin.h"
#include "sweep.h"
#include "transform.h"

#include <time.h>

#define SOFTWARE_SECONDS 0.1
#define GPU_SECONDS 0.2
#define LONG_SECONDS 120
#define GOLDEN_SECTION 0.618

static struct {
    fault_kind kind;
    size_t chance;
    size_t errors;     /* Of the sweep so far. A second try or a cache miss absorbs the others. */
    bool has_compiled; /* In the latest attempt. */
} now;

void begin_step(void)
{
    gpu_set_last_error("");
    watch_library(true);
}

bool must_repeat(gpu_status status, const char *call)
{
    watch_library(false);
    const char *place = fault_place();
    bool is_lost = place && now.kind == DEVICE_IS_LOST;
    if (status == GPU_OK && !is_lost)
        return false;
    /* NVIDIA's driver reports a wrong descriptor in the same way, so the message has both. */
    if (status == GPU_ERR_UNSUPPORTED && strstr(gpu_last_error(), "memory_fd"))
        status = GPU_ERR_NO_MEMORY;
    CHECK(place && status == (is_lost ? GPU_ERR_DEVICE : GPU_ERR_NO_MEMORY) &&
              strstr(gpu_last_error(), is_lost ? "open a new one" : "memory"),
          "with chance %zu (%s), %s gave \"%s\": %s", now.chance, place ? place : "now past", call,
          gpu_status_name(status), gpu_last_error());
    now.errors++;
    if (!is_lost)
        plan_fault(NO_FAULT, 0);
    return !is_lost;
}

/* As good as a new handle, which takes some drivers a third of a second. */
static void refresh_device(void)
{
    builtin_release_variants(device);
    tuning_release(device);
    device->tuning = NULL;
    stream_close(device->setup_stream);
    OK(gpu_stream_create(device, NULL, &device->setup_stream));
}

static void check_loss_is_reported(void)
{
    gpu_buffer *buffer;
    gpu_event *event;
    REPORTS_LOSS(gpu_stream_flush(gpu_device_stream(device)));
    REPORTS_LOSS(gpu_stream_wait(stream));
    REPORTS_LOSS(gpu_device_wait(device));
    REPORTS_LOSS(gpu_buffer_alloc(device, 16, &buffer));
    REPORTS_LOSS(gpu_event_create(device, NULL, &event));
}

/* CUDA's handles are quick to open, and each starts cuBLAS anew. */
static bool opens_a_device_each_time(void)
{
    return now.kind == DEVICE_IS_LOST || backend_is("cuda");
}

/* Gives the number of chances that it met. */
static size_t attempt(const scenario *tried, size_t chance)
{
    gpu_device *kept = device;
    uint64_t held = kept->device_bytes + kept->pinned_bytes;
    size_t mark = owned_mark();
    if (opens_a_device_each_time())
        reopen_device();
    gpu_device *used = device;
    uint64_t compiles = used->compiles;
    stream = new_stream(NULL);
    now.chance = chance;
    plan_fault(now.kind, chance);
    if (tried->run() != GPU_OK)
        check_loss_is_reported();
    size_t chances = chances_so_far();
    now.has_compiled = used->compiles != compiles;
    drop_since(mark);
    plan_fault(NO_FAULT, 0);

    work_on(kept);
    if (!opens_a_device_each_time())
        refresh_device();
    CHECK(kept->device_bytes + kept->pinned_bytes == held, "chance %zu leaked buffers", chance);
    return chances;
}

/* A software device's time is the processor's, which does not depend on what else runs. */
static double seconds_spent(void)
{
    return device_info.kind == GPU_DEVICE_SOFTWARE || !device_computes(device)
               ? (double)clock() / CLOCKS_PER_SEC
               : seconds_now();
}

/* Its multiples reach every number below `count`, and any first few of them are spread evenly. */
static size_t scattering_stride(size_t count)
{
    for (size_t stride = (size_t)((double)count * GOLDEN_SECTION) + 1;; stride++) {
        size_t divisor = stride;
        for (size_t rest = count, next; rest; divisor = rest, rest = next)
            next = divisor % rest;
        if (divisor == 1)
            return stride;
    }
}

void sweep(const scenario *tried, fault_kind kind, bool is_long)
{
    bool is_gpu = device_computes(device) && device_info.kind != GPU_DEVICE_SOFTWARE;
    skip_unless(is_gpu || is_long || !tried->is_costly, "a GPU, or --slow");
    skip_unless(kind != DEVICE_IS_LOST || !tried->spares_device, "a scenario on one device");
    begin_injecting();
    holdings before = holdings_now();
    size_t mark = owned_mark();
    now.kind = kind;
    now.errors = 0;
    if (!opens_a_device_each_time())
        reopen_device();
    if (tried->prepare)
        tried->prepare();

    /* A run that had to compile has filled the cache, and the next takes another way. */
    size_t chances = attempt(tried, SIZE_MAX), done = 0;
    if (now.has_compiled && kind != DEVICE_IS_LOST)
        chances = attempt(tried, SIZE_MAX);
    skip_unless(chances || kind != DEVICE_IS_LOST, "a scenario that awaits the device");
    CHECK(chances, "the scenario allocates nothing");
    size_t stride = scattering_stride(chances);
    double end = seconds_spent() + (is_long  ? LONG_SECONDS
                                    : is_gpu ? GPU_SECONDS
                                             : SOFTWARE_SECONDS);
    do {
        attempt(tried, ++done * stride % chances);
    } while (done < chances && seconds_spent() < end);
    print_message("%s: %zu of %zu chances tried, %zu errors\n", tried->name, done, chances,
                  now.errors);
    drop_since(mark);
    work_on(NULL);
    check_nothing_leaked(before);
}
