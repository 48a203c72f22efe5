# Makes the target tallfit_blas, which gives <cblas.h>, <lapack.h> and the library behind them.
add_library(tallfit_blas INTERFACE)

if(NOT TALLFIT_SCIPY_OPENBLAS)
  find_package(LAPACK REQUIRED)
  target_link_libraries(tallfit_blas INTERFACE LAPACK::LAPACK)
  return()
endif()

# This OpenBLAS starts each symbol with scipy_, so the BLAS of another package in the process cannot
# take its place. Two small headers give its routines their usual names.
set(openblas_headers ${TALLFIT_SCIPY_OPENBLAS}/include)
set(renaming_headers ${PROJECT_BINARY_DIR}/blas)

function(tallfit_write_renaming_header header family preamble)
  file(READ ${openblas_headers}/${header} declarations)
  string(REGEX MATCHALL "scipy_${family}_[a-z0-9_]+" renamings "${declarations}")
  list(REMOVE_DUPLICATES renamings)
  list(TRANSFORM renamings REPLACE "^scipy_(.+)" "#define \\1 \\0")
  list(JOIN renamings "\n" renamings)
  file(CONFIGURE OUTPUT ${renaming_headers}/${header} @ONLY
       CONTENT "#pragma once\n@preamble@\n#include_next <@header@>\n@renamings@\n")
endfunction()
tallfit_write_renaming_header(cblas.h cblas "")
tallfit_write_renaming_header(lapack.h LAPACK "#define LAPACK_GLOBAL(name, NAME) scipy_##name##_")

target_include_directories(tallfit_blas SYSTEM INTERFACE ${renaming_headers} ${openblas_headers})
target_link_libraries(tallfit_blas INTERFACE ${TALLFIT_SCIPY_OPENBLAS}/lib/libscipy_openblas.so)
