# The wheel's compiled parts: the extension with its stub, and the command.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED HINTS ${Python_SITELIB}/nanobind/cmake)

nanobind_add_module(_core STABLE_ABI NB_DOMAIN tallfit NB_SUPPRESS_WARNINGS
  bindings/arrays.cpp
  bindings/context.cpp
  bindings/descent.cpp
  bindings/module.cpp
  bindings/moments.cpp
  bindings/projections.cpp
  bindings/ranks.cpp
  bindings/regression.cpp)
tallfit_set_flags(_core)
# The library is linked in, because the wheel's C++ runtime is static and exceptions must not pass
# between two copies of it.
target_link_libraries(_core PRIVATE tallfit_objects)
target_link_options(_core PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(_core PROPERTIES LINKER_LANGUAGE CXX
                                       LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
nanobind_add_stub(_core_stub MODULE _core OUTPUT _core.pyi DEPENDS _core
                  PYTHON_PATH $<TARGET_FILE_DIR:_core>)

set(binaries _core)
if(TALLFIT_BUILD_COMMAND)
  list(APPEND binaries tallfit_command)
endif()

# If NVIDIA's wheels are installed, they come before the toolkit. PyTorch and JAX load those, and
# would fail on finding that we had loaded older libraries under the same names.
set(nvidia_wheels cu13 cuda_runtime cublas cusolver nccl)
list(TRANSFORM nvidia_wheels REPLACE ".+" "$ORIGIN/../nvidia/\\0/lib")
set_target_properties(${binaries} PROPERTIES INSTALL_RPATH "${nvidia_wheels}")

install(TARGETS ${binaries} DESTINATION tallfit)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_core.pyi DESTINATION tallfit)
