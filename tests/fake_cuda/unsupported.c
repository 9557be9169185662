/* Every function that Tandem looks for, where the fake driver's other files have none. */
#include "cuda/libraries.h"

#include <tandem/kernel.h>

CUresult unsupported(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

/* An alias needs no signature. */
#define FALL_BACK(name) __asm__(".weak " GPU_TEXT(name) "\n.set " GPU_TEXT(name) ", unsupported");
DRIVER_FUNCTIONS(FALL_BACK)
