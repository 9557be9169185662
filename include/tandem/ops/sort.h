#ifndef TANDEM_OPS_SORT_H
#define TANDEM_OPS_SORT_H

#include <tandem/tensor.h>

#endif
