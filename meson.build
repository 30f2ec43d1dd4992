project(
  'viewfuse',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.7',
  default_options: ['buildtype=release', 'b_ndebug=if-release', 'cpp_std=c++20', 'cuda_std=c++20', 'warning_level=2'],
)

fs = import('fs')
cpp = meson.get_compiler('cpp')

openmp = dependency('openmp', language: 'cpp', required: get_option('openmp'))
summary('OpenMP', openmp.found(), bool_yn: true)

# Not dependency('boost'), which finds nothing unless a compiled Boost library is installed too.
cpp.has_header('boost/hana.hpp', required: true)
# Conda, for one, names Boost's directory only in CXXFLAGS, which nvcc does not read.
include_dirs = []
foreach arg : get_option('cpp_args')
  dir = arg.startswith('-I') ? arg.substring(2) : arg.replace('-isystem', '')
  # Naming /usr/include again would break the standard headers' #include_next.
  if fs.is_file(dir / 'boost/hana.hpp') and not fs.is_samepath(dir, '/usr/include')
    include_dirs = [dir]
    break
  endif
endforeach

# Installing compiles nothing, so it only asks nvcc questions. A machine file calls that compiler `cuda`.
nvcc_program = find_program('cuda', 'nvcc', required: get_option('cuda'))
has_toolkit = nvcc_program.found()
if has_toolkit
  release = run_command(nvcc_program, '--version', check: true).stdout().split('release ')[-1].split(',')[0]
  is_recent = release.version_compare('>=13')
  has_toolkit = get_option('cuda').require(is_recent, error_message: 'viewfuse needs CUDA 13 or later').allowed()
endif
summary('CUDA 13 or later', has_toolkit, bool_yn: true)

# nvcc knows where CCCL and the runtime are. The host compiler has to be told.
library_dirs = []
if has_toolkit
  toolkit_dirs = find_program('packaging/toolkit_dirs.py')
  include_dirs += run_command(toolkit_dirs, 'headers', nvcc_program, check: true).stdout().splitlines()
  library_dirs += run_command(toolkit_dirs, 'libraries', nvcc_program, check: true).stdout().splitlines()
elif get_option('cccl_dir') != ''
  include_dirs += get_option('cccl_dir')
endif

include_args = []
nvcc_include_args = []
foreach dir : include_dirs
  include_args += '-isystem' + dir
  nvcc_include_args += '-isystem=' + dir
endforeach
library_args = []
foreach dir : library_dirs
  library_args += '-L' + dir
endforeach
cudart_args = has_toolkit ? library_args + ['-lcudart_static', '-ldl', '-lrt', '-lpthread'] : []

assert(
  cpp.compiles('#include <cuda/version>\nstatic_assert(CCCL_MAJOR_VERSION >= 3);', args: include_args, name: 'CCCL 3'),
  'without nvcc 13, set -Dcccl_dir to the headers of CCCL 3 (pip install nvidia-cuda-cccl has them)',
)

# Enough for host arrays, which never call CUDA.
viewfuse_host_dep = declare_dependency(
  include_directories: 'include',
  compile_args: include_args,
  dependencies: openmp,
)
viewfuse_dep = declare_dependency(dependencies: viewfuse_host_dep, link_args: cudart_args)
meson.override_dependency('viewfuse', viewfuse_dep)

subdir('packaging')

if not get_option('programs') or meson.is_subproject()
  subdir_done()
endif

has_cuda = has_toolkit and add_languages('cuda', native: false, required: get_option('cuda'))
if has_toolkit and not has_cuda
  summary('GPU code', 'as Meson cannot link with this nvcc: see docs/install.md', section: 'Skipped')
endif
if has_cuda
  nvcc = meson.get_compiler('cuda')
  gpu_arch = get_option('gpu_arch')
  # With no GPU to ask, nvcc would repeat its warning for each file.
  trial = run_command(nvcc.cmd_array(), '-arch=' + gpu_arch, '--dryrun', '-E', '-x', 'cu', '/dev/null', check: true)
  if trial.stderr().contains('Cannot find valid GPU')
    gpu_arch = 'sm_90'
    summary('GPU architecture', 'sm_90, as there is no GPU here; -Dgpu_arch chooses another')
  endif
  add_project_arguments('-arch=' + gpu_arch, '--extended-lambda', language: 'cuda')
  add_project_link_arguments('-arch=' + gpu_arch, language: 'cuda')
  add_project_arguments('-Xcompiler=-Wshadow', language: 'cuda')
  if get_option('werror') # Meson makes errors of only three of nvcc's own warnings
    add_project_arguments('-Werror=all-warnings', language: 'cuda')
  endif
endif
add_project_arguments('-Wshadow', language: 'cpp')

# For the programs whose kernels others have too. nvcc still instantiates them, and warns, in two thirds of the time.
kernel_args = get_option('test_kernels') == 'check' ? ['-fdevice-syntax-only'] : []

# Each of these that is missing becomes a disabler, which leaves out whatever uses it.
optional = get_option('optional_programs')

dlpack_args = get_option('dlpack_dir') == '' ? [] : ['-isystem' + get_option('dlpack_dir')]
has_dlpack = cpp.has_header_symbol('dlpack/dlpack.h', 'DLPACK_MAJOR_VERSION', args: dlpack_args, required: optional)
dlpack = has_dlpack ? declare_dependency(compile_args: dlpack_args) : disabler()

python = find_program('python3')
numpy_version = run_command(python, '-c', 'import numpy; print(numpy.__version__)', check: false).stdout().strip()
has_numpy = numpy_version.version_compare('>=2')
numpy_python = optional.require(has_numpy, error_message: 'python3 lacks NumPy 2').allowed() ? python : disabler()

stb = dependency('stb', static: true, include_type: 'system', required: optional, disabler: true)
gtest = declare_dependency(
  dependencies: [
    dependency('gtest', main: true, include_type: 'system', required: optional, disabler: true),
    dependency('gmock', include_type: 'system', required: optional, disabler: true),
  ],
)
cufft = declare_dependency(
  dependencies: has_cuda ? cpp.find_library('cufft', dirs: library_dirs, required: optional, disabler: true) : [],
)

mpi = dependency('mpi', language: 'cpp', include_type: 'system', required: optional, disabler: true)
mpirun = find_program('mpirun', required: optional, disabler: true)

# Open MPI refuses root, and more ranks than cores, unless it is told otherwise.
mpi_environment = {
  'OMPI_ALLOW_RUN_AS_ROOT': '1',
  'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM': '1',
  'OMPI_MCA_rmaps_base_oversubscribe': '1',
  'PRTE_MCA_rmaps_default_mapping_policy': ':oversubscribe',
  'OMP_NUM_THREADS': '1',
}

foreach programs, need : {
  'mpi_test and the MPI examples': [is_disabler(mpi) or is_disabler(mpirun), 'MPI'],
  'the tests of interop, and dlpack_example': [is_disabler(dlpack), 'DLPack 1.x (-Ddlpack_dir)'],
  'demo': [is_disabler(stb), 'stb'],
  'fourier_filter and examples_against_numpy': [is_disabler(cufft), 'cuFFT'],
  'tests in C++': [is_disabler(gtest), 'GoogleTest and GoogleMock'],
  'tests that use NumPy': [is_disabler(numpy_python), 'NumPy 2'],
}
  if need[0]
    summary(programs, 'for want of ' + need[1], section: 'Skipped')
  endif
endforeach

subdir('examples')
subdir('tests')
