# A user's project on an installed libtandem_mpi.
cmake_minimum_required(VERSION 3.25)
project(consumer C)

find_package(tandem 1.0 REQUIRED COMPONENTS mpi)
add_executable(impulse impulse.c)
target_link_libraries(impulse PRIVATE tandem::mpi)
