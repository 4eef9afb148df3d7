# The receiver's libraries, gathered as the target qcrx_dependencies.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
# From its cache, CMake orders these flags differently, and the second build would compile everything again.
unset(packaged_FOUND CACHE)
pkg_check_modules(packaged REQUIRED IMPORTED_TARGET libzmq jansson fftw3f libmicrohttpd libarchive)

# Debian 12 has no pkg-config file for these.
find_library(liquid_library liquid REQUIRED)
find_library(iniparser_library iniparser REQUIRED)
find_library(fftw_threads_library fftw3f_threads REQUIRED)

add_library(qcrx_dependencies INTERFACE)
target_link_libraries(qcrx_dependencies INTERFACE
    ${liquid_library} ${iniparser_library} ${fftw_threads_library} PkgConfig::packaged)

# liquid-dsp 1.3, which Ubuntu 22.04 has, lacks pi/4-DQPSK and calls modemcf "modem".
find_file(liquid_header liquid/liquid.h REQUIRED)
file(STRINGS ${liquid_header} liquid_1_3 REGEX "define +LIQUID_VERSION +\"1\\.3\\.")
if(liquid_1_3)
    target_compile_definitions(qcrx_dependencies INTERFACE modemcf=modem LIQUID_MODEM_PI4DQPSK=LIQUID_MODEM_DPSK4)
    foreach(method create destroy get_bps modulate demodulate_soft)
        target_compile_definitions(qcrx_dependencies INTERFACE modemcf_${method}=modem_${method})
    endforeach()
endif()
