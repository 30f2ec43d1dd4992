// Reductions, and sizes past 32 bits.
#include "huge_test.cu"
#include "reduce_test.cu"
