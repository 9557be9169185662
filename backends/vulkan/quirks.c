/* Which drivers advertise what they should not. */
#include "vulkan/adapter.h"

#define VENDOR_APPLE 0x106B
#define VENDOR_INTEL 0x8086

/* On AMD's GPUs the results are wrong. On Intel's, Metal chooses a width for each kernel, which
 * cannot be held to the one that is advertised. */
bool vk_has_wrong_subgroups(const vk_adapter *adapter)
{
    return adapter->properties12.driverID == VK_DRIVER_ID_MOLTENVK &&
           adapter->properties.vendorID != VENDOR_APPLE;
}

/* Vulkan does not tell whether there are units behind them, so a GPU's age is judged by other
 * traits. */
bool vk_has_bad_matrices(const vk_adapter *adapter)
{
    switch (adapter->properties12.driverID) {
    case VK_DRIVER_ID_MESA_LLVMPIPE: /* They crash at any other width. */
        return adapter->properties11.subgroupSize != 8;
    case VK_DRIVER_ID_AMD_PROPRIETARY:
    case VK_DRIVER_ID_AMD_OPEN_SOURCE: /* Such sums came with the units, in RDNA 3. */
        return !adapter->mixes_signs_in_dots;
    default: /* Before Xe2, which dropped subgroups of 8, they are absent or no faster. */
        return adapter->properties.vendorID == VENDOR_INTEL && adapter->fewest_lanes < 16;
    }
}
