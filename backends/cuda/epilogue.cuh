// The entry point of a portable kernel.
#if __CUDA_ARCH__ >= 700
// Lets the struct's arrays be indexed where they are, without a copy per thread.
#define TANDEM_IN_PLACE __grid_constant__
#else
#define TANDEM_IN_PLACE
#endif

#if TANDEM_RESIDENT_GROUPS
#define TANDEM_BOUNDS __launch_bounds__(GROUP_THREADS, TANDEM_RESIDENT_GROUPS)
#else
#define TANDEM_BOUNDS __launch_bounds__(GROUP_THREADS)
#endif

extern "C" __global__ void TANDEM_BOUNDS
    tandem_entry(const TANDEM_IN_PLACE TandemParams tandem_params, uvec3 tandem_first_group)
{
    tandem_main(tandem_params, tandem_first_group);
}
