cmake_minimum_required(VERSION 3.25)
project(tallfit VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Linear regression and LDA for tall data, on NVIDIA GPUs and on the CPU")

set(TALLFIT_CUDA AUTO CACHE STRING "Build the CUDA backend: ON, OFF, or AUTO if nvcc is found")
option(TALLFIT_BUILD_COMMAND "Build the tallfit command" ${PROJECT_IS_TOP_LEVEL})
option(TALLFIT_BUILD_TESTS "Build the tests" OFF)
option(TALLFIT_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(TALLFIT_WARNINGS_AS_ERRORS "Fail the build on any warning" OFF)
option(TALLFIT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)

include(cmake/Cuda.cmake)
include(cmake/Flags.cmake)

find_package(Boost CONFIG REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(LAPACK REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(tallfit STATIC)
add_library(tallfit::tallfit ALIAS tallfit)
tallfit_set_flags(tallfit)
set_target_properties(tallfit PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_features(tallfit PUBLIC cxx_std_20)
target_include_directories(tallfit PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(tallfit PRIVATE Boost::headers fmt::fmt hwy::hwy LAPACK::LAPACK nlohmann_json::nlohmann_json
                                      OpenMP::OpenMP_CXX)
add_subdirectory(kernels)
add_subdirectory(src)

if(TALLFIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(TALLFIT_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
