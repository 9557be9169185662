/* Kernels load, so that a dry run shows them to compile. They never run. */
#include "books.h"

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values)
{
    static char any_module;
    *module = (CUmodule)&any_module;
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module)
{
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    *function = (CUfunction)module;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute which, CUfunction function)
{
    *value = which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0;
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value)
{
    return CUDA_SUCCESS;
}

static CUresult pretend(void)
{
    return fake_cuda_books()->takes_launches ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuLaunchKernel(CUfunction function, unsigned groups_x, unsigned groups_y,
                        unsigned groups_z, unsigned threads_x, unsigned threads_y,
                        unsigned threads_z, unsigned shared_bytes, CUstream stream, void **params,
                        void **extra)
{
    BEGIN();
    return pretend() | cuStreamSynchronize(stream);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags)
{
    static char any_graph;
    *executable = pretend() == CUDA_SUCCESS ? (CUgraphExec)&any_graph : NULL;
    return pretend();
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
    BEGIN();
    return pretend() | cuStreamSynchronize(stream);
}

CUresult cuGraphExecDestroy(CUgraphExec executable)
{
    return pretend();
}

/* NVRTC asks for this, to reach the driver's own cache, and works without. */
CUresult cuGetExportTable(const void **table, const CUuuid *id)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}
