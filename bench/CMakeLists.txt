find_package(benchmark REQUIRED)

add_executable(tallfit_bench
  baselines.cpp
  cpu_ceilings.cpp
  main.cpp
  workload.cpp)
set_source_files_properties(cpu_ceilings.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
tallfit_set_flags(tallfit_bench)
target_link_libraries(tallfit_bench PRIVATE tallfit::tallfit benchmark::benchmark fmt::fmt hwy::hwy
                                            LAPACK::LAPACK OpenMP::OpenMP_CXX)
target_compile_definitions(tallfit_bench PRIVATE ${TALLFIT_HIGHWAY_TARGETS})

if(TALLFIT_HAS_CUDA)
  target_sources(tallfit_bench PRIVATE gpu_ceilings.cu)
  target_link_libraries(tallfit_bench PRIVATE CUDA::cudart CUDA::cublas)
  target_compile_definitions(tallfit_bench PRIVATE TALLFIT_HAS_CUDA)
endif()
