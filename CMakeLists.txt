cmake_minimum_required(VERSION 3.25)
project(tallfit VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Linear regression and LDA for tall data, on NVIDIA GPUs and on the CPU")

set(TALLFIT_CUDA AUTO CACHE STRING "Build the CUDA backend: ON, OFF, or AUTO if nvcc is found")
set(TALLFIT_SCIPY_OPENBLAS "" CACHE PATH "The scipy_openblas32 package, in place of the system's BLAS")
option(TALLFIT_NCCL "Use NCCL, if its header is found" ON)
option(TALLFIT_BUILD_COMMAND "Build the tallfit command" ${PROJECT_IS_TOP_LEVEL})
option(TALLFIT_BUILD_PYTHON "Build the Python extension; pyproject.toml turns this on" OFF)
option(TALLFIT_INSTALL "Install the C++ package" ON)
option(TALLFIT_BUILD_TESTS "Build the tests" OFF)
option(TALLFIT_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(TALLFIT_WARNINGS_AS_ERRORS "Fail the build on any warning" OFF)
option(TALLFIT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(TALLFIT_FUZZ "Build the libFuzzer targets; it needs Clang, the sanitizers and the tests" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)

include(cmake/Blas.cmake)
include(cmake/Cuda.cmake)
include(cmake/Flags.cmake)

find_package(Boost CONFIG REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

# The code itself, for the library and for the project's own programs that reach inside it.
add_library(tallfit_objects OBJECT)
tallfit_set_flags(tallfit_objects)
set_target_properties(tallfit_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET hidden
  CUDA_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)
target_compile_features(tallfit_objects PUBLIC cxx_std_20)
target_include_directories(tallfit_objects PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(tallfit_objects PUBLIC Boost::headers fmt::fmt hwy::hwy tallfit_blas
                                             nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX)

# Always shared, so that a program needs neither CUDA's compiler nor any of our dependencies to link.
add_library(tallfit SHARED)
add_library(tallfit::tallfit ALIAS tallfit)
tallfit_set_flags(tallfit)
target_compile_features(tallfit PUBLIC cxx_std_20)
target_include_directories(tallfit PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(tallfit PRIVATE tallfit_objects)
target_link_options(tallfit PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(tallfit PROPERTIES LINKER_LANGUAGE CXX
                                         LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/exports.map)

add_subdirectory(kernels)
add_subdirectory(src)

if(TALLFIT_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(TALLFIT_INSTALL)
  include(cmake/Install.cmake)
endif()
if(TALLFIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(TALLFIT_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
