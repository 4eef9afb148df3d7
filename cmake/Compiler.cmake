# Language level, warnings, sanitizers, and which source files suit this processor.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
# As fast as "hidden", and leaves it to each library's export list what it shows.
set(CMAKE_C_VISIBILITY_PRESET protected)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
set(c_options -Wall -Wextra -Wshadow -Wvla -Wstrict-prototypes -Wmissing-prototypes
    -fno-math-errno -fno-trapping-math -fopenmp-simd)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    # Samples are cleaned on entry, so complex products need no rescue from NaN.
    list(APPEND c_options -fcx-limited-range -ffp-contract=fast)
    list(APPEND c_options -Wno-psabi) # Its notes are about linking with code from before GCC 4.4.
else()
    list(APPEND c_options -Wno-pass-failed) # A simd pragma that it cannot follow is only a hint.
endif()
if(QCRX_WERROR)
    list(APPEND c_options -Werror)
endif()
if(QCRX_SANITIZE)
    list(APPEND c_options -fsanitize=${QCRX_SANITIZE} -fno-sanitize-recover=all -g1 -DQCRX_SANITIZED)
    add_link_options(-fsanitize=${QCRX_SANITIZE})
endif()
if(QCRX_SANITIZE MATCHES thread AND CMAKE_C_COMPILER_ID STREQUAL "Clang")
    # Else it takes what libzmq gets from `new` for libstdc++'s doing, which tests/tsan.supp does not excuse.
    add_link_options(-fsanitize-link-c++-runtime)
    link_libraries(stdc++)
endif()
if(QCRX_FUZZ)
    list(APPEND c_options -fsanitize=fuzzer-no-link)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_options}>")
add_link_options(-Wl,--as-needed)

# Lists the sources under some folders. A file's ending says what it needs: _avx2.c, _avx512.c and
# _neon.c an instruction set; .cu and _cuda.c, like all of src/ldpc_cuda/, the CUDA Toolkit.
function(qcrx_sources result)
    set(sources "")
    foreach(folder ${ARGN})
        file(GLOB_RECURSE found CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
            ${PROJECT_SOURCE_DIR}/${folder}/*.c ${PROJECT_SOURCE_DIR}/${folder}/*.cu)
        list(APPEND sources ${found})
    endforeach()
    if(NOT QCRX_HAVE_CUDA)
        list(FILTER sources EXCLUDE REGEX "\\.cu$|_cuda\\.c$|^src/ldpc_cuda/")
    endif()
    if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
        list(FILTER sources EXCLUDE REGEX "_avx(2|512)\\.c$")
    endif()
    if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
        list(FILTER sources EXCLUDE REGEX "_neon\\.c$")
    endif()
    list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/)
    foreach(source ${sources})
        if(source MATCHES "_avx2\\.c$")
            set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
        elseif(source MATCHES "_avx512\\.c$")
            set_source_files_properties(${source} PROPERTIES
                COMPILE_OPTIONS "-mavx512f;-mavx512bw;-mavx512vl;-mavx512dq;-mfma")
        endif()
    endforeach()
    set(${result} ${sources} PARENT_SCOPE)
endfunction()
