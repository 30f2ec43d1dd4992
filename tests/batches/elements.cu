// Views and arithmetic on every kind of element.
#include "half_precision_test.cu"  // first, as it configures CUDA's headers

#include "arithmetic_test.cu"
#include "numbers_test.cu"
#include "soa_test.cu"
#include "user_types_test.cu"
#include "views_test.cu"
