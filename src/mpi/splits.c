#include "mpi/splits.h"

#include "mpi/team.h"

#include <string.h>

static fft_mpi_box public_box(const transform *task, box area)
{
    fft_mpi_box made = {0};
    size_t rank = (size_t)task->rank;
    memcpy(made.start, area.start + AXES - rank, rank * sizeof(int64_t));
    memcpy(made.shape, area.shape + AXES - rank, rank * sizeof(int64_t));
    return made;
}

void split_slabs(const transform *task, int me, int processes, bool transposed,
                 fft_mpi_box boxes[SIDES])
{
    for (side which = SIGNAL; which < SIDES; which++) {
        bool swapped = transposed && which == SPECTRUM;
        int axis = AXES - (int)task->rank + swapped;
        int64_t block = (int64_t)ceil_div((uint64_t)task->whole[which].shape[axis], processes);
        boxes[which] = public_box(task, box_range(task->whole[which], axis, me * block, block));
        if (swapped)
            memcpy(boxes[which].order, (int[]){1, 0, 2}, (size_t)task->rank * sizeof(int));
    }
}

int pencil_rows(const transform *task, int processes)
{
    const int64_t *shape = task->whole[SPECTRUM].shape;
    int best = processes, best_merit = 0;
    for (int few = 1; few <= processes / few; few++) {
        const int grid[] = {few, processes / few};
        for (int way = 0; way < 2 && processes % few == 0; way++) {
            int rows = grid[way], columns = grid[!way];
            bool fills_signal = rows <= shape[0] && columns <= shape[1];
            bool fills_transposed = rows <= shape[1] && columns <= shape[2];
            int merit = 2 * fills_signal + fills_transposed;
            best = merit >= best_merit ? rows : best;
            best_merit = MAX(merit, best_merit);
        }
    }
    return best;
}

void split_pencils(const transform *task, int me, int processes, bool transposed,
                   fft_mpi_box boxes[SIDES])
{
    int rows = task->rank == AXES ? pencil_rows(task, processes) : processes;
    int columns = processes / rows;
    for (side which = SIGNAL; which < SIDES; which++) {
        int axis = AXES - (int)task->rank + (transposed && which == SPECTRUM);
        box area = box_share(task->whole[which], axis, me / columns, rows);
        boxes[which] =
            public_box(task, columns > 1 ? box_share(area, axis + 1, me % columns, columns) : area);
    }
}

static gpu_status set_boxes(splitter *split, MPI_Comm comm, bool transposed, fft_mpi_params *params)
{
    team all;
    transform task;
    fft_mpi_params given;
    GPU_TRY(team_of(comm, &all));
    GPU_TRY(READ_SIZED(fft_mpi_params, &given, params));
    if (given.struct_size < offsetof(fft_mpi_params, spectrum) + sizeof given.spectrum)
        return gpu_fail(GPU_ERR_INVALID,
                        "fft_mpi_params: struct_size is %zu; initialise the struct with its macro",
                        given.struct_size);
    GPU_TRY(read_transform(&given, &task));
    fft_mpi_box boxes[SIDES];
    split(&task, all.me, all.size, transposed, boxes);
    params->signal = boxes[SIGNAL];
    params->spectrum = boxes[SPECTRUM];
    return GPU_OK;
}

gpu_status fft_mpi_slabs(MPI_Comm comm, bool transposed, fft_mpi_params *params)
{
    REQUIRE(params);
    return set_boxes(split_slabs, comm, transposed, params);
}

gpu_status fft_mpi_pencils(MPI_Comm comm, bool transposed, fft_mpi_params *params)
{
    REQUIRE(params);
    return set_boxes(split_pencils, comm, transposed, params);
}
