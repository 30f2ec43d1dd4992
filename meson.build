project(
  'viewfuse',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.7',
  default_options: ['buildtype=release', 'b_ndebug=if-release', 'cpp_std=c++20', 'cuda_std=c++20', 'warning_level=2'],
)

fs = import('fs')

# Not dependency('boost'), which finds nothing unless a compiled Boost library is installed too.
meson.get_compiler('cpp').has_header('boost/hana.hpp', required: true)
openmp = dependency('openmp', language: 'cpp', required: get_option('openmp'))
has_cuda = add_languages('cuda', native: false, required: get_option('cuda'))

# nvcc knows where CCCL and the runtime are. The host compiler has to be told.
if has_cuda
  nvcc = meson.get_compiler('cuda')
  assert(nvcc.version().version_compare('>=13'), 'viewfuse needs CUDA 13 or later; -Dcuda=disabled builds for the CPU')
  toolkit = fs.parent(fs.parent(find_program(nvcc.cmd_array()[-1]).full_path()))
  cuda_include_dirs = [toolkit / 'include', toolkit / 'include/cccl']
  cudart_args = ['-L' + toolkit / 'lib64', '-lcudart_static', '-ldl', '-lrt', '-lpthread']
else
  assert(
    fs.is_file(get_option('cccl_dir') / 'cuda/std/array'),
    'without nvcc, set -Dcccl_dir to the headers of CCCL 3 (pip install nvidia-cuda-cccl has them)',
  )
  cuda_include_dirs = [get_option('cccl_dir')]
  cudart_args = []
endif

include_args = []
foreach dir : cuda_include_dirs
  include_args += '-isystem' + dir
endforeach

# Enough for host arrays, which never call CUDA.
viewfuse_host_dep = declare_dependency(
  include_directories: 'include',
  compile_args: include_args,
  dependencies: openmp,
)
viewfuse_dep = declare_dependency(dependencies: viewfuse_host_dep, link_args: cudart_args)
meson.override_dependency('viewfuse', viewfuse_dep)

subdir('packaging')

if get_option('programs') and not meson.is_subproject()
  if has_cuda
    add_project_arguments('-arch=' + get_option('gpu_arch'), '--extended-lambda', language: 'cuda')
    add_project_link_arguments('-arch=' + get_option('gpu_arch'), language: 'cuda')
  endif
  dlpack = declare_dependency(compile_args: '-isystem' + get_option('dlpack_dir'))
  assert(
    fs.is_file(get_option('dlpack_dir') / 'dlpack/dlpack.h'),
    'set -Ddlpack_dir to the header of DLPack 1.x (pip install apache-tvm-ffi has it), or -Dprograms=false',
  )
  subdir('examples')
  subdir('tests')
endif
