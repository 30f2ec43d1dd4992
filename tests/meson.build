# NAME_test.cpp uses host arrays only, and is linked without the CUDA runtime to prove it.
host_tests = ['differential', 'npy', 'print']

# NAME_test.cu covers both memory spaces. It is built by nvcc, or else as plain C++ for the host cases alone.
host_and_device_tests = ['differential_gpu']

gtest = [dependency('gtest', main: true, include_type: 'system'), dependency('gmock', include_type: 'system')]

programs = {}
foreach name : host_tests
  programs += {name: [name + '_test.cpp', viewfuse_host_dep]}
endforeach
foreach name : host_and_device_tests
  source = has_cuda ? name + '_test.cu' : fs.copyfile(name + '_test.cu', name + '_test.cpp')
  programs += {name: [source, viewfuse_dep]}
endforeach

foreach name, program : programs
  # Compiling takes far longer than running. Level 0 would make Meson ask nvcc for debug kernels.
  tests = executable(name + '_test', program[0], dependencies: [program[1], gtest], override_options: ['optimization=1'])
  test(name, tests, timeout: 300)
endforeach

# These need more than the build does, so only `scripts/test --full` runs them.
test('real_data', find_program('real_data.py'), args: ['all', examples['demo']], suite: 'full', timeout: 300)
test(
  'packaging',
  find_program('packaging/run'),
  args: ['-Dcuda=' + (has_cuda ? 'enabled' : 'disabled'), '-Dcccl_dir=' + get_option('cccl_dir')],
  suite: 'full',
  timeout: 600,
)
add_test_setup('quick', exclude_suites: 'full', is_default: true)
add_test_setup('full')
