# What `tallfit bench` and the programs in bench/ share. It is no part of the library.
add_library(tallfit_measure OBJECT
  cpu_ceilings.cpp
  fits.cpp
  random_rows.cpp
  shapes.cpp
  survey.cpp
  workload.cpp)
set_source_files_properties(cpu_ceilings.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
tallfit_set_flags(tallfit_measure)
target_compile_definitions(tallfit_measure PRIVATE ${TALLFIT_HIGHWAY_TARGETS})
target_link_libraries(tallfit_measure PUBLIC tallfit_objects)

if(TALLFIT_HAS_CUDA)
  target_sources(tallfit_measure PRIVATE gpu_ceilings.cu pinning.cpp)
else()
  target_sources(tallfit_measure PRIVATE no_cuda.cpp)
endif()
