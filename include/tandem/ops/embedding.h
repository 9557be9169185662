#ifndef TANDEM_OPS_EMBEDDING_H
#define TANDEM_OPS_EMBEDDING_H

#include <tandem/tensor.h>

#endif
