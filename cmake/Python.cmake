# The Python package, which calls C through ctypes. It is laid out in python/ under the build folder, ready to
# import: links to the sources, and what is compiled in qcrx/lib/.

set(python_package ${PROJECT_BINARY_DIR}/python/qcrx)
file(GLOB_RECURSE python_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python/qcrx
    python/qcrx/*.py python/qcrx/*.pyi python/qcrx/*.typed python/qcrx/*.yml)
file(GLOB_RECURSE old_links ${python_package}/*.py ${python_package}/*.pyi ${python_package}/*.yml)
file(REMOVE ${old_links} ${python_package}/py.typed)
foreach(name ${python_files})
    get_filename_component(folder ${python_package}/${name} DIRECTORY)
    file(MAKE_DIRECTORY ${folder})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/qcrx/${name} ${python_package}/${name} SYMBOLIC COPY_ON_ERROR)
endforeach()
add_custom_target(qcrx_python ALL)

# qcrx_python_library(TARGET FILE_NAME SOURCE...) These libraries are private and show all their functions, so that
# the rest of the package needs no second copy of the kernels.
function(qcrx_python_library target file_name)
    add_library(${target} SHARED ${ARGN})
    target_link_libraries(${target} PRIVATE qcrx_usage)
    target_link_options(${target} PRIVATE LINKER:--no-undefined,-Bsymbolic)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file_name} LIBRARY_OUTPUT_DIRECTORY ${python_package}/lib
        INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)
    add_dependencies(qcrx_python ${target})
endfunction()

qcrx_sources(native_sources python/native)
qcrx_python_library(qcrx_python_decoder qcrx-python ${native_sources} ${decoder_objects}
    $<TARGET_OBJECTS:qcrx_options> $<TARGET_OBJECTS:qcrx_error_rates>)

if(QCRX_RECEIVER)
    qcrx_python_library(qcrx_python_receiver qcrx-python-receiver $<TARGET_OBJECTS:qcrx_rx>)
    target_link_libraries(qcrx_python_receiver PRIVATE qcrx_python_decoder qcrx_radio)
endif()
