/* What the AES generator and its reference share. */
#ifndef TANDEM_EXACT_AES_H
#define TANDEM_EXACT_AES_H

#include <tandem/exact.h>

gpu_status check_aes_sizes(size_t size, size_t key_size);

#endif
