# NAME.cu is built by nvcc, or else as plain C++.
example_names = ['demo']

stb = dependency('stb', static: true, include_type: 'system')

examples = {}
foreach name : example_names
  source = has_cuda ? name + '.cu' : fs.copyfile(name + '.cu', name + '.cpp')
  examples += {name: executable(name, source, dependencies: [viewfuse_dep, stb])}
endforeach
