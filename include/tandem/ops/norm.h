#ifndef TANDEM_OPS_NORM_H
#define TANDEM_OPS_NORM_H

#include <tandem/tensor.h>

#endif
