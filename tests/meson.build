# A program in C++ uses host arrays only, and is linked without the CUDA runtime to prove it. A batch includes several
# tests, which then share the time that the library takes to compile.
host_programs = {
  'backends': 'batches/backends.cpp',
  'host': 'batches/host.cpp',
  'index_check': 'index_check_test.cpp',
}
if has_cuda
  host_programs += {'fake_runtime': 'fake_runtime_test.cpp'} # it needs the runtime's headers
endif

# A .cu file covers both memory spaces. It is built by nvcc, or else as plain C++ for the host cases alone.
host_and_device_programs = {
  'calls': 'batches/calls.cu',
  'elements': 'batches/elements.cu',
  'kernels': 'batches/kernels.cu',
  'reductions': 'batches/reductions.cu',
}

any_dlpack = is_disabler(dlpack) ? [] : declare_dependency(dependencies: dlpack, compile_args: '-DHAS_DLPACK')
foreach name, source : host_and_device_programs + host_programs
  is_for_both = name in host_and_device_programs
  # Without a GPU to run on, `kernels` would only say that it was skipped, which it does as plain C++ too.
  takes_nvcc = has_cuda and is_for_both and (name != 'kernels' or get_option('test_kernels') == 'build')
  # Compiling takes far longer than running. Level 0 would make Meson ask nvcc for debug kernels; with `plain` it
  # optimises the kernels alone.
  is_plain = takes_nvcc and name not in ['kernels', 'reductions'] # those would run six times as long
  tests = executable(
    name + '_test',
    is_for_both and not takes_nvcc ? fs.copyfile(source, name + '_test.cpp') : source,
    # One element is aligned to 32 bytes, at which g++ recalls a change to its ABI in version 4.6.
    cpp_args: name == 'backends' ? cpp.get_supported_arguments('-Wno-psabi') : [],
    cuda_args: kernel_args,
    dependencies: [is_for_both ? [viewfuse_dep, any_dlpack] : viewfuse_host_dep, gtest],
    override_options: [is_plain ? 'optimization=plain' : 'optimization=1'],
  )
  test(name, tests, timeout: 600, priority: name == 'backends' ? 1 : 0)
endforeach

mpi_test = executable(
  'mpi_test',
  'mpi_test.cpp',
  dependencies: [viewfuse_host_dep, gtest, mpi],
  override_options: ['optimization=0'],
)
foreach ranks : ['1', '2', '3', '4', '5', '6', '7']
  test('mpi_on_' + ranks, mpirun, args: ['-n', ranks, mpi_test, '--gtest_color=no'], env: mpi_environment, timeout: 120)
endforeach

rounding_test = executable(
  'rounding_test',
  'rounding_test.cpp',
  cpp_args: cpp.get_supported_arguments('-march=native'),
  dependencies: [viewfuse_host_dep, gtest],
  override_options: ['optimization=2'], # the first level at which g++ fuses
)
test('rounding', rounding_test)

hidden_library = shared_module(
  'hidden_library',
  'fork/library.cpp',
  dependencies: viewfuse_host_dep,
  gnu_symbol_visibility: 'hidden',
  override_options: ['optimization=0'],
)
fork_test = executable(
  'fork_test',
  'fork/fork_test.cpp',
  cpp_args: '-DHIDDEN_LIBRARY="@0@"'.format(hidden_library.full_path()),
  dependencies: [viewfuse_host_dep, gtest],
  override_options: ['optimization=0'],
)
test('fork', fork_test, depends: hidden_library, timeout: 300)

numpy_subject = executable(
  'numpy_subject',
  'numpy_subject.cpp',
  dependencies: viewfuse_host_dep,
  override_options: ['optimization=0'],
)
test('numpy_comparison', numpy_python, args: [files('numpy_comparison.py'), numpy_subject], timeout: 300)

numbers_subjects = {'host': [fs.copyfile('numbers_subject.cu', 'numbers_subject.cpp'), viewfuse_host_dep]}
if has_cuda
  numbers_subjects += {'device': ['numbers_subject.cu', viewfuse_dep]}
endif
foreach space, program : numbers_subjects
  subject = executable(
    'numbers_subject_' + space,
    program[0],
    cuda_args: kernel_args,
    dependencies: program[1],
    override_options: ['optimization=plain'],
  )
  test('numbers_against_numpy_' + space, find_program('numbers_against_numpy.py'), args: subject, timeout: 300)
endforeach

benchmark_args = [files('benchmark_list.txt'), '--device=cpu', '--peers=numpy', '--out', meson.current_build_dir() / 'benchmark']
benchmark_args += ['--programs', '0', '10', '--bytes=3e5'] # each is checked against a plain loop
test('benchmark', numpy_python, args: [files('../benchmarks/run.py'), benchmark_args], suite: 'full', timeout: 300)

misuse = find_program('misuse.py')
headers = '-I' + meson.project_source_root() / 'include'
test('misuse', misuse, args: ['host', meson.get_compiler('cpp').cmd_array(), headers, include_args], timeout: 300)

patterns = [files('patterns_against_einops.py'), cpp.cmd_array(), headers, include_args]
test('patterns_against_einops', numpy_python, args: patterns, suite: 'full', timeout: 300)

if has_cuda
  test('misuse_cuda', misuse, args: ['cuda', nvcc.cmd_array(), headers, nvcc_include_args], timeout: 300)

  # Without optimisation nothing is inlined, so the linker chooses between the two compilers' copies of each function.
  parts = {}
  foreach name, source : {'cpp': 'plain_part.cpp', 'cuda': 'cuda_part.cu'}
    part = static_library(
      name + '_part',
      'mixed_link' / source,
      dependencies: [viewfuse_dep, gtest],
      override_options: ['optimization=plain'],
    )
    parts += {name: part.extract_all_objects(recursive: false)}
  endforeach
  # A Meson target cannot replace the project's -arch.
  oldest_part = custom_target(
    input: 'mixed_link/oldest_part.cu',
    output: 'oldest_part.o',
    depfile: 'oldest_part.d',
    command: [nvcc.cmd_array(), '-std=c++20', '-arch=compute_75', headers, nvcc_include_args]
    + ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )
  parts += {'oldest': oldest_part}
  foreach order : [['cpp', 'oldest', 'cuda'], ['cuda', 'oldest', 'cpp']]
    name = 'mixed_link_' + order[0] + '_first'
    objects = [parts[order[0]], parts[order[1]], parts[order[2]]]
    test(name, executable(name, objects: objects, dependencies: [viewfuse_dep, gtest]))
  endforeach

  hidden = {'gnu_symbol_visibility': 'hidden', 'override_options': ['optimization=0']}
  plugin = shared_library('plugin', 'shared_libraries/plugin.cpp', dependencies: viewfuse_dep, kwargs: hidden)
  program = executable(
    'shared_libraries_test',
    'shared_libraries/program.cpp',
    link_with: plugin,
    dependencies: [viewfuse_dep, gtest],
    kwargs: hidden,
  )
  test('shared_libraries', program)
endif

test('toolkit_layouts', python, args: files('packaging/toolkit_layouts.py', '../packaging/toolkit_dirs.py'))

# These need more than the build does, so only `scripts/test --full` runs them.
test('real_data', numpy_python, args: [files('real_data.py'), 'all', examples['demo']], suite: 'full', timeout: 300)
test(
  'packaging',
  find_program('packaging/run'),
  args: ['-Dcuda=' + (has_cuda ? 'enabled' : 'disabled'), '-Dcccl_dir=' + get_option('cccl_dir')],
  suite: 'full',
  priority: 1, # the longest, which would otherwise run last and alone
  timeout: 600,
)
add_test_setup('quick', exclude_suites: 'full', is_default: true)
add_test_setup('full')
