#include "mpi/team.h"

void describe_mpi_error(int code, const char *call)
{
    char reason[MPI_MAX_ERROR_STRING] = "";
    MPI_Error_string(code, reason, &(int){0});
    set_error("%s failed: %s", call, reason);
}

gpu_status check_mpi_runs(void)
{
    int started, ended;
    MPI_TRY(MPI_Initialized, &started);
    MPI_TRY(MPI_Finalized, &ended);
    if (!started || ended)
        return gpu_fail(GPU_ERR_STATE,
                        "MPI is not running; call this between MPI_Init() and MPI_Finalize()");
    return GPU_OK;
}

gpu_status team_of(MPI_Comm comm, team *out)
{
    int has_two_groups;
    GPU_TRY(check_mpi_runs());
    if (comm == MPI_COMM_NULL)
        return gpu_fail(GPU_ERR_INVALID, "the communicator is MPI_COMM_NULL");
    MPI_TRY(MPI_Comm_test_inter, comm, &has_two_groups);
    if (has_two_groups)
        return gpu_fail(GPU_ERR_INVALID,
                        "the communicator has two groups; join them with MPI_Intercomm_merge()");
    out->comm = comm;
    MPI_TRY(MPI_Comm_rank, comm, &out->me);
    MPI_TRY(MPI_Comm_size, comm, &out->size);
    return GPU_OK;
}

static gpu_status share_failure(const team *all, int culprit, gpu_status status)
{
    struct {
        int status;
        char message[ERROR_CAPACITY];
    } report = {(int)status};
    snprintf(report.message, sizeof report.message, "%s", gpu_last_error());
    MPI_TRY(MPI_Bcast, &report, sizeof report, MPI_BYTE, culprit, all->comm);
    return gpu_fail((gpu_status)report.status, "MPI rank %d: %s", culprit, report.message);
}

gpu_status compare_notes(const team *all, gpu_status status, int64_t value, extremes *seen)
{
    int64_t least[] = {status == GPU_OK ? all->size : all->me, value, -value};
    if (all->size > 1)
        MPI_TRY(MPI_Allreduce, MPI_IN_PLACE, least, COUNT_OF(least), MPI_INT64_T, MPI_MIN,
                all->comm);
    *seen = (extremes){least[1], -least[2]};
    return least[0] == all->size ? GPU_OK : share_failure(all, (int)least[0], status);
}
