target_sources(tallfit_objects PRIVATE
  common/census.cpp
  cpu/affine.cpp
  cpu/census.cpp
  cpu/class_moments.cpp
  cpu/exact_gradient.cpp
  cpu/find_non_finite.cpp
  cpu/gradient.cpp
  cpu/moments.cpp
  cpu/narrow_moments.cpp
  cpu/pack.cpp
  cpu/pilots.cpp
  cpu/pooled_moments.cpp
  cpu/row_operations.cpp
  cpu/trial_sums.cpp)

target_compile_definitions(tallfit_objects PRIVATE ${TALLFIT_HIGHWAY_TARGETS})
# Each of these includes itself once for every Highway target.
set_source_files_properties(cpu/affine.cpp cpu/exact_gradient.cpp cpu/gradient.cpp cpu/moments.cpp
                            TARGET_DIRECTORY tallfit_objects PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Double-double arithmetic needs each product rounded as it is written.
target_compile_options(tallfit_objects PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>)

if(TALLFIT_HAS_CUDA)
  target_sources(tallfit_objects PRIVATE
    cuda/affine.cu
    cuda/batch_merge.cu
    cuda/batch_survey.cu
    cuda/census.cu
    cuda/class_order.cu
    cuda/class_sums.cu
    cuda/exact_gradient.cu
    cuda/find_non_finite.cu
    cuda/gradient.cu
    cuda/moments.cu
    cuda/narrow_moments.cu
    cuda/pack.cu
    cuda/panel.cu
    cuda/panel_affine.cu
    cuda/panel_gradient.cu
    cuda/pilots.cu
    cuda/row_operations.cu
    cuda/scatter.cu
    cuda/scatter_plan.cpp
    cuda/skinny_gradient.cu
    cuda/skinny_scatter.cu
    cuda/slice_sum.cu
    cuda/upload.cu)
endif()
