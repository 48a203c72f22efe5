target_sources(tallfit PRIVATE
  algebra/dense.cpp
  algebra/rank.cpp
  algebra/whitener.cpp
  core/backends.cpp
  core/buffer.cpp
  core/call.cpp
  core/context.cpp
  core/device.cpp
  core/non_finite.cpp
  cpu/backend.cpp
  descent/batch_step.cpp
  descent/columns.cpp
  descent/curvature.cpp
  descent/descent.cpp
  descent/descent_results.cpp
  descent/landscape.cpp
  descent/tracks.cpp
  files/atomic_write.cpp
  files/mapped_file.cpp
  files/model_file.cpp
  files/safetensors.cpp
  models/affine.cpp
  models/between_classes.cpp
  models/inference.cpp
  models/lda_apply.cpp
  models/lda_covariance.cpp
  models/lda_directions.cpp
  models/lda_fit.cpp
  models/model_shapes.cpp
  models/pca.cpp
  models/refinement.cpp
  models/regression_apply.cpp
  models/regression_solve.cpp
  models/residuals.cpp
  models/ridge_path.cpp
  models/shrinkage.cpp
  moments/measure.cpp
  moments/merge.cpp
  moments/moments.cpp
  moments/triangular_factor.cpp)

if(TALLFIT_HAS_CUDA)
  target_sources(tallfit PRIVATE
    cuda/backend.cpp
    cuda/card.cpp
    cuda/check.cpp
    cuda/chunks.cpp
    cuda/dense_algebra.cpp
    cuda/host_walk.cpp
    cuda/queue.cpp)
  target_link_libraries(tallfit PRIVATE CUDA::cudart CUDA::cublas CUDA::cusolver)
else()
  target_sources(tallfit PRIVATE cuda/no_cuda.cpp)
endif()

if(TALLFIT_BUILD_COMMAND)
  add_subdirectory(cli)
endif()
