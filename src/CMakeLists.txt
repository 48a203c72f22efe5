target_sources(tallfit_objects PRIVATE
  algebra/dense.cpp
  algebra/pivoted_cholesky.cpp
  algebra/rank.cpp
  algebra/whitener.cpp
  core/backends.cpp
  core/buffer.cpp
  core/call.cpp
  core/context.cpp
  core/cost_model.cpp
  core/device.cpp
  core/dlpack.cpp
  core/error_report.cpp
  core/matrix.cpp
  core/non_finite.cpp
  core/packed_rows.cpp
  core/passes.cpp
  core/peers.cpp
  core/text_table.cpp
  cpu/backend.cpp
  descent/batch_step.cpp
  descent/columns.cpp
  descent/curvature.cpp
  descent/descent.cpp
  descent/descent_results.cpp
  descent/landscape.cpp
  descent/rates.cpp
  descent/run_tracks.cpp
  descent/tracks.cpp
  files/atomic_write.cpp
  files/mapped_file.cpp
  files/model_file.cpp
  files/safetensors.cpp
  group/device_group.cpp
  group/shared_memory.cpp
  models/affine.cpp
  models/between_classes.cpp
  models/cross_validation.cpp
  models/float64_refinement.cpp
  models/inference.cpp
  models/lda_apply.cpp
  models/lda_covariance.cpp
  models/lda_directions.cpp
  models/lda_fit.cpp
  models/model_shapes.cpp
  models/narrow_lda.cpp
  models/narrow_solves.cpp
  models/normal_equation.cpp
  models/pca.cpp
  models/refinement.cpp
  models/refinement_choice.cpp
  models/regression_apply.cpp
  models/regression_fit.cpp
  models/regression_solve.cpp
  models/residuals.cpp
  models/ridge_path.cpp
  models/shrinkage.cpp
  models/summary_text.cpp
  moments/census_guess.cpp
  moments/corrected_factor.cpp
  moments/evidence.cpp
  moments/gathered.cpp
  moments/gradient_pass.cpp
  moments/measure.cpp
  moments/merge.cpp
  moments/moments.cpp
  moments/moments_data.cpp
  moments/queued_moments.cpp
  moments/scatter_factor.cpp
  moments/triangular_factor.cpp
  moments/updates.cpp)

if(TALLFIT_HAS_CUDA)
  target_sources(tallfit_objects PRIVATE
    cuda/backend.cpp
    cuda/card.cpp
    cuda/check.cpp
    cuda/chunks.cpp
    cuda/deferred_steps.cpp
    cuda/dense_algebra.cpp
    cuda/nvtx.cpp
    cuda/queue.cpp)
  target_link_libraries(tallfit_objects PUBLIC CUDA::cudart ${CMAKE_DL_LIBS})
else()
  target_sources(tallfit_objects PRIVATE cuda/no_cuda.cpp)
endif()

if(TALLFIT_HAS_CUDA AND TALLFIT_NCCL)
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
endif()
if(TALLFIT_HAS_CUDA AND TALLFIT_NCCL AND NCCL_INCLUDE_DIR)
  target_sources(tallfit_objects PRIVATE group/nccl.cpp)
  target_include_directories(tallfit_objects SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
else()
  target_sources(tallfit_objects PRIVATE group/no_nccl.cpp)
endif()

if(TALLFIT_BUILD_COMMAND OR TALLFIT_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(TALLFIT_BUILD_COMMAND)
  add_subdirectory(cli)
endif()
