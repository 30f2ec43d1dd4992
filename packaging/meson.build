install_subdir('../include/viewfuse', install_dir: get_option('includedir'))

openmp_args = openmp.found() ? ['-fopenmp'] : []
nvcc_openmp_args = openmp.found() ? ['-Xcompiler=-fopenmp'] : []

# Two files, because nvcc has its own spelling of these flags, and links its runtime by itself.
pkgconfig = import('pkgconfig')
pkgconfig.generate(
  name: 'viewfuse',
  description: 'Lazy N-d array views that fuse into one kernel',
  extra_cflags: include_args + openmp_args,
  libraries: cudart_args + openmp_args,
  install_dir: get_option('datadir') / 'pkgconfig',
)
if has_toolkit
  pkgconfig.generate(
    name: 'viewfuse-nvcc',
    description: 'viewfuse, with its flags spelled for nvcc',
    extra_cflags: nvcc_include_args + nvcc_openmp_args,
    libraries: library_args + nvcc_openmp_args,
    install_dir: get_option('datadir') / 'pkgconfig',
  )
endif

# Meson's cmake module would make CMake a requirement of every build.
cmake_dir = get_option('prefix') / get_option('datadir') / 'cmake/viewfuse'
foreach file : ['viewfuseConfig.cmake', 'viewfuseConfigVersion.cmake']
  configure_file(
    input: file + '.in',
    output: file,
    configuration: {
      'VERSION': meson.project_version(),
      'INCLUDE_DIR': fs.relative_to(get_option('prefix') / get_option('includedir'), cmake_dir),
      'DEPENDENCY_DIRS': ';'.join(include_dirs),
      'LIBRARIES': ';'.join(cudart_args + openmp_args),
      'OPENMP_ARGS': ';'.join(openmp_args),
      'NVCC_OPENMP_ARGS': ';'.join(nvcc_openmp_args),
    },
    install_dir: cmake_dir,
  )
endforeach
