/* Runs a kernel of one's own, y = a x + y, from one source on every device of every backend. */
#include "check.h"

#define COUNT 1000
#define GROUP_SIZE 128

GPU_KERNEL_STRUCT(axpy, gpu_address x, y; uint64_t count; float a;);

static const char axpy_source[] =
    "void main()\n"
    "{\n"
    "    uint64_t i = global_id();\n"
    "    if (i < params.count)\n"
    "        store_f32(params.y, i, params.a * load_f32(params.x, i) + load_f32(params.y, i));\n"
    "}\n";

static int count_wrong_on(gpu_device *device)
{
    float x[COUNT], y[COUNT];
    for (int i = 0; i < COUNT; i++) {
        x[i] = (float)i;
        y[i] = 1;
    }
    gpu_stream *stream = gpu_device_stream(device);
    gpu_buffer *buffer;
    check(gpu_buffer_alloc(device, sizeof x + sizeof y, &buffer));
    check(gpu_buffer_write(stream, buffer, 0, x, sizeof x));
    check(gpu_buffer_write(stream, buffer, sizeof x, y, sizeof y));

    gpu_kernel *kernel;
    gpu_kernel_params source = GPU_KERNEL_PARAMS(.name = "axpy", .source = axpy_source,
                                                 .fields = axpy_fields, .group_size = {GROUP_SIZE});
    check(gpu_kernel_create(device, &source, &kernel));

    /* The launch fills in the struct's addresses from this list. */
    const gpu_location buffers[] = {{buffer, 0}, {buffer, sizeof x}};
    const axpy params = {.count = COUNT, .a = 2};
    gpu_launch launch =
        GPU_LAUNCH(.groups = {(COUNT + GROUP_SIZE - 1) / GROUP_SIZE}, .params = &params,
                   .params_size = sizeof params, .buffers = buffers, .buffer_count = 2);
    check(gpu_kernel_launch(stream, kernel, &launch));
    check(gpu_buffer_read(stream, buffer, sizeof x, y, sizeof y));
    gpu_kernel_destroy(kernel);
    gpu_buffer_destroy(buffer);

    int wrong = 0;
    for (int i = 0; i < COUNT; i++)
        wrong += y[i] != 2 * x[i] + 1;
    return wrong;
}

int main(void)
{
    bool failed = gpu_device_count() == 0;
    if (failed)
        fprintf(stderr, "There is no device; `tandem devices` says why.\n");
    for (size_t i = 0; i < gpu_device_count(); i++) {
        gpu_device_info info = GPU_DEVICE_INFO();
        gpu_device *device;
        check(gpu_device_describe(i, &info));
        check(gpu_device_open(info.selector, &device));
        int wrong = count_wrong_on(device);
        printf("%s (%s): %d of %d values are right\n", info.selector, info.name, COUNT - wrong,
               COUNT);
        failed |= wrong > 0;
        gpu_device_close(device);
    }
    return failed;
}
