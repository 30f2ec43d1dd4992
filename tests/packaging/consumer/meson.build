project('consumer', 'cpp', default_options: ['cpp_std=c++20', 'cuda_std=c++20', 'buildtype=plain'])

viewfuse = dependency('viewfuse', fallback: 'viewfuse')

executable('by_gcc', 'consumer.cpp', dependencies: viewfuse)
if import('fs').exists('consumer.cu')
  add_languages('cuda', native: false)
  executable('by_nvcc', 'consumer.cu', dependencies: viewfuse)
endif
