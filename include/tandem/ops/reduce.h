#ifndef TANDEM_OPS_REDUCE_H
#define TANDEM_OPS_REDUCE_H

#include <tandem/tensor.h>

#endif
