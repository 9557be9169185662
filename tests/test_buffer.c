/* Buffers and transfers. */
#include "core/os.h"
#include "harness.h"

/* Around the sizes where staging changes its blocks and copies change their route. */
static const size_t sizes[] = {1, 3, 4096, 65537, MIB, 4 * MIB + 1, 21 * MIB + 5};

static void write_then_read(size_t row)
{
    size_t size = sizes[row], offset = 3;
    char *wanted = random_bytes(size + 8), *source = random_bytes(size);
    gpu_buffer *buffer = new_buffer(size + 8, wanted);
    memcpy(wanted + offset, source, size);
    OK(gpu_buffer_write(stream, buffer, offset, source, size));
    /* The source may be reused at once. */
    memset(source, 0, size);
    assert_memory_equal(read_all(stream, buffer), wanted, size + 8);
    OK(gpu_buffer_read(stream, buffer, offset + 1, source, size));
    assert_memory_equal(source, wanted + offset + 1, size);
}

/* Around the sizes of one command that holds its bytes, and of the largest such write. */
static const size_t table_sizes[] = {4, 6, 64 * KIB, 64 * KIB + 4, 256 * KIB, 256 * KIB + 4};

static void tables_are_written_whole(size_t row)
{
    size_t size = table_sizes[row];
    char *wanted = random_bytes(size + 8);
    gpu_buffer *buffer = new_buffer(size + 8, wanted);
    OK(gpu_stream_wait(stream));
    for (size_t offset = 3; offset <= 4; offset++) {
        char *source = random_bytes(size);
        memcpy(wanted + offset, source, size);
        OK(gpu_buffer_write(device->setup_stream, buffer, offset, source, size));
        memset(source, 0, size);
        assert_memory_equal(read_all(device->setup_stream, buffer), wanted, size + 8);
    }
}

static void small_tables_pin_nothing(size_t row)
{
    skip_unless(backend_is("vulkan"), "Vulkan");
    reopen_device();
    new_plan(&(fft_params)FFT_PARAMS(.rank = 1, .shape = {64}, .engine = "native"));
    assert_true(usage_now().device_bytes > 0);
    assert_int_equal(usage_now().pinned_bytes, 0);
}

static void many_small_writes(size_t row)
{
    const size_t count = 3000, size = 200;
    char *wanted = random_bytes(count * size);
    gpu_buffer *buffer = new_buffer(count * size, NULL);
    for (size_t i = 0; i < count; i++)
        OK(gpu_buffer_write(stream, buffer, i * size, wanted + i * size, size));
    assert_memory_equal(read_all(stream, buffer), wanted, count * size);
}

static void copy_between_memories(size_t row)
{
    size_t size = sizes[row];
    gpu_buffer *chain[] = {new_pinned(size + 4), new_buffer(size + 4, NULL),
                           new_buffer(size + 4, NULL), new_pinned(size + 4), new_pinned(size + 4)};
    const char *wanted = random_bytes(size);
    memcpy(gpu_buffer_host(chain[0]), wanted, size);
    for (size_t i = 1; i < COUNT_OF(chain); i++)
        OK(gpu_buffer_copy(stream, chain[i], i, chain[i - 1], i - 1, size));
    OK(gpu_stream_wait(stream));
    assert_memory_equal((char *)gpu_buffer_host(chain[4]) + 4, wanted, size);
}

static void copy_by_kernel(size_t row)
{
    reopen_device();
    device->copies_by_kernel = true;
    const size_t size = MIB + 16, offsets[] = {0, 4, 1};
    char *source = random_bytes(size + 32), *wanted = random_bytes(size + 32);
    gpu_buffer *from = new_buffer(size + 32, source), *to = new_buffer(size + 32, wanted);
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        OK(gpu_buffer_copy(stream, to, 16, from, offsets[i], size));
        memcpy(wanted + 16, source + offsets[i], size);
        assert_memory_equal(read_all(stream, to), wanted, size + 32);
    }
}

static void fill_at_any_offset(size_t row)
{
    const char pattern[] = {1, 2, 3, 4};
    char *wanted = random_bytes(64);
    gpu_buffer *buffer = new_buffer(64, wanted);
    for (size_t width = 1; width <= 4; width *= 2) {
        for (size_t offset = 0; offset < 8; offset += width) {
            for (size_t size = 0; size < 14; size += width) {
                OK(gpu_buffer_write(stream, buffer, 0, wanted = random_bytes(64), 64));
                OK(gpu_buffer_fill(stream, buffer, offset, size, pattern, width));
                for (size_t i = 0; i < size; i++)
                    wanted[offset + i] = pattern[i % width];
                assert_memory_equal(read_all(stream, buffer), wanted, 64);
            }
        }
    }
}

static void bounds(size_t row)
{
    static const struct {
        size_t offset, size;
        gpu_status wanted;
    } cases[] = {{0, 64, GPU_OK},
                 {64, 0, GPU_OK},
                 {1, 64, GPU_ERR_RANGE},
                 {65, 0, GPU_ERR_RANGE},
                 {SIZE_MAX, 2, GPU_ERR_RANGE},
                 {2, SIZE_MAX, GPU_ERR_RANGE}};
    char host[64] = {0};
    gpu_buffer *buffer = new_buffer(64, host), *other = new_buffer(64, host);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t offset = cases[i].offset, size = cases[i].size;
        const char *words = cases[i].wanted ? "holds 64" : NULL;
        REFUSED(gpu_buffer_write(stream, buffer, offset, host, size), cases[i].wanted, words);
        REFUSED(gpu_buffer_read(stream, buffer, offset, host, size), cases[i].wanted, words);
        REFUSED(gpu_buffer_fill(stream, buffer, offset, size, host, 1), cases[i].wanted, words);
        REFUSED(gpu_buffer_copy(stream, buffer, offset, other, 0, size), cases[i].wanted, words);
        REFUSED(gpu_buffer_copy(stream, other, 0, buffer, offset, size), cases[i].wanted, words);
    }
}

static void refusals(size_t row)
{
    gpu_buffer *buffer = new_buffer(64, NULL), *made;
    REFUSED(gpu_buffer_copy(stream, buffer, 0, buffer, 31, 32), GPU_ERR_INVALID, "overlap");
    OK(gpu_buffer_copy(stream, buffer, 0, buffer, 32, 32));
    REFUSED(gpu_buffer_fill(stream, buffer, 0, 12, "abc", 3), GPU_ERR_INVALID, "1, 2 or 4");
    REFUSED(gpu_buffer_fill(stream, buffer, 2, 8, "abcd", 4), GPU_ERR_MISALIGNED, "offset 2");
    REFUSED(gpu_buffer_write(stream, buffer, 0, NULL, 1), GPU_ERR_INVALID, "source is NULL");
    REFUSED(gpu_buffer_read(stream, buffer, 0, NULL, 1), GPU_ERR_INVALID, "target is NULL");

    char limit[32], *host = new_memory(128);
    snprintf(limit, sizeof limit, "%zu bytes", (size_t)device_info.max_buffer_bytes);
    REFUSED(gpu_buffer_alloc(device, device_info.max_buffer_bytes + 1, &made), GPU_ERR_UNSUPPORTED,
            limit);
    const struct {
        gpu_buffer_params params;
        gpu_status wanted;
        const char *words;
    } cases[] = {
        {GPU_BUFFER_PARAMS(.size = 1, .memory = (gpu_memory)7), GPU_ERR_INVALID, "7"},
        {GPU_BUFFER_PARAMS(.size = 1, .host = host), GPU_ERR_INVALID, "GPU_MEMORY_PINNED"},
        {GPU_BUFFER_PARAMS(.memory = GPU_MEMORY_PINNED, .host = host), GPU_ERR_INVALID, "0 bytes"},
        {GPU_BUFFER_PARAMS(.size = 1, .memory = GPU_MEMORY_PINNED, .host = host + 4),
         GPU_ERR_MISALIGNED, "16 bytes"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        REFUSED(gpu_buffer_create(device, &cases[i].params, &made), cases[i].wanted,
                cases[i].words);
        assert_null(made);
    }
}

static void overlapping_ranges(size_t row)
{
    static const struct {
        size_t offset, size;
        bool overlaps;
    } beside_16_to_32[] = {{0, 16, false}, {0, 17, true}, {20, 1, true},  {20, 0, false},
                           {0, 64, true},  {31, 8, true}, {32, 8, false}, {8, SIZE_MAX, true}};
    gpu_location middle = {new_zeros(64), 16};
    for (size_t i = 0; i < COUNT_OF(beside_16_to_32); i++) {
        gpu_location other = {middle.buffer, beside_16_to_32[i].offset};
        size_t size = beside_16_to_32[i].size;
        assert_int_equal(gpu_ranges_overlap(middle, 16, other, size), beside_16_to_32[i].overlaps);
        assert_int_equal(gpu_ranges_overlap(other, size, middle, 16), beside_16_to_32[i].overlaps);
    }
    assert_false(gpu_ranges_overlap(middle, 16, (gpu_location){new_zeros(64), 16}, 16));
    assert_false(gpu_ranges_overlap(middle, 16, (gpu_location){0}, 16));
}

static void empty_buffers(size_t row)
{
    gpu_buffer *empty = new_buffer(0, NULL), *pinned = new_pinned(0);
    OK(gpu_buffer_copy(stream, empty, 0, pinned, 0, 0));
    OK(gpu_buffer_write(stream, empty, 0, NULL, 0));
    assert_int_equal(gpu_buffer_size(empty), 0);
}

static void callers_memory_is_pinned_in_place(size_t row)
{
    skip_unless(has(GPU_CAP_PIN_HOST), "pin-host");
    const size_t size = 2 * MIB, margin = 48;
    char *block = new_memory(size + 2 * margin);
    uint32_t *words = (uint32_t *)(block + margin);
    gpu_buffer *pinned, *copy = new_buffer(size, NULL);
    gpu_kernel *step = new_step_kernel();
    gpu_buffer_params params =
        GPU_BUFFER_PARAMS(.size = size, .memory = GPU_MEMORY_PINNED, .host = words);
    OK(gpu_buffer_create(device, &params, &pinned));
    assert_ptr_equal(gpu_buffer_host(own(OWNED_BUFFER, pinned)), words);
    OK(gpu_buffer_fill(stream, pinned, 0, size, &(uint32_t){1}, 4));
    OK(gpu_buffer_copy(stream, copy, 0, pinned, 0, size));
    OK(launch_step(stream, step, copy, 2));
    OK(gpu_buffer_copy(stream, pinned, 0, copy, 0, size));
    OK(launch_step(stream, step, pinned, 4));
    /* Destroying it waits, so that the memory is the caller's again. */
    drop(pinned);
    for (size_t i = 0; i < size / sizeof *words; i++)
        CHECK(words[i] == 19, "word %zu is %u", i, words[i]);
    assert_int_equal(block[margin - 1] | block[margin + size], 0);
}

static gpu_status pin(void *host, size_t size, gpu_buffer **out)
{
    return gpu_buffer_create(device,
                             &(gpu_buffer_params)GPU_BUFFER_PARAMS(.size = size,
                                                                   .memory = GPU_MEMORY_PINNED,
                                                                   .host = host),
                             out);
}

static void no_byte_is_pinned_twice(size_t row)
{
    skip_unless(has(GPU_CAP_PIN_HOST), "pin-host");
    char *block = new_memory(MIB);
    gpu_buffer *first, *second;
    OK(pin(block + 16, 4096, &first));
    own(OWNED_BUFFER, first);
    REFUSED(pin(block, 32, &second), GPU_ERR_INVALID, "overlaps");
    REFUSED(pin(gpu_buffer_host(new_pinned(64)), 16, &second), GPU_ERR_INVALID, "overlaps");
    drop(first);
    OK(pin(block, 32, &second));
    own(OWNED_BUFFER, second);
}

static void callers_memory_is_free_after_its_graph(size_t row)
{
    skip_unless(has(GPU_CAP_PIN_HOST), "pin-host");
    const size_t size = 16 * MIB;
    char *block = new_memory(size);
    gpu_buffer *pinned;
    gpu_graph *graph;
    OK(pin(block, size, &pinned));
    OK(gpu_graph_begin(stream));
    for (char value = 1; value <= 20; value++)
        OK(gpu_buffer_fill(stream, pinned, 0, size, &value, 1));
    OK(gpu_graph_end(stream, &graph));
    gpu_buffer_destroy(pinned);
    OK(gpu_graph_launch(stream, graph));
    gpu_graph_destroy(graph);
    assert_int_equal(block[size - 1], 20);
}

static void freed_at_once_after_an_event(size_t row)
{
    gpu_buffer *buffer = new_buffer(MIB, NULL);
    gpu_event *event = new_event(false);
    OK(gpu_buffer_fill(stream, buffer, 0, MIB, "", 1));
    OK(gpu_event_record(stream, event));
    OK(gpu_event_wait(event, GPU_WAIT_FOREVER));
    /* CUDA marks the batch's end just after the event. */
    os_sleep_ns(100000000);
    drop(buffer);
    assert_int_equal(usage_now().device_bytes, 0);
}

static void freed_while_in_use(size_t row)
{
    gpu_kernel *step = new_step_kernel();
    gpu_buffer *result = new_buffer(MIB, NULL), *words = new_zeros(MIB);
    uint32_t wanted = 0;
    for (uint32_t i = 0; i < 20; i++) {
        OK(launch_step(stream, step, words, i));
        wanted = 3 * wanted + i;
    }
    OK(gpu_buffer_copy(stream, result, 0, words, 0, MIB));
    drop(words);
    drop(step);
    /* This would get the same memory, had it been freed. */
    gpu_stream *other = new_stream(NULL);
    OK(gpu_buffer_fill(other, new_buffer(MIB, NULL), 0, MIB, "x", 1));
    OK(gpu_stream_wait(other));
    check_words(stream, result, wanted);
    assert_int_equal(usage_now().device_bytes, 2 * MIB);
}

static void in_use_until_work_and_graphs_are_gone(size_t row)
{
    gpu_buffer *buffer = new_buffer(64, NULL);
    assert_false(gpu_buffer_is_in_use(buffer) || gpu_buffer_is_in_use(NULL));
    OK(gpu_buffer_fill(stream, buffer, 0, 64, "x", 1));
    assert_true(gpu_buffer_is_in_use(buffer));
    gpu_event *done = new_event(false);
    OK(gpu_event_record(stream, done));
    OK(gpu_event_wait(done, GPU_WAIT_FOREVER));
    /* The mark that ends the batch may come a moment after the event. */
    for (int tries = 0; tries < 1000 && gpu_buffer_is_in_use(buffer); tries++)
        os_sleep_ns(1000000);
    assert_false(gpu_buffer_is_in_use(buffer));

    gpu_graph *graph;
    OK(gpu_graph_begin(stream));
    OK(gpu_buffer_fill(stream, buffer, 0, 64, "x", 1));
    OK(gpu_graph_end(stream, &graph));
    assert_true(gpu_buffer_is_in_use(buffer));
    gpu_graph_destroy(graph);
    assert_false(gpu_buffer_is_in_use(buffer));
}

const test_case buffer_tests[] = {
    TEST(write_then_read, COUNT_OF(sizes)),
    TEST(tables_are_written_whole, COUNT_OF(table_sizes)),
    TEST(small_tables_pin_nothing, 0),
    TEST(many_small_writes, 0),
    TEST(copy_between_memories, COUNT_OF(sizes)),
    TEST(copy_by_kernel, 0),
    TEST(fill_at_any_offset, 0),
    TEST(bounds, 0),
    TEST(refusals, 0),
    TEST(overlapping_ranges, 0),
    TEST(empty_buffers, 0),
    TEST(callers_memory_is_pinned_in_place, 0),
    TEST(no_byte_is_pinned_twice, 0),
    TEST(callers_memory_is_free_after_its_graph, 0),
    TEST(freed_at_once_after_an_event, 0),
    TEST(freed_while_in_use, 0),
    TEST(in_use_until_work_and_graphs_are_gone, 0),
    {0},
};
