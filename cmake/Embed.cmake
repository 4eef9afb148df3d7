# Builds the files of a folder that match some patterns into a target, as a table of
# `embedded_file` (src/base/embedded.h) with the given name.
function(qcrx_embed target table folder)
    set(root ${PROJECT_SOURCE_DIR}/${folder})
    list(TRANSFORM ARGN PREPEND ${root}/ OUTPUT_VARIABLE patterns)
    file(GLOB_RECURSE paths CONFIGURE_DEPENDS ${patterns})
    set(blobs "")
    set(declarations "")
    set(rows "")
    foreach(path ${paths})
        file(RELATIVE_PATH name ${root} ${path})
        string(MAKE_C_IDENTIFIER "${table}_${name}" symbol)
        string(APPEND blobs "    \".globl ${symbol}\\n.hidden ${symbol}\\n${symbol}: "
            ".incbin \\\"${path}\\\"\\n.byte 0\\n\"\n")
        string(APPEND declarations "extern const char ${symbol}[];\n")
        string(APPEND rows "    {\"${name}\", ${symbol}},\n")
        file(MD5 ${path} digest) # A compiler cache cannot see into .incbin.
        string(APPEND declarations "enum { ${symbol}_${digest} };\n")
    endforeach()
    set(source ${PROJECT_BINARY_DIR}/generated/${table}.c)
    file(CONFIGURE OUTPUT ${source} @ONLY CONTENT "#include \"base/embedded.h\"
__asm__(\".pushsection .rodata\\n\"\n@blobs@    \".popsection\");
@declarations@const embedded_file @table@[] = {\n@rows@    {0, 0},\n};\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})
    target_sources(${target} PRIVATE ${source})
endfunction()
