/* Problems that combine everything at random. */
#include "fft_random.h"

static void check_seed(size_t seed, int64_t most)
{
    seed_random(seed);
    fft_params params = random_fft_problem(most);
    fft_plan *plan = new_plan_raising_limit(&params);
    check_fft_plan(plan, &params, random_below(4), NULL);
}

static void sample(size_t row)
{
    check_seed(row, 40000);
}

static void weak_sample(size_t row)
{
    check_seed(100 + row, 60000);
}

/* Small enough to run again at each subgroup width. */
static void width_sample(size_t row)
{
    check_seed(200 + row, 20000);
}

static void many(size_t row)
{
    check_seed(1000 + row, row % 4 ? 30000 : 600000);
}

const test_case fft_random_tests[] = {
    TEST(sample, 24, ON_NATIVE),
    TEST(weak_sample, 14, ON_LIMITED),
    TEST(width_sample, 6, ON_NATIVE | ON_LIMITED),
    TEST(many, 800, ON_NATIVE | ON_LIMITED | SLOW),
    {0},
};
