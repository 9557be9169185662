#ifndef TANDEM_OPS_QUANTIZE_H
#define TANDEM_OPS_QUANTIZE_H

#include <tandem/tensor.h>

#endif
