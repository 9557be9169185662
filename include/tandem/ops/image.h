#ifndef TANDEM_OPS_IMAGE_H
#define TANDEM_OPS_IMAGE_H

#include <tandem/tensor.h>

#endif
