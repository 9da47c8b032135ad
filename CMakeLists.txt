# For FetchContent and add_subdirectory: the same targets as the package that `make install` writes.
cmake_minimum_required(VERSION 3.16)

file(STRINGS Cargo.toml version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Cargo.toml)
project(timewheel VERSION ${version} LANGUAGES NONE)

find_program(TIMEWHEEL_CARGO cargo)
if(NOT TIMEWHEEL_CARGO)
  message(FATAL_ERROR "libtimewheel: building from source needs Rust, but cargo is not on PATH")
endif()

set(out "${PROJECT_BINARY_DIR}/dist")
set(shared "${out}/libtimewheel.so.${PROJECT_VERSION}")
set(archive "${out}/libtimewheel.a")
set(native "${out}/timewheel.ld")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.rs packaging/*.sh)
add_custom_command(
  OUTPUT "${shared}" "${archive}" "${native}"
  COMMAND "${CMAKE_COMMAND}" -E env "CARGO=${TIMEWHEEL_CARGO}"
          sh "${PROJECT_SOURCE_DIR}/packaging/build.sh" "${out}"
  DEPENDS ${sources} Cargo.toml Cargo.lock build.rs cbindgen.toml
  VERBATIM)
add_custom_target(timewheel_build ALL DEPENDS "${shared}" "${archive}" "${native}")

add_library(timewheel::timewheel SHARED IMPORTED GLOBAL)
set_target_properties(timewheel::timewheel PROPERTIES
  IMPORTED_LOCATION "${shared}"
  IMPORTED_SONAME "libtimewheel.so.${PROJECT_VERSION_MAJOR}"
  INTERFACE_INCLUDE_DIRECTORIES "${PROJECT_SOURCE_DIR}/include")
add_dependencies(timewheel::timewheel timewheel_build)

add_library(timewheel::static STATIC IMPORTED GLOBAL)
set_target_properties(timewheel::static PROPERTIES
  IMPORTED_LOCATION "${archive}"
  INTERFACE_INCLUDE_DIRECTORIES "${PROJECT_SOURCE_DIR}/include"
  INTERFACE_LINK_LIBRARIES "${native}")
add_dependencies(timewheel::static timewheel_build)
