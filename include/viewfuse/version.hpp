// The version of the library.
#pragma once

#define VF_VERSION_MAJOR 0
#define VF_VERSION_MINOR 1
#define VF_VERSION_PATCH 0

/// One number to compare in the preprocessor: 1.2.3 is 10203.
#define VF_VERSION (VF_VERSION_MAJOR * 10000 + VF_VERSION_MINOR * 100 + VF_VERSION_PATCH)
