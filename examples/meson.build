stb = dependency('stb', static: true, include_type: 'system')
cufft = declare_dependency(link_args: has_cuda ? ['-lcufft'] : [])

# NAME.cu is built by nvcc, or else as plain C++. Each but the demo checks its own result, and so is a test.
example_dependencies = {
  'demo': stb,
  'element_types': [],
  'fourier_filter': cufft,
  'lattice_boltzmann': [],
  'missing_values': [],
  'own_kernels': [],
  'own_views': [],
  'total_variation': [],
  'vision_pipeline': [],
  'writing': [],
}

examples = {}
foreach name, dependencies : example_dependencies
  source = has_cuda ? name + '.cu' : fs.copyfile(name + '.cu', name + '.cpp')
  program = executable(
    name,
    source,
    dependencies: [viewfuse_dep, dependencies],
    build_rpath: has_cuda ? toolkit / 'lib64' : '',
  )
  examples += {name: program}
  if name != 'demo'
    test(name, program, suite: 'examples', timeout: 120)
  endif
endforeach

applications = []
foreach name : ['fourier_filter', 'lattice_boltzmann', 'total_variation', 'vision_pipeline']
  applications += examples[name]
endforeach
test('examples_against_numpy', find_program('../tests/examples_against_numpy.py'), args: applications, suite: 'full', timeout: 300)
