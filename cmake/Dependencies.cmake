# The receiver's libraries, gathered as the target qcrx_dependencies.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(packaged REQUIRED IMPORTED_TARGET libzmq jansson fftw3f libmicrohttpd libarchive)

# Debian 12 has no pkg-config file for these.
find_library(liquid_library liquid REQUIRED)
find_library(iniparser_library iniparser REQUIRED)
find_library(fftw_threads_library fftw3f_threads REQUIRED)

add_library(qcrx_dependencies INTERFACE)
target_link_libraries(qcrx_dependencies INTERFACE
    ${liquid_library} ${iniparser_library} ${fftw_threads_library} PkgConfig::packaged)
