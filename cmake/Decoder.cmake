# libqcrx, the decoder, which has no radio dependency; qcrx_decoder is the same with its insides showing.
# Its host code is built first, because that writes the source of the 5G NR kernels.

# Both libraries hold a copy of src/base, but for its one piece of state: the last error is libqcrx's alone.
qcrx_sources(base_sources src/base)
set(error_source ${PROJECT_SOURCE_DIR}/src/base/error.c)
list(REMOVE_ITEM base_sources ${error_source})

qcrx_sources(host_sources src/util_kernels src/ldpc src/ldpc_cpu src/ldpc_cuda)
set(kernel_sources ${host_sources})
list(FILTER host_sources EXCLUDE REGEX "\\.cu$")
list(FILTER kernel_sources INCLUDE REGEX "\\.cu$")

find_package(Threads REQUIRED)
add_library(qcrx_usage INTERFACE)
target_include_directories(qcrx_usage INTERFACE include src)
target_compile_definitions(qcrx_usage INTERFACE
    QCRX_HAVE_CUDA=$<BOOL:${QCRX_HAVE_CUDA}> QCRX_VERSION_TEXT="${PROJECT_VERSION}")
target_link_libraries(qcrx_usage INTERFACE Threads::Threads m ${CMAKE_DL_LIBS})

add_library(qcrx_base OBJECT ${base_sources})
target_link_libraries(qcrx_base PRIVATE qcrx_usage)
add_library(qcrx_host STATIC ${host_sources} ${error_source} $<TARGET_OBJECTS:qcrx_base>)
target_link_libraries(qcrx_host PUBLIC qcrx_usage)
qcrx_embed(qcrx_host embedded_code_tables data/codes "*.txt" "*.hex" "*.tsv")
set(decoder_objects $<TARGET_OBJECTS:qcrx_host> $<TARGET_OBJECTS:qcrx_base>)

if(QCRX_HAVE_CUDA)
    target_link_libraries(qcrx_usage INTERFACE CUDA::cudart_static)
    qcrx_embed(qcrx_host embedded_kernel_sources src/ldpc_cuda check_node.cuh job.cuh job.h ptx.cuh
        layered/frame_group.cuh layered/frame_map.h layered/solve.cuh layered/generator/*.cuh layered/jit/*.cuh)

    add_executable(qcrx_write_kernel packaging/write_kernel.c)
    target_link_libraries(qcrx_write_kernel PRIVATE qcrx_host)
    foreach(variant sum_product offset_min_sum min_sum)
        # A source that comes out the same keeps its date, and is not compiled again.
        set(source ${PROJECT_BINARY_DIR}/generated/any_lifting_${variant}.cu)
        add_custom_command(OUTPUT ${source} DEPENDS qcrx_write_kernel VERBATIM
            COMMAND qcrx_write_kernel ${variant} ${source}.new
            COMMAND ${CMAKE_COMMAND} -E copy_if_different ${source}.new ${source})
        list(PREPEND kernel_sources ${source})
    endforeach()
    add_library(qcrx_kernels OBJECT ${kernel_sources})
    target_link_libraries(qcrx_kernels PRIVATE qcrx_usage)
    list(APPEND decoder_objects $<TARGET_OBJECTS:qcrx_kernels>)
endif()

add_library(qcrx_decoder STATIC ${decoder_objects})
target_link_libraries(qcrx_decoder PUBLIC qcrx_usage)

# Both forms hold the CUDA runtime, so that a program needs no toolkit to link and no driver to start.
set(runtime_archives "")
set(decoder_system_libraries m pthread dl)
if(QCRX_HAVE_CUDA)
    set(runtime_archives $<TARGET_FILE:CUDA::cudart_static>)
    list(APPEND decoder_system_libraries rt stdc++)
endif()
qcrx_public_library(qcrx EXPORT_NAME qcrx FILE_NAME qcrx OBJECTS ${decoder_objects} ARCHIVE qcrx_decoder
    HOLDS ${runtime_archives} SYSTEM_LIBRARIES ${decoder_system_libraries})

# What the receiver, the program and the Python package add to the decoder, with no other library.
set(ini_sources ${PROJECT_SOURCE_DIR}/src/options/ini.c ${PROJECT_SOURCE_DIR}/src/options/ini_lines.c)
qcrx_sources(option_sources src/options)
list(REMOVE_ITEM option_sources ${ini_sources}) # Only the program reads INI files.
qcrx_sources(measuring_sources src/measure/link src/measure/ber)
qcrx_sources(bench_kernels src/measure/bench)
list(FILTER bench_kernels INCLUDE REGEX "\\.cu$") # Here, so that the two programs of a wheel share them.
list(APPEND measuring_sources ${bench_kernels} ${PROJECT_SOURCE_DIR}/src/measure/record.c)
add_library(qcrx_options OBJECT EXCLUDE_FROM_ALL ${option_sources})
add_library(qcrx_measuring OBJECT EXCLUDE_FROM_ALL ${measuring_sources})
target_link_libraries(qcrx_options PRIVATE qcrx_usage)
target_link_libraries(qcrx_measuring PRIVATE qcrx_usage)
