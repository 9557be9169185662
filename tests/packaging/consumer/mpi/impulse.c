/* On two processes, transforms a column of 4 with an impulse, which the first has. The second gets
 * the spectrum, and prints it. */
#include <tandem/mpi.h>
#include <tandem/tandem.h>

#include <stdio.h>

int main(void)
{
    int me;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    fft_mpi_params params = FFT_MPI_PARAMS(.rank = 2, .shape = {4, 1}, .in_place = true);
    *(me ? &params.spectrum : &params.signal) = (fft_mpi_box){.shape = {4, 1}};
    float values[8] = {[2] = me ? 0 : 1};
    gpu_device *device;
    gpu_buffer *data;
    fft_mpi_plan *plan;
    if (gpu_mpi_open_device(MPI_COMM_WORLD, NULL, &device) ||
        gpu_buffer_alloc(device, sizeof values, &data) ||
        gpu_buffer_write(gpu_device_stream(device), data, 0, values, sizeof values) ||
        fft_mpi_plan_create(device, MPI_COMM_WORLD, &params, &plan) ||
        fft_mpi_execute(gpu_device_stream(device), plan, FFT_FORWARD,
                        &(fft_buffers)FFT_BUFFERS(.input = data)) ||
        gpu_buffer_read(gpu_device_stream(device), data, 0, values, sizeof values)) {
        fprintf(stderr, "%s\n", gpu_last_error());
        return 1;
    }
    for (int i = 0; me && i < 8; i++)
        printf("%g\n", values[i]);
    MPI_Finalize();
    bool refused = fft_mpi_execute(gpu_device_stream(device), plan, FFT_FORWARD,
                                   &(fft_buffers)FFT_BUFFERS(.input = data)) == GPU_ERR_STATE;
    fft_mpi_plan_destroy(plan);
    gpu_buffer_destroy(data);
    gpu_device_close(device);
    return !refused;
}
