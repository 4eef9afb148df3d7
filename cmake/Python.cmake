# The Python package, which calls C through ctypes. It is laid out in python/ under the build folder, ready to
# import: links to the sources, and what is compiled in qcrx/lib/. Each wheel is this, installed.

include(GNUInstallDirs)
set(QCRX_PYTHON_FOLDER lib/python3/dist-packages CACHE STRING "Where the Python package goes, under the prefix")
set(python_data_folder ${CMAKE_INSTALL_DATADIR})
if(SKBUILD)
    set(QCRX_PYTHON_FOLDER .)
    set(python_data_folder ${SKBUILD_DATA_DIR}/share)
endif()
set(python_root ${PROJECT_BINARY_DIR}/python)
set(python_libraries ${python_root}/qcrx/lib)
add_custom_target(qcrx_python ALL)

function(qcrx_python_install kind item destination)
    if(QCRX_INSTALL)
        install(${kind} ${item} DESTINATION ${destination} COMPONENT python)
    endif()
endfunction()

file(GLOB_RECURSE python_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python
    python/*.py python/*.typed python/*.yml)
file(GLOB_RECURSE old_links ${python_root}/*.py ${python_root}/*.yml)
file(REMOVE ${old_links} ${python_root}/qcrx/py.typed)
foreach(name ${python_files})
    get_filename_component(folder ${name} DIRECTORY)
    file(MAKE_DIRECTORY ${python_root}/${folder})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/${name} ${python_root}/${name} SYMBOLIC COPY_ON_ERROR)
    qcrx_python_install(FILES python/${name} ${QCRX_PYTHON_FOLDER}/${folder})
    if(name MATCHES "\\.block\\.yml$")
        qcrx_python_install(FILES python/${name} ${python_data_folder}/gnuradio/grc/blocks)
    endif()
endforeach()

list(JOIN qcrx_missing_libraries "\n" missing_lines)
file(WRITE ${python_libraries}/missing.txt "${missing_lines}")
qcrx_python_install(FILES ${python_libraries}/missing.txt ${QCRX_PYTHON_FOLDER}/qcrx/lib)

# A library or a program in qcrx/lib/. It finds the others beside it, and the radio libraries where the build did.
# The other arguments are what it links to.
function(qcrx_python_binary target file_name)
    target_link_libraries(${target} PRIVATE qcrx_usage ${ARGN})
    if(NOT QCRX_SANITIZE)
        target_link_options(${target} PRIVATE LINKER:--no-undefined)
    endif()
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file_name} LINKER_LANGUAGE C
        LIBRARY_OUTPUT_DIRECTORY ${python_libraries} RUNTIME_OUTPUT_DIRECTORY ${python_libraries}
        INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
    if(QCRX_HAVE_CUDA)
        target_link_libraries(${target} PRIVATE stdc++)
    endif()
    add_dependencies(qcrx_python ${target})
    qcrx_python_install(TARGETS ${target} ${QCRX_PYTHON_FOLDER}/qcrx/lib)
endfunction()

# The libraries are private and show all their functions, so that the programs need no second copy of the kernels.
set(export_all LINKER:-Bsymbolic,--version-script=${PROJECT_SOURCE_DIR}/packaging/python_exports.map)

qcrx_sources(native_sources python/native)
add_library(qcrx_python_decoder SHARED ${native_sources} ${decoder_objects}
    $<TARGET_OBJECTS:qcrx_options> $<TARGET_OBJECTS:qcrx_measuring>)
qcrx_python_binary(qcrx_python_decoder qcrx-python)
target_link_options(qcrx_python_decoder PRIVATE ${export_all})
if(QCRX_HAVE_CUDA) # Where NVIDIA's wheels, which PyTorch and CuPy bring, put NVRTC 13 and 12.
    set_property(TARGET qcrx_python_decoder APPEND PROPERTY INSTALL_RPATH
        $ORIGIN/../../nvidia/cu${CUDAToolkit_VERSION_MAJOR}/lib $ORIGIN/../../nvidia/cuda_nvrtc/lib)
endif()

if(QCRX_RECEIVER)
    add_library(qcrx_python_receiver SHARED $<TARGET_OBJECTS:qcrx_rx>)
    qcrx_python_binary(qcrx_python_receiver qcrx-python-receiver qcrx_python_decoder qcrx_radio)
    target_link_options(qcrx_python_receiver PRIVATE ${export_all})
endif()

if(QCRX_PROGRAM)
    add_executable(qcrx_python_program src/cli/main.c $<TARGET_OBJECTS:qcrx_commands>)
    qcrx_python_binary(qcrx_python_program qcrx qcrx_python_receiver qcrx_python_decoder qcrx_radio qcrx_io)
endif()

# qcrx-decoder has the commands that need no radio, and no other library. python/command/ stands in for the rest.
qcrx_sources(decoder_command_sources src/cli src/measure src/io)
list(REMOVE_ITEM decoder_command_sources ${measuring_sources})
list(FILTER decoder_command_sources EXCLUDE REGEX "/src/cli/(rx|scan|tx|play|replay|bench/receiver)[^/]*$")
list(FILTER decoder_command_sources EXCLUDE REGEX "/src/measure/(bench/(receiver_bench|loop_check)\\.c$|vectors/)")
list(FILTER decoder_command_sources EXCLUDE REGEX "/src/io/(.*zmq|source/archive_|sink/sample_sink)")
add_library(qcrx_decoder_commands STATIC EXCLUDE_FROM_ALL ${decoder_command_sources})
target_include_directories(qcrx_decoder_commands PUBLIC python/command)
target_link_libraries(qcrx_decoder_commands PRIVATE qcrx_usage)
set_target_properties(qcrx_decoder_commands PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # Tools see the real Jansson.

qcrx_sources(stand_in_sources python/command)
add_executable(qcrx_python_decoder_program src/cli/main.c ${stand_in_sources})
qcrx_python_binary(qcrx_python_decoder_program qcrx-decoder qcrx_decoder_commands qcrx_python_decoder)
# Some of those files also have functions that read recordings, which only the radio commands call.
target_compile_options(qcrx_decoder_commands PRIVATE -ffunction-sections -fdata-sections)
target_link_options(qcrx_python_decoder_program PRIVATE LINKER:--gc-sections)
