# Sets TALLFIT_HAS_CUDA, and if it is true enables the language and finds the toolkit.

set(TALLFIT_HAS_CUDA ${TALLFIT_CUDA})
if(TALLFIT_CUDA STREQUAL "AUTO")
  include(CheckLanguage)
  check_language(CUDA)
  set(TALLFIT_HAS_CUDA OFF)
  if(CMAKE_CUDA_COMPILER)
    execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_banner)
    if(nvcc_banner MATCHES "release ([0-9]+)" AND CMAKE_MATCH_1 GREATER_EQUAL 12)
      set(TALLFIT_HAS_CUDA ON)
    else()
      message(WARNING "${CMAKE_CUDA_COMPILER} is older than CUDA 12")
    endif()
  endif()
endif()
if(NOT TALLFIT_HAS_CUDA)
  message(STATUS "tallfit: building for the CPU only")
  return()
endif()

# Machine code and PTX for Turing, Ampere (which Ada runs too) and Hopper. Later cards use the PTX.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75 80 90 CACHE STRING "CUDA architectures")
endif()
enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)
set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)

# CMake 3.25.1 does not know nvcc's C++20 flag.
if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
