# Sets QCRX_HAVE_CUDA, and the GPU generations to build for.

include(CheckLanguage)
include(${CMAKE_CURRENT_LIST_DIR}/CudaGenerations.cmake)

set(QCRX_GPUS here CACHE STRING "GPU generations, unless CMAKE_CUDA_ARCHITECTURES names them: here, usual or all")
if(NOT QCRX_GPUS MATCHES "^(here|usual|all)$")
    message(FATAL_ERROR "QCRX_GPUS is \"${QCRX_GPUS}\", and must be \"here\", \"usual\" or \"all\". "
        "To name generations, use -DCMAKE_CUDA_ARCHITECTURES.")
endif()

# Leaves in CMAKE_CUDA_COMPILER the first nvcc that will do. No other is remembered, so the search is made
# afresh until one does.
function(qcrx_find_nvcc)
    set(named "${CMAKE_CUDA_COMPILER}")
    string(REPLACE ":" ";" folders "$ENV{PATH}")
    foreach(root $ENV{CUDA_PATH} $ENV{CUDAToolkit_ROOT} ${CUDAToolkit_ROOT})
        list(PREPEND folders ${root}/bin)
    endforeach()
    list(APPEND folders /usr/local/cuda/bin) # NVIDIA's packages do not put nvcc on the PATH.
    list(TRANSFORM folders APPEND /nvcc)
    set(candidates ${named} $ENV{CUDACXX} ${folders})
    list(REMOVE_DUPLICATES candidates)

    set(refusals "")
    foreach(nvcc ${candidates})
        get_filename_component(program "${nvcc}" PROGRAM PROGRAM_ARGS flags) # CUDACXX may hold flags.
        execute_process(COMMAND "${program}" --version OUTPUT_VARIABLE banner ERROR_QUIET)
        string(REGEX MATCH "release ([0-9.]+)" release "${banner}")
        set(version "${CMAKE_MATCH_1}")
        if(release AND version VERSION_GREATER_EQUAL 12 AND nvcc STREQUAL named)
            return()
        endif()
        unset(CMAKE_CUDA_COMPILER)
        unset(CMAKE_CUDA_COMPILER CACHE)
        if(NOT release)
            if(named AND nvcc STREQUAL named)
                string(APPEND refusals "${nvcc} does not run. ")
            endif()
        elseif(version VERSION_LESS 12)
            string(APPEND refusals "${nvcc} is from CUDA ${version}, and 12 or later is needed. ")
        else()
            set(ENV{CUDACXX} "${nvcc}")
            check_language(CUDA)
            if(CMAKE_CUDA_COMPILER)
                break()
            endif()
            string(APPEND refusals "${nvcc} cannot compile here; it may not accept this C++ compiler. ")
            unset(CMAKE_CUDA_COMPILER)
            unset(CMAKE_CUDA_COMPILER CACHE)
        endif()
    endforeach()
    if(refusals AND CMAKE_CUDA_COMPILER)
        message(WARNING "${refusals}Using ${CMAKE_CUDA_COMPILER}.")
    elseif(refusals)
        message(WARNING "${refusals}Building for the CPU only.")
    endif()
endfunction()

set(QCRX_HAVE_CUDA OFF)
set(gpu_summary "")
if(QCRX_CUDA AND NOT CMAKE_CUDA_COMPILER_LOADED)
    qcrx_find_nvcc()
elseif(QCRX_CUDA AND CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12) # A parent project chose it.
    message(WARNING "${CMAKE_CUDA_COMPILER} is from CUDA ${CMAKE_CUDA_COMPILER_VERSION}, and 12 or later is needed. "
        "Building for the CPU only.")
    set(QCRX_CUDA OFF)
endif()
if(QCRX_CUDA AND CMAKE_CUDA_COMPILER)
    set(QCRX_HAVE_CUDA ON)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT "$ENV{CUDAARCHS}" STREQUAL "")
        set(CMAKE_CUDA_ARCHITECTURES "$ENV{CUDAARCHS}" CACHE STRING "CUDA architectures")
    endif()
    if("${CMAKE_CUDA_ARCHITECTURES}" STREQUAL "")
        # Our choice is never cached, so the next configure sees a new card.
        qcrx_choose_generations(CMAKE_CUDA_ARCHITECTURES gpu_summary ${CMAKE_CUDA_COMPILER} ${QCRX_GPUS}
            /proc/device-tree)
        string(COMPARE EQUAL ${QCRX_GPUS} all CPACK_QCRX_HOLDS_ALL_GPUS)
    else()
        string(REPLACE ";" ", " gpu_summary "${CMAKE_CUDA_ARCHITECTURES} (from CMAKE_CUDA_ARCHITECTURES)")
    endif()

    enable_language(CUDA)
    find_package(CUDAToolkit REQUIRED)
    set(CMAKE_CUDA_STANDARD 17)
    set(CMAKE_CUDA_VISIBILITY_PRESET protected)
    add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-lineinfo;-Xfatbin=-compress-all>")
    if(NOT QCRX_GPUS STREQUAL "here")
        add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--threads=0>") # One file's generations side by side.
    endif()
    if(QCRX_WERROR)
        add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>")
    endif()

    # The library says when it holds no code for a card, and looks for NVRTC in this toolkit.
    list(JOIN CMAKE_CUDA_ARCHITECTURES "," architectures)
    set_property(SOURCE src/ldpc_cuda/card.c APPEND PROPERTY
        COMPILE_DEFINITIONS QCRX_GPU_ARCHITECTURES="${architectures}")
    set_property(SOURCE src/ldpc_cuda/layered/jit/compiler.c APPEND PROPERTY
        COMPILE_DEFINITIONS QCRX_TOOLKIT_FOLDER="${CUDAToolkit_LIBRARY_DIR}")

    set(CPACK_QCRX_GPU_ARCHITECTURES ${architectures})
    set(CPACK_QCRX_CUDA_VERSION ${CUDAToolkit_VERSION_MAJOR})
    message(STATUS "GPU back end: for ${gpu_summary}")
else()
    message(STATUS "GPU back end: OFF")
endif()
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/packaging/cpack_gpus.cmake)
file(WRITE ${PROJECT_BINARY_DIR}/generated/gpu-summary.txt "${gpu_summary}") # For scripts/build.
