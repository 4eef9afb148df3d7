# qcrx_public_library(NAME ...) makes NAME_shared and NAME_static, which show only their qcrx_ symbols. Other
# projects know them as qcrx::EXPORT_NAME and qcrx::EXPORT_NAME_static, whether installed or in their own tree.
#
#     FILE_NAME          without "lib" and the ending
#     OBJECTS, ARCHIVE   its code, and a static library that holds exactly that
#     HOLDS              other archives, from which it takes what it needs
#     SYSTEM_LIBRARIES   by their -l names
function(qcrx_public_library name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXPORT_NAME;FILE_NAME;ARCHIVE" "OBJECTS;HOLDS;SYSTEM_LIBRARIES")

    set(exports ${PROJECT_SOURCE_DIR}/packaging/exports.map)
    add_library(${name}_shared SHARED ${arg_OBJECTS})
    target_link_libraries(${name}_shared PRIVATE ${arg_HOLDS} ${arg_SYSTEM_LIBRARIES})
    target_link_options(${name}_shared PRIVATE LINKER:--version-script=${exports})
    if(PROJECT_IS_TOP_LEVEL AND NOT QCRX_SANITIZE) # Clang's sanitizers, or a parent's flags, leave some to the program.
        target_link_options(${name}_shared PRIVATE LINKER:--no-undefined)
    endif()
    set_target_properties(${name}_shared PROPERTIES EXPORT_NAME ${arg_EXPORT_NAME}
        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports})
    add_library(qcrx::${arg_EXPORT_NAME} ALIAS ${name}_shared)

    # An archive has no export list, so its objects are merged into one whose other symbols are local.
    set(merged ${PROJECT_BINARY_DIR}/generated/${name}.o)
    add_custom_command(OUTPUT ${merged}
        COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -fuse-ld=bfd -Wl,--force-group-allocation -o ${merged}
            -Wl,--whole-archive $<TARGET_FILE:${arg_ARCHIVE}> -Wl,--no-whole-archive ${arg_HOLDS}
        COMMAND ${CMAKE_OBJCOPY} --localize-hidden --wildcard --keep-global-symbol=qcrx_* ${merged}
        DEPENDS ${arg_ARCHIVE} VERBATIM)
    add_library(${name}_static STATIC ${merged})
    target_link_libraries(${name}_static INTERFACE ${arg_SYSTEM_LIBRARIES})
    set_target_properties(${name}_static PROPERTIES EXPORT_NAME ${arg_EXPORT_NAME}_static)
    add_library(qcrx::${arg_EXPORT_NAME}_static ALIAS ${name}_static)

    foreach(library ${name}_shared ${name}_static)
        set_target_properties(${library} PROPERTIES OUTPUT_NAME ${arg_FILE_NAME} LINKER_LANGUAGE C)
        target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    endforeach()
endfunction()
