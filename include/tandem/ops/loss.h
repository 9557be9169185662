#ifndef TANDEM_OPS_LOSS_H
#define TANDEM_OPS_LOSS_H

#include <tandem/tensor.h>

#endif
