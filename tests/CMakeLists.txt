find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

add_library(test_support OBJECT
  support/exact_solve.cpp
  support/ranks_check.cpp
  support/reference.cpp
  support/simulator.cpp
  support/test_data.cpp)
tallfit_set_flags(test_support)
target_link_libraries(test_support PUBLIC tallfit::tallfit Boost::headers GTest::gmock fmt::fmt
                                          nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
# Tests spend their time in the library, so optimising them further would only slow the build.
target_compile_options(test_support PRIVATE -Og)

add_executable(tallfit_tests
  affine_test.cpp
  bad_input_test.cpp
  buffer_test.cpp
  cost_model_test.cpp
  cpu_guesses_test.cpp
  descent_test.cpp
  descent_defaults_test.cpp
  device_group_test.cpp
  gradient_test.cpp
  hard_lda_test.cpp
  hard_regression_test.cpp
  inference_test.cpp
  instruction_sets_test.cpp
  lda_test.cpp
  many_hard_rows_test.cpp
  model_file_test.cpp
  moments_test.cpp
  out_of_core_test.cpp
  pca_test.cpp
  precision_test.cpp
  properties_test.cpp
  reference_test.cpp
  regression_test.cpp
  resources_test.cpp
  ridge_path_test.cpp
  score_tiles_test.cpp
  streaming_test.cpp
  threads_test.cpp
  views_test.cpp
  ${PROJECT_SOURCE_DIR}/src/core/cost_model.cpp)  # The library does not export it.
tallfit_set_flags(tallfit_tests)
target_link_libraries(tallfit_tests PRIVATE test_support GTest::gmock_main rapidcheck hwy::hwy)
target_compile_definitions(tallfit_tests PRIVATE TALLFIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                 ${TALLFIT_HIGHWAY_TARGETS})
target_compile_options(tallfit_tests PRIVATE -Og)
target_precompile_headers(tallfit_tests PRIVATE <gmock/gmock.h> <filesystem> <random>)

if(TALLFIT_HAS_CUDA)
  target_sources(tallfit_tests PRIVATE cuda_pipeline_test.cpp cuda_runtime_test.cpp
                                       precision_paths_test.cpp traffic_test.cpp)
  target_link_libraries(tallfit_tests PRIVATE CUDA::cudart)
endif()
if(TALLFIT_BUILD_COMMAND)
  target_sources(tallfit_tests PRIVATE command_bench_test.cpp
                                       command_columns_test.cpp command_csv_test.cpp command_npy_test.cpp
                                       command_streaming_test.cpp command_test.cpp support/command.cpp)
  target_compile_definitions(tallfit_tests PRIVATE TALLFIT_COMMAND="$<TARGET_FILE:tallfit_command>")
  add_dependencies(tallfit_tests tallfit_command)
  add_subdirectory(fuzz)
endif()

# Every test that needs a GPU has "cuda" or "Cuda" in its name.
gtest_discover_tests(tallfit_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                     PROPERTIES ENVIRONMENT "RC_PARAMS=seed=2026 max_success=25")

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX)
if(MPI_FOUND AND NOT TALLFIT_SANITIZE)  # Open MPI's own leaks would fail it.
  add_executable(mpi_test mpi_test.cpp)
  tallfit_set_flags(mpi_test)
  target_link_libraries(mpi_test PRIVATE test_support MPI::MPI_CXX)
  add_dependencies(tallfit_tests mpi_test)
  add_test(NAME Mpi.ThreeRanks COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3
                                       $<TARGET_FILE:mpi_test>)
  # Containers run as root, on few cores, and may not read each other's memory.
  set(open_mpi OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_btl=self,vader
               OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_rmaps_base_oversubscribe=1)
  set_tests_properties(Mpi.ThreeRanks PROPERTIES ENVIRONMENT "${open_mpi}" TIMEOUT 300)
endif()

# Each public header compiles alone, with nothing but the standard library.
file(GLOB public_headers ${PROJECT_SOURCE_DIR}/include/tallfit/*.hpp)
list(FILTER public_headers EXCLUDE REGEX "/mpi.hpp$")
add_test(NAME PublicHeaders.CompileAlone
         COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -I${PROJECT_SOURCE_DIR}/include
                 -x c++ ${public_headers})

add_executable(quick_start ${PROJECT_SOURCE_DIR}/examples/quick_start.cpp)
tallfit_set_flags(quick_start)
target_link_libraries(quick_start PRIVATE tallfit::tallfit)
add_dependencies(tallfit_tests quick_start)
add_test(NAME Examples.QuickStart COMMAND quick_start)
set_tests_properties(Examples.QuickStart PROPERTIES
                     PASS_REGULAR_EXPRESSION "slopes 2, -1\n")

if(TALLFIT_HAS_CUDA)
  add_library(nvtx_printer MODULE support/nvtx_printer.cpp)
  target_link_libraries(nvtx_printer PRIVATE CUDA::toolkit)
  add_dependencies(tallfit_tests nvtx_printer)
  add_test(NAME Profiling.PassesAreNvtxRanges COMMAND quick_start)
  set_tests_properties(Profiling.PassesAreNvtxRanges PROPERTIES
                       ENVIRONMENT NVTX_INJECTION64_PATH=$<TARGET_FILE:nvtx_printer>
                       PASS_REGULAR_EXPRESSION "^[(]moments[)][(]refinement[)]")
endif()
