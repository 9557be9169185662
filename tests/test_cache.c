/* The disk cache saves compiles, and whatever its state changes no result. */
#include "cache_folder.h"

#include "core/os.h"
#include "kernel/cache.h"

#include <fcntl.h>
#include <unistd.h>

static const char *folder;

static void remove_cache(void)
{
    OK(gpu_cache_clear());
    assert_int_equal(rmdir(folder), 0);
}

/* Runs a kernel and a plan with tables on a fresh device, and returns how much it had to compile.
 */
static uint64_t compiles_for_correct_results(void)
{
    enum {
        LENGTH = 67
    };
    reopen_device();
    gpu_buffer *words = new_zeros(512);
    OK(launch_step(stream, new_step_kernel(), words, 5));
    check_words(stream, words, 5);

    float values[LENGTH][2] = {{1}};
    gpu_buffer *data = new_buffer(sizeof values, values);
    fft_params params =
        FFT_PARAMS(.rank = 1, .shape = {LENGTH}, .in_place = true, .only = FFT_FORWARD);
    OK(fft_execute(stream, new_plan(&params), FFT_FORWARD,
                   &(fft_buffers)FFT_BUFFERS(.input = data)));
    OK(gpu_buffer_read(stream, data, 0, values, sizeof values));
    for (int i = 0; i < LENGTH; i++)
        CHECK(values[i][0] > 0.9999f && values[i][0] < 1.0001f, "bin %d is %g", i, values[i][0]);
    return usage_now().compiles;
}

static void damage(void *how, const os_file *file)
{
    int descriptor = open(path_in(folder, file->name), O_WRONLY);
    size_t row = *(size_t *)how;
    if (row < 2)
        assert_int_equal(ftruncate(descriptor, (off_t)(row * file->size / 2)), 0);
    else
        assert_int_equal(pwrite(descriptor, "damage", 6, 20), 6);
    close(descriptor);
}

/* The rows empty the files, cut them short, and change their contents. */
static void damage_is_rebuilt(size_t row)
{
    folder = use_empty_cache();
    uint64_t cold = compiles_for_correct_results();
    assert_true(cold > 0);
    assert_int_equal(compiles_for_correct_results(), 0);
    os_list_files(folder, damage, &row);
    assert_int_equal(compiles_for_correct_results(), cold);
    assert_int_equal(compiles_for_correct_results(), 0);
    remove_cache();
}

static void unusable_folder(size_t row)
{
    set_variable("TANDEM_CACHE_DIR", "/dev/null/cache");
    uint64_t cold = compiles_for_correct_results();
    assert_int_equal(compiles_for_correct_results(), cold);
}

static void clearing_spares_other_files(size_t row)
{
    folder = use_empty_cache();
    const char *other = path_in(folder, "notes.tandem");
    assert_true(os_file_replace(other, &(os_bytes){"mine", 4}, 1));
    for (char name[] = "a"; name[0] < 'e'; name[0]++)
        cache_store(&(bytes){name, 1}, new_memory(1000), 1000);

    gpu_cache_info info = GPU_CACHE_INFO();
    OK(gpu_cache_get_info(&info));
    assert_string_equal(info.directory, folder);
    assert_int_equal(info.entries, 4);
    cache_prune(info.bytes / 2);
    OK(gpu_cache_get_info(&info));
    assert_int_equal(info.entries, 2);
    OK(gpu_cache_clear());
    assert_int_equal(unlink(other), 0);
    remove_cache();
}

const test_case cache_tests[] = {
    TEST(damage_is_rebuilt, 3),
    TEST(unusable_folder, 0),
    TEST(clearing_spares_other_files, 0, NO_DEVICE),
    {0},
};
