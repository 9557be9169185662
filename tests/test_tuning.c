/* The store of tuned choices: on a handle, in the disk cache, and in exported files. */
#include "tuning_setup.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

static void through_the_cache(size_t row)
{
    gpu_device *first = begin_tuning_test(), *second = open_example();
    check_choice(first, PROBLEM, true, NULL);
    OK(tuning_remember(first, PROBLEM, "vendor"));
    OK(tuning_remember(first, PROBLEM, CHOICE));
    check_choice(first, PROBLEM, false, CHOICE);
    check_choice(second, PROBLEM, false, NULL);
    check_choice(second, "forward c64", true, NULL);
    check_choice(second, PROBLEM, true, CHOICE);
    check_choice(second, PROBLEM, false, CHOICE);

    /* A handle's own choice wins over the cache's, and the rest of the cache is exported too. */
    OK(tuning_remember(second, PROBLEM, "vendor"));
    OK(tuning_remember(second, OTHER_PROBLEM, "vendor"));
    check_choice(first, PROBLEM, true, CHOICE);
    OK(fft_tuning_export(first, test_path));
    check_file(version_1);
}

static void version_1_opens(size_t row)
{
    gpu_device *on = begin_tuning_test();
    OK(tuning_remember(on, PROBLEM, "vendor"));
    write_file(version_1, strlen(version_1));
    check_import(on, 2);
    check_choice(on, PROBLEM, false, CHOICE);
    check_choice(on, OTHER_PROBLEM, false, "vendor");
    check_choice(open_example(), PROBLEM, true, CHOICE);
    assert_int_equal(warnings_seen, 0);
}

static void between_handles_without_a_cache(size_t row)
{
    begin_tuning_test();
    set_variable("TANDEM_CACHE_DIR", NO_CACHE);
    char problem[TUNING_PROBLEM_CAPACITY + 1] = "", choice[TUNING_CHOICE_CAPACITY + 1] = "";
    memset(problem, '~', sizeof problem - 1);
    memset(choice, ' ', sizeof choice - 1);
    reopen_device();
    OK(fft_tuning_export(device, test_path));
    check_import(device, 0);
    const tuning_pair bad[] = {{problem, "a"}, {"a", choice}, {"", "a"}, {"a\t", "a"}, {"a", "\n"}};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        REFUSED(tuning_remember(device, bad[i].problem, bad[i].choice), GPU_ERR_INVALID, "ASCII");
    OK(tuning_remember(device, problem + 1, choice + 1));
    OK(fft_tuning_export(device, test_path));
    reopen_device();
    check_choice(device, problem + 1, true, NULL);
    OK(fft_tuning_import(device, test_path, NULL));
    check_choice(device, problem + 1, false, choice + 1);
}

static void damaged_cache_is_a_miss(size_t row)
{
    OK(tuning_remember(begin_tuning_test(), PROBLEM, "vendor"));
    halve_files(test_folder);
    gpu_device *second = open_example();
    check_choice(second, PROBLEM, true, NULL);
    OK(tuning_remember(second, PROBLEM, CHOICE));
    check_choice(open_example(), PROBLEM, true, CHOICE);
}

#define FIELD(name) offsetof(gpu_device_info, name)
static const struct {
    size_t changed;
    const char *refusal; /* NULL for a warning. */
} differences[] = {
    {FIELD(backend), "backend \"vulkan\""},
    {FIELD(name), "device \"Example GPU 100\""},
    {FIELD(driver)},
    {FIELD(max_shared_bytes)},
    {FIELD(max_group_threads)},
    {FIELD(max_group_count)},
    {FIELD(capabilities)},
};

static void other_devices(size_t row)
{
    gpu_device *on = begin_tuning_test();
    OK(tuning_remember(on, PROBLEM, "vendor"));
    write_file(version_1, strlen(version_1));
    drop(on);
    on = open_example();
    /* In a text, a newline must not break the header either. */
    ((char *)&on->info)[differences[row].changed] = '\n';
    check_choice(on, PROBLEM, true, NULL);
    if (differences[row].refusal)
        check_refusal(on, GPU_ERR_UNSUPPORTED, differences[row].refusal);
    else
        check_import(on, 2);
    OK(fft_tuning_export(on, test_path));
    check_import(on, differences[row].refusal ? 0 : 2);
    assert_int_equal(warnings_seen, !differences[row].refusal);
}

static void every_cut_and_change_is_noticed(size_t row)
{
    gpu_device *on = begin_tuning_test();
    const size_t size = strlen(version_1), version_at = strlen("tandem-tuning ");
    char *text = new_memory(size + 1);
    for (size_t at = 0; at <= size; at++) {
        memcpy(text, version_1, size + 1);
        text[at] ^= 0x40;
        write_file(text, MAX(size, at + 1));
        const char *words = at <= version_at ? "not a tuning file" : "cut short or altered";
        check_refusal(on, GPU_ERR_INVALID, words);
        write_file(version_1, MIN(at, size - 1));
        check_refusal(on, GPU_ERR_INVALID, words);
    }
}

static void bad_files(size_t row)
{
    gpu_device *on = begin_tuning_test();
    REFUSED(fft_tuning_import(on, NULL, NULL), GPU_ERR_INVALID, "path is NULL");
    REFUSED(fft_tuning_import(on, test_folder, NULL), GPU_ERR_IO, test_folder);
    check_refusal(on, GPU_ERR_IO, test_path);
    write_file("tandem-tuning 12\nanything", 25);
    check_refusal(on, GPU_ERR_UNSUPPORTED, "format 12");
    assert_int_equal(truncate(test_path, GIB), 0);
    check_refusal(on, GPU_ERR_IO, "at most 35 MiB");
    write_numbered(TUNING_MOST_CHOICES + 1);
    check_refusal(on, GPU_ERR_INVALID, "over 16384");

    static const char lines[][8] = {"no tab\n", "a\tb\tcd\n", "\tempty\n", "a\0b\tcd\n",
                                    "no\t end"};
    bytes text = {0};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        tuning_add_header(&text, &example);
        tuning_add_line(&text, (tuning_pair){PROBLEM, CHOICE});
        bytes_add(&text, lines[i], sizeof lines[i] - 1);
        write_sealed(&text);
        check_refusal(on, GPU_ERR_INVALID, "line 7");
    }
    bytes_add_text(&text, "tandem-tuning 1\nbackend vulkan\n");
    write_sealed(&text);
    check_refusal(on, GPU_ERR_INVALID, "line 3");
}

static void failed_export_keeps_the_old_file(size_t row)
{
    gpu_device *on = begin_tuning_test();
    write_file(version_1, strlen(version_1));
    REFUSED(fft_tuning_export(on, NO_CACHE), GPU_ERR_IO, NO_CACHE);
    REFUSED(fft_tuning_export(on, test_folder), GPU_ERR_IO, test_folder);
    /* A folder's permissions would not stop root. */
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){16, before.rlim_max});
    gpu_status exported = fft_tuning_export(on, test_path);
    gpu_status remembered = tuning_remember(on, PROBLEM, CHOICE);
    setrlimit(RLIMIT_FSIZE, &before);
    REFUSED(exported, GPU_ERR_IO, test_path);
    OK(remembered);
    check_file(version_1);
}

static void the_oldest_are_forgotten(size_t row)
{
    gpu_device *on = begin_tuning_test();
    OK(tuning_remember(on, PROBLEM, CHOICE));
    write_numbered(TUNING_MOST_CHOICES);
    check_import(on, TUNING_MOST_CHOICES);
    check_choice(on, PROBLEM, false, NULL);
    OK(tuning_remember(on, "shape 0", "again"));
    OK(tuning_remember(on, "the last", CHOICE));
    OK(tuning_remember(on, "a first", CHOICE));
    check_choice(on, "shape 0", false, "again");
    check_choice(on, "shape 1", false, NULL);
    check_choice(on, "shape 10", false, NULL);
    check_choice(on, "shape 100", false, "choice 100");
    check_choice(open_example(), "the last", true, CHOICE);
    OK(fft_tuning_export(on, test_path));
    check_import(open_example(), TUNING_MOST_CHOICES);
}

#define THREADS 4
#define CHOICES_PER_THREAD 100

static atomic_int tickets, mistakes;

static void *remember_some(void *on)
{
    for (int i = 0; i < CHOICES_PER_THREAD; i++) {
        char text[32], choice[TUNING_CHOICE_CAPACITY];
        snprintf(text, sizeof text, "shape %d", tickets++);
        mistakes += tuning_remember(on, text, text) != GPU_OK ||
                    !tuning_find(on, text, true, choice) || strcmp(choice, text) != 0;
    }
    return NULL;
}

/* In row 1 each thread has its own handle, as processes do, and they may lose a few choices. */
static void threads(size_t row)
{
    gpu_device *reader = begin_tuning_test(), *writers[THREADS];
    pthread_t workers[THREADS];
    tickets = mistakes = 0;
    for (int i = 0; i < THREADS; i++)
        writers[i] = row || i == 0 ? open_example() : writers[0];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&workers[i], NULL, remember_some, writers[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i], NULL);
    int lost = 0;
    for (int i = 0; i < tickets; i++) {
        char text[32], choice[TUNING_CHOICE_CAPACITY];
        snprintf(text, sizeof text, "shape %d", i);
        bool found = tuning_find(reader, text, true, choice);
        lost += !found;
        mistakes += found && strcmp(choice, text) != 0;
    }
    assert_int_equal(mistakes, 0);
    CHECK(lost <= (row ? tickets / 4 : 0), "%d choices were lost", lost);
}

const test_case tuning_tests[] = {
    TEST(through_the_cache, 0),
    TEST(version_1_opens, 0),
    TEST(between_handles_without_a_cache, 0),
    TEST(damaged_cache_is_a_miss, 0),
    TEST(other_devices, COUNT_OF(differences)),
    TEST(every_cut_and_change_is_noticed, 0),
    TEST(bad_files, 0),
    TEST(failed_export_keeps_the_old_file, 0),
    TEST(the_oldest_are_forgotten, 0),
    TEST(threads, 2),
    {0},
};
