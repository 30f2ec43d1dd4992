# NAME.cu is built by nvcc, or else as plain C++. Each but the demo checks its own result, and so is a test.
example_dependencies = {
  'chain': [],
  'demo': stb,
  'element_types': [],
  'first_steps': [],
  'fourier_filter': cufft,
  'interop': [],
  'large_files': [],
  'lattice_boltzmann': [],
  'missing_values': [],
  'own_kernels': [],
  'own_views': [],
  'recipes': [],
  'streams': [],
  'total_variation': [],
  'vision_pipeline': [],
  'writing': [],
}

applications = ['fourier_filter', 'lattice_boltzmann', 'total_variation', 'vision_pipeline']

examples = {}
foreach name, dependencies : example_dependencies
  # All but the demo compile for longer than they run. With `plain`, nvcc optimises the kernels alone.
  optimization = has_cuda and name not in applications + ['first_steps', 'large_files'] ? 'plain' : '1'
  program = executable(
    name,
    has_cuda ? name + '.cu' : fs.copyfile(name + '.cu', name + '.cpp'),
    cuda_args: name in ['demo', 'recipes'] ? [] : kernel_args,
    dependencies: [viewfuse_dep, dependencies],
    override_options: name == 'demo' ? [] : ['optimization=' + optimization],
  )
  examples += {name: program}
  if name != 'demo'
    test(name + '_example', program, suite: 'examples', timeout: 120)
  endif
endforeach

foreach name : ['mpi_heat', 'mpi_transposes']
  program = executable(name, name + '.cpp', dependencies: [viewfuse_host_dep, mpi], override_options: ['optimization=0'])
  test(name + '_example', mpirun, args: ['-n', '4', program], env: mpi_environment, suite: 'examples', timeout: 120)
endforeach

application_programs = []
foreach name : applications
  application_programs += examples[name]
endforeach
test(
  'examples_against_numpy',
  numpy_python,
  args: [files('../tests/examples_against_numpy.py'), application_programs],
  suite: 'examples',
  timeout: 300,
)

dlpack_module = shared_module(
  'dlpack_module',
  has_cuda ? 'dlpack_module.cu' : fs.copyfile('dlpack_module.cu', 'dlpack_module.cpp'),
  cuda_args: kernel_args,
  dependencies: [viewfuse_dep, dlpack],
  override_options: ['optimization=' + (has_cuda ? 'plain' : '0')],
)
test('dlpack_example', numpy_python, args: [files('dlpack_client.py'), dlpack_module, 'numpy'], suite: 'examples')

gallery = executable('gallery', 'gallery.cpp', dependencies: viewfuse_host_dep, override_options: ['optimization=0'])
test(
  'gallery',
  find_program('../scripts/draw_views.py'),
  args: ['--check', gallery, files('../docs/images/views.svg')],
  suite: 'examples',
)
