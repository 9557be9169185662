/* Whether MPI is handed the device's memory. The only file of this library that knows a backend. */
#ifndef TANDEM_MPI_TRANSPORT_H
#define TANDEM_MPI_TRANSPORT_H

#include "core/error.h"

#include <tandem/mpi.h>

gpu_status choose_transport(const gpu_device *device, fft_mpi_transport wish, bool *pinned);

/* What MPI is given for a buffer. */
gpu_status transport_pointer(const gpu_buffer *buffer, char **pointer);

/* Around MPI calls on the device's memory, which expect its context to be current. */
gpu_status transport_enter(const gpu_device *device);
void transport_leave(const gpu_device *device);

#endif
