/* Solves Poisson's equation, Laplacian u = f, in a periodic cube that is spread over MPI's
 * processes, and compares with the known solution u = sin(x) exp(cos(y) + sin(z)).
 *
 * Usage: mpirun -n 4 example-poisson [POINTS_PER_SIDE] */
#include "check.h"

#include <tandem/mpi.h>

#include <math.h>

#define GROUP_SIZE 128
#define TOLERANCE 1e-5

GPU_KERNEL_STRUCT(solve, gpu_address spectrum; int64_t n, start[3], shape[3];);

/* A process knows the wave numbers of its values from where its box lies. */
static const char solve_source[] =
    "void main()\n"
    "{\n"
    "    int64_t i = int64_t(global_id()), rest = i;\n"
    "    if (i >= params.shape[0] * params.shape[1] * params.shape[2])\n"
    "        return;\n"
    "    float squared = 0.0f;\n"
    "    for (int axis = 2; axis >= 0; axis--) {\n"
    "        int64_t index = params.start[axis] + rem(rest, params.shape[axis]);\n"
    "        float k = float(2 * index > params.n ? index - params.n : index);\n"
    "        squared += k * k;\n"
    "        rest /= params.shape[axis];\n"
    "    }\n"
    "    float factor = squared > 0.0f ? -1.0f / squared : 0.0f;\n"
    "    store_f32x2(params.spectrum, i, load_f32x2(params.spectrum, i) * factor);\n"
    "}\n";

static void divide_by_laplacian(gpu_device *device, const fft_mpi_params *problem, gpu_buffer *data)
{
    gpu_kernel *kernel;
    gpu_kernel_params source =
        GPU_KERNEL_PARAMS(.name = "solve", .source = solve_source, .fields = solve_fields,
                          .group_size = {GROUP_SIZE});
    check(gpu_kernel_create(device, &source, &kernel));
    solve params = {.n = problem->shape[0]};
    uint64_t count = 1;
    for (int axis = 0; axis < 3; axis++) {
        params.start[axis] = problem->spectrum.start[axis];
        count *= (uint64_t)(params.shape[axis] = problem->spectrum.shape[axis]);
    }
    gpu_launch launch = GPU_LAUNCH(.groups = {(count + GROUP_SIZE - 1) / GROUP_SIZE},
                                   .params = &params, .params_size = sizeof params,
                                   .buffers = &(gpu_location){data}, .buffer_count = 1);
    check(gpu_kernel_launch(gpu_device_stream(device), kernel, &launch));
    gpu_kernel_destroy(kernel);
}

typedef struct point {
    int64_t element; /* In this process's array. */
    double u, f;
} point;

static point point_at(const fft_mpi_params *problem, const gpu_tensor *array, int64_t index)
{
    point made = {0};
    double place[3];
    for (int axis = 2; axis >= 0; index /= array->shape[axis--]) {
        int64_t local = index % array->shape[axis];
        made.element += local * array->strides[axis];
        place[axis] =
            2 * M_PI * (double)(problem->signal.start[axis] + local) / (double)problem->shape[axis];
    }
    double y = place[1], z = place[2];
    made.u = sin(place[0]) * exp(cos(y) + sin(z));
    made.f = made.u * (sin(y) * sin(y) - cos(y) + cos(z) * cos(z) - sin(z) - 1);
    return made;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int64_t n = argc > 1 ? strtoll(argv[1], NULL, 10) : 64;
    gpu_device *device;
    check(gpu_mpi_open_device(MPI_COMM_WORLD, NULL, &device));
    gpu_stream *stream = gpu_device_stream(device);

    /* The spectrum is only multiplied, so it may stay transposed. */
    fft_mpi_params problem =
        FFT_MPI_PARAMS(.rank = 3, .shape = {n, n, n}, .dtype = GPU_F32, .in_place = true);
    fft_mpi_plan *plan;
    fft_mpi_plan_info info = FFT_MPI_PLAN_INFO();
    check(fft_mpi_pencils(MPI_COMM_WORLD, true, &problem));
    check(fft_mpi_plan_create(device, MPI_COMM_WORLD, &problem, &plan));
    check(fft_mpi_plan_get_info(plan, &info));

    gpu_buffer *data;
    check(gpu_buffer_alloc(device, info.signal_bytes, &data));
    float *values = calloc(info.signal_bytes + 1, 1);
    if (!values)
        return 1;
    int64_t count = info.signal.shape[0] * info.signal.shape[1] * info.signal.shape[2];
    for (int64_t i = 0; i < count; i++) {
        point here = point_at(&problem, &info.signal, i);
        values[here.element] = (float)here.f;
    }

    check(gpu_buffer_write(stream, data, 0, values, info.signal_bytes));
    check(fft_mpi_execute(stream, plan, FFT_FORWARD, &(fft_buffers)FFT_BUFFERS(.input = data)));
    divide_by_laplacian(device, &problem, data);
    check(fft_mpi_execute(stream, plan, FFT_INVERSE, &(fft_buffers)FFT_BUFFERS(.input = data)));
    check(gpu_buffer_read(stream, data, 0, values, info.signal_bytes));

    double error = 0;
    for (int64_t i = 0; i < count; i++) {
        point here = point_at(&problem, &info.signal, i);
        error += pow(values[here.element] - here.u, 2);
    }
    MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    error = sqrt(error / pow((double)n, 3));
    int me, processes;
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &processes);
    if (me == 0)
        printf("%d^3 points on %d processes: the RMS error is %.1e\n", (int)n, processes, error);

    free(values);
    gpu_buffer_destroy(data);
    fft_mpi_plan_destroy(plan);
    gpu_device_close(device);
    MPI_Finalize();
    return error <= TOLERANCE ? 0 : 1;
}
