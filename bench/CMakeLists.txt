find_package(benchmark REQUIRED)
find_package(CLI11 REQUIRED)

# It only reads flags, and its headers take long to optimise.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O1)

add_executable(tallfit_bench
  baselines.cpp
  main.cpp
  operations.cpp
  suite.cpp)
tallfit_set_flags(tallfit_bench)
target_link_libraries(tallfit_bench PRIVATE tallfit_measure tallfit_objects benchmark::benchmark
                                            CLI11::CLI11)

add_library(plain_fits MODULE plain_fits.cpp)
tallfit_set_flags(plain_fits)
target_link_libraries(plain_fits PRIVATE tallfit::tallfit)
add_dependencies(tallfit_bench plain_fits)
