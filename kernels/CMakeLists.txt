target_sources(tallfit PRIVATE
  common/census.cpp
  cpu/affine.cpp
  cpu/census.cpp
  cpu/class_moments.cpp
  cpu/exact_gradient.cpp
  cpu/find_non_finite.cpp
  cpu/gradient.cpp
  cpu/moments.cpp
  cpu/pilots.cpp
  cpu/row_operations.cpp)

target_compile_definitions(tallfit PRIVATE ${TALLFIT_HIGHWAY_TARGETS})
# Each of these includes itself once for every Highway target.
set_source_files_properties(cpu/affine.cpp cpu/exact_gradient.cpp cpu/gradient.cpp cpu/moments.cpp
                            TARGET_DIRECTORY tallfit PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Double-double arithmetic needs each product rounded as it is written.
target_compile_options(tallfit PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>)

if(TALLFIT_HAS_CUDA)
  target_sources(tallfit PRIVATE
    cuda/affine.cu
    cuda/census.cu
    cuda/class_order.cu
    cuda/class_sums.cu
    cuda/exact_gradient.cu
    cuda/find_non_finite.cu
    cuda/gradient.cu
    cuda/moments.cu
    cuda/pilots.cu
    cuda/row_operations.cu
    cuda/scatter.cu
    cuda/scatter_plan.cpp)
endif()
