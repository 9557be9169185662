/* A renderer with its own Vulkan device copies each frame into a shared buffer, and CUDA counts the
 * frame's stripes with a 2-D FFT. Three frames are in flight, and the host waits only at the end.
 *
 * Usage: example-frames [SELECTOR], which names the device that transforms; by default "cuda". */
#include "renderer.h"

#include "../check.h"

#include <math.h>

#define FRAMES 24
#define BINS (SIDE / 2 + 1)

typedef float spectrum_row[BINS][2];

/* With a stream for each slot, taking one buffer back waits for no other frame. */
typedef struct slot {
    gpu_stream *stream;
    gpu_buffer *drawn, *pixels; /* The renderer's side of one buffer, and the transform's. */
    gpu_buffer *spectrum;
    gpu_vulkan_buffer native;
} slot;

static gpu_device *start_and_wrap(renderer *app)
{
    VkPhysicalDeviceVulkan12Features features12 = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    VkPhysicalDeviceVulkan11Features features11 = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &features12};
    VkPhysicalDeviceFeatures2 features = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                          &features11};
    gpu_vulkan_device handles =
        GPU_VULKAN_DEVICE(.instance = app->instance, .physical_device = app->card);
    gpu_vulkan_needs needs = GPU_VULKAN_NEEDS();
    check(gpu_vulkan_query(&handles, &features, &needs));

    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &features,
                               .enabledExtensionCount = needs.extension_count,
                               .ppEnabledExtensionNames = needs.extensions};
    renderer_start(app, info);
    /* One thread makes every call, so the queue needs no lock. */
    handles.device = app->device;
    handles.queue_family = app->family;
    handles.queue = app->queue;
    gpu_device *wrapped;
    check(gpu_vulkan_wrap_device(&handles, &info, &wrapped));
    return wrapped;
}

static slot create_slot(gpu_device *vulkan, gpu_device *compute)
{
    slot made = {.native = GPU_VULKAN_BUFFER()};
    gpu_shared_params params = GPU_SHARED_PARAMS(.size = sizeof(float[SIDE][SIDE]));
    check(gpu_shared_create(vulkan, compute, &params, &made.drawn, &made.pixels));
    check(gpu_vulkan_get_buffer(made.drawn, &made.native));
    check(gpu_buffer_alloc(compute, sizeof(spectrum_row[SIDE]), &made.spectrum));
    check(gpu_stream_create(compute, NULL, &made.stream));
    return made;
}

static void destroy_slot(const slot *used)
{
    gpu_stream_destroy(used->stream);
    gpu_buffer_destroy(used->spectrum);
    gpu_buffer_destroy(used->pixels);
    gpu_buffer_destroy(used->drawn);
}

static int strongest_bin(spectrum_row row)
{
    int peak = 1;
    for (int i = 2; i < BINS; i++)
        if (hypotf(row[i][0], row[i][1]) > hypotf(row[peak][0], row[peak][1]))
            peak = i;
    return peak;
}

int main(int argc, char **argv)
{
    gpu_device *compute;
    gpu_device_info card = GPU_DEVICE_INFO();
    check(gpu_device_open(argc > 1 ? argv[1] : "cuda", &compute));
    check(gpu_device_get_info(compute, &card));
    renderer app;
    renderer_choose_card(&app, card.uuid);
    gpu_device *vulkan = start_and_wrap(&app);

    fft_plan *plan;
    gpu_buffer *results;
    slot slots[FRAMES_IN_FLIGHT];
    fft_params transform = FFT_PARAMS(.rank = 2, .shape = {SIDE, SIDE},
                                      .signal = {.dtype = GPU_F32}, .only = FFT_FORWARD);
    check(fft_plan_create(compute, &transform, &plan));
    gpu_buffer_params pinned =
        GPU_BUFFER_PARAMS(.size = sizeof(spectrum_row[FRAMES]), .memory = GPU_MEMORY_PINNED);
    check(gpu_buffer_create(compute, &pinned, &results));
    for (int i = 0; i < FRAMES_IN_FLIGHT; i++)
        slots[i] = create_slot(vulkan, compute);

    gpu_stream *drawing = gpu_device_stream(vulkan);
    for (int frame = 0; frame < FRAMES; frame++) {
        const slot *next = &slots[frame % FRAMES_IN_FLIGHT];
        if (frame >= FRAMES_IN_FLIGHT) {
            check(gpu_hand_off(next->stream, drawing, &next->pixels, 1));
            /* That puts the wait on the queue, ahead of the renderer's submission. */
            check(gpu_stream_flush(drawing));
        }
        renderer_draw(&app, frame % FRAMES_IN_FLIGHT, frame + 1, next->native.buffer);
        check(gpu_hand_off(drawing, next->stream, &next->drawn, 1));
        fft_buffers buffers = FFT_BUFFERS(.input = next->pixels, .output = next->spectrum);
        check(fft_execute(next->stream, plan, FFT_FORWARD, &buffers));
        check(gpu_buffer_copy(next->stream, results, frame * sizeof(spectrum_row), next->spectrum,
                              0, sizeof(spectrum_row)));
    }
    check(gpu_device_wait(compute));

    int right = 0;
    spectrum_row *rows = gpu_buffer_host(results);
    for (int frame = 0; frame < FRAMES; frame++)
        right += strongest_bin(rows[frame]) == frame + 1;
    printf("%s counted the stripes of %d of %d frames.\n", card.selector, right, FRAMES);

    for (int i = 0; i < FRAMES_IN_FLIGHT; i++)
        destroy_slot(&slots[i]);
    gpu_buffer_destroy(results);
    fft_plan_destroy(plan);
    gpu_device_close(compute);
    gpu_device_close(vulkan);
    renderer_stop(&app);
    return right != FRAMES;
}
