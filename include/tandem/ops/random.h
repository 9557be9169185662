#ifndef TANDEM_OPS_RANDOM_H
#define TANDEM_OPS_RANDOM_H

#include <tandem/tensor.h>

#endif
