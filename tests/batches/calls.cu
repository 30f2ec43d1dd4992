// The calls that run views, their streams, and other libraries.
#ifdef HAS_DLPACK
#include "interop_test.cu"  // first, as it configures CCCL's headers
#endif

#include "collect_test.cu"
#include "indexing_test.cu"
#include "streams_test.cu"
