// Reductions, and sizes past 32 bits.
#include "fused_reductions_test.cu"
#include "huge_test.cu"
#include "reduce_test.cu"
