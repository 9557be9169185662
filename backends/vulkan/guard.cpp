#include "vulkan/guard.h"

#include <new>

bool run_guarded(void (*work)(void *context), void *context)
{
    try {
        work(context);
        return true;
    } catch (const std::bad_alloc &) {
        return false;
    }
}
