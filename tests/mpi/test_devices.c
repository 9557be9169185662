/* Which device each process gets. */
#include "suite.h"

static gpu_device_info opened_by(const char *selector)
{
    gpu_device *opened;
    OK(gpu_mpi_open_device(MPI_COMM_WORLD, selector, &opened));
    gpu_device_info info = info_of(opened);
    gpu_device_close(opened);
    return info;
}

static size_t count_of(const char *backend)
{
    gpu_device_info info = GPU_DEVICE_INFO();
    size_t count = 0;
    while (gpu_device_find(backend, count, &info) == GPU_OK)
        count++;
    return count;
}

/* As these tests run on one node, a rank is also the rank within it. */
static bool by_rank_unless_named(size_t row)
{
    size_t cards = count_of("cuda");
    if (cards < 2)
        return false;
    gpu_device_info wanted = GPU_DEVICE_INFO();
    OK(gpu_device_find("cuda", (size_t)me % cards, &wanted));
    CHECK(strcmp(opened_by("cuda").selector, wanted.selector) == 0, "it is not %s",
          wanted.selector);
    CHECK(strcmp(opened_by("cuda:1").selector, "cuda:1") == 0, "it is not cuda:1");
    return true;
}

static bool a_card_is_taken_through_either_backend(size_t row)
{
    if (processes < 2 || count_of("cuda") < 2 || !count_of("vulkan"))
        return false;
    /* Counting ranks alone would give rank 2 of 3, say, the card of rank 0. */
    int takers = (int)MIN(count_of("cuda"), (size_t)processes);
    gpu_device_info mine = opened_by(me == 0 ? "vulkan" : "cuda"), first = mine;
    MPI_Bcast(first.uuid, sizeof first.uuid, MPI_BYTE, 0, MPI_COMM_WORLD);
    CHECK(me == 0 || me >= takers || memcmp(mine.uuid, first.uuid, sizeof mine.uuid) != 0,
          "%s is the card of rank 0", mine.selector);
    return true;
}

static bool one_without_a_device(size_t row)
{
    gpu_device *opened = device;
    gpu_device_info mine = info_of(device);
    bool culprit = me == processes - 1;
    ALL_REFUSED(gpu_mpi_open_device(MPI_COMM_WORLD, culprit ? "cuda:99" : mine.selector, &opened),
                GPU_ERR_UNAVAILABLE, "cuda:99");
    CHECK(!opened, "a device was left");
    ALL_REFUSED(gpu_mpi_open_device(MPI_COMM_WORLD, mine.selector, culprit ? NULL : &opened),
                GPU_ERR_INVALID, "out is NULL");
    return true;
}

const test_case devices_tests[] = {
    TEST(by_rank_unless_named, 0),
    TEST(a_card_is_taken_through_either_backend, 0),
    TEST(one_without_a_device, 0),
    {0},
};
