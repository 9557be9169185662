#include "tuning_setup.h"

/* Users have files like this one. Never change it: a new version gets a fixture of its own. */
const char version_1[] =
    "tandem-tuning 1\n"
    "backend vulkan\n"
    "device Example GPU 100\n"
    "driver Example 1.0, Vulkan 1.3\n"
    "limits shared=49152 threads=1024 groups=65535,65535,65535 capabilities=0x3f\n"
    "forward c64 c64 shape 64,1024 axes 2 strides 1024,1 1024,1\tnative points=16 tile=8192\n"
    "inverse c128 f64 shape 100 axes 1 strides 1 1\tvendor\n"
    "crc32 c9854284\n";

const gpu_device_info example = {
    .backend = "vulkan",
    .name = "Example GPU 100",
    .driver = "Example 1.0, Vulkan 1.3",
    .capabilities = 0x3f,
    .max_shared_bytes = 49152,
    .max_group_threads = 1024,
    .max_group_count = {65535, 65535, 65535},
};

const char *test_folder, *test_path;
int warnings_seen;

static void count_warnings(void *user, gpu_log_level level, const char *message)
{
    warnings_seen += level == GPU_LOG_WARNING && strstr(message, "tuning:");
    note_log_message(user, level, message);
}

gpu_device *open_example(void)
{
    gpu_device *opened;
    OK(gpu_device_open(device_info.selector, &opened));
    gpu_device_kind kind = opened->info.kind;
    opened->info = example;
    opened->info.kind = kind;
    return own(OWNED_DEVICE, opened);
}

gpu_device *begin_tuning_test(void)
{
    test_folder = use_empty_cache();
    test_path = path_in(test_folder, "tuning.txt");
    warnings_seen = 0;
    gpu_set_log_callback(count_warnings, NULL, GPU_LOG_WARNING);
    return open_example();
}

void check_choice(gpu_device *on, const char *problem, bool ask_cache, const char *wanted)
{
    char choice[TUNING_CHOICE_CAPACITY];
    bool found = tuning_find(on, problem, ask_cache, choice);
    assert_string_equal(found ? choice : "(none)", wanted ? wanted : "(none)");
}

void write_file(const char *text, size_t size)
{
    assert_true(os_file_replace(test_path, &(os_bytes){text, size}, 1));
}

void check_file(const char *wanted)
{
    size_t size;
    char *text = own(OWNED_MEMORY, os_file_read(test_path, MIB, &size));
    text[size] = '\0';
    assert_string_equal(text, wanted);
}

void write_sealed(bytes *text)
{
    bytes_print(text, "crc32 %08x\n", tuning_crc32(text->data, text->size));
    write_file(text->data, text->size);
    bytes_free(text);
}

void write_numbered(int count)
{
    bytes text = {0};
    tuning_add_header(&text, &example);
    for (int i = 0; i < count; i++)
        bytes_print(&text, "shape %d\tchoice %d\n", i, i);
    write_sealed(&text);
}

void check_import(gpu_device *on, size_t wanted)
{
    size_t imported;
    OK(fft_tuning_import(on, test_path, &imported));
    assert_int_equal(imported, wanted);
}

void check_refusal(gpu_device *on, gpu_status wanted, const char *words)
{
    size_t imported = 1;
    REFUSED(fft_tuning_import(on, test_path, &imported), wanted, words);
    assert_int_equal(imported, 0);
    check_choice(on, PROBLEM, true, NULL);
    check_choice(on, "shape 0", true, NULL);
}
