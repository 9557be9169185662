/* Sharing out a node's cards among its processes. */
#include "mpi/team.h"

#include <tandem/device.h>

#include <string.h>

#define MAX_CARDS 64

typedef struct card {
    gpu_device_info info;
    int takers;
} card;

typedef struct choices {
    size_t count;
    card cards[MAX_CARDS];
} choices;

static gpu_status list_choices(const char *selector, gpu_device **out, choices *list)
{
    if (!out)
        return gpu_fail(GPU_ERR_INVALID, "gpu_mpi_open_device: out is NULL");
    const gpu_device_info *best = &list->cards[0].info;
    for (; list->count < MAX_CARDS; list->count++) {
        gpu_device_info *next = &list->cards[list->count].info;
        *next = (gpu_device_info)GPU_DEVICE_INFO();
        gpu_status status = gpu_device_find(selector, list->count, next);
        if (status != GPU_OK)
            return list->count ? GPU_OK : status;
        if (next->kind != best->kind || strcmp(next->backend, best->backend) != 0)
            break;
    }
    return GPU_OK;
}

/* By UUID and not by number, since backends number cards differently, and a launcher may show each
 * process other cards. */
static gpu_status take_turns(MPI_Comm node_comm, choices *list, size_t *chosen)
{
    team node;
    GPU_TRY(team_of(node_comm, &node));
    for (int turn = 0; turn < node.size; turn++) {
        for (size_t i = 0; turn == node.me && i < list->count; i++)
            if (list->cards[i].takers < list->cards[*chosen].takers)
                *chosen = i;
        uint8_t taken[sizeof list->cards[0].info.uuid];
        memcpy(taken, list->cards[*chosen].info.uuid, sizeof taken);
        MPI_TRY(MPI_Bcast, taken, sizeof taken, MPI_BYTE, turn, node.comm);
        for (size_t i = 0; i < list->count; i++)
            list->cards[i].takers += memcmp(taken, list->cards[i].info.uuid, sizeof taken) == 0;
    }
    return GPU_OK;
}

gpu_status gpu_mpi_open_device(MPI_Comm comm, const char *selector, gpu_device **out)
{
    if (out)
        *out = NULL;
    team all;
    choices list = {0};
    GPU_TRY(team_of(comm, &all));
    GPU_TRY(agree(&all, list_choices(selector, out, &list)));

    MPI_Comm node;
    size_t chosen = 0;
    MPI_TRY(MPI_Comm_split_type, comm, MPI_COMM_TYPE_SHARED, all.me, MPI_INFO_NULL, &node);
    gpu_status status = take_turns(node, &list, &chosen);
    MPI_Comm_free(&node);
    GPU_TRY(status);
    /* The caller's own selector keeps the warning about a software device. */
    status =
        agree(&all, gpu_device_open(chosen ? list.cards[chosen].info.selector : selector, out));
    if (status != GPU_OK) {
        gpu_device_close(*out);
        *out = NULL;
    }
    return status;
}
