cmake_minimum_required(VERSION 3.25)
project(consumer CXX)

find_package(viewfuse 0.1 REQUIRED)

add_executable(by_gcc consumer.cpp)
target_link_libraries(by_gcc PRIVATE viewfuse::viewfuse)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/consumer.cu)
  set(CMAKE_CUDA_ARCHITECTURES 75)
  enable_language(CUDA)
  add_executable(by_nvcc consumer.cu)
  target_link_libraries(by_nvcc PRIVATE viewfuse::viewfuse)
endif()
