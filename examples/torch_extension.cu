// A PyTorch operator. torch_extension.py builds it and calls it.

#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

#include <ATen/ops/empty.h>

#include <viewfuse/viewfuse.hpp>
namespace vf = viewfuse;

auto ref_to(const at::Tensor& t) {
  TORCH_CHECK(t.dim() == 2 && t.scalar_type() == at::kFloat, "expected a matrix of floats");
  return vf::device_ref(t.data_ptr<float>(), {t.size(0), t.size(1)}, {t.stride(0), t.stride(1)});
}

at::Tensor laplacian(const at::Tensor& image) {
  const c10::cuda::CUDAGuard on_its_gpu(image.device());
  const auto u = ref_to(image);
  const auto at = [&](int y, int x) { return vf::circshifted(u, {y, x}); };
  at::Tensor result = at::empty(image.sizes(), image.options());
  vf::collect_into(ref_to(result), at(1, 0) + at(-1, 0) + at(0, 1) + at(0, -1) - 4 * u,
                   c10::cuda::getCurrentCUDAStream().stream());
  return result;
}

TORCH_LIBRARY(viewfuse_example, library) {
  library.def("laplacian(Tensor image) -> Tensor");
  library.impl("laplacian", c10::kCUDA, laplacian);
}
