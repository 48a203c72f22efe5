target_sources(tallfit PRIVATE
  common/census.cpp
  cpu/affine.cpp
  cpu/census.cpp
  cpu/class_moments.cpp
  cpu/find_non_finite.cpp
  cpu/moments.cpp
  cpu/pilots.cpp)

# Register tiles are arrays of vectors, so their width must be known at compile time. SSSE3 would
# add a copy of every kernel for CPUs that no one fits tall data on.
target_compile_definitions(tallfit PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV|HWY_SSSE3)>")

if(TALLFIT_HAS_CUDA)
  target_sources(tallfit PRIVATE
    cuda/affine.cu
    cuda/census.cu
    cuda/class_order.cu
    cuda/class_sums.cu
    cuda/find_non_finite.cu
    cuda/moments.cu
    cuda/pilots.cu
    cuda/scatter.cu
    cuda/scatter_plan.cpp)
endif()
