#ifndef TANDEM_OPS_SEGMENT_H
#define TANDEM_OPS_SEGMENT_H

#include <tandem/tensor.h>

#endif
