# The qcrx program and its manual page. qcrx_commands holds all of the program but main, for the tests.

qcrx_sources(command_sources src/io src/tx src/station src/measure src/cli)
list(FILTER command_sources EXCLUDE REGEX "/src/cli/main\\.c$")
list(REMOVE_ITEM command_sources ${measuring_sources})
add_library(qcrx_commands STATIC ${command_sources} ${ini_sources} $<TARGET_OBJECTS:qcrx_measuring>)
target_link_libraries(qcrx_commands PUBLIC qcrx_rx qcrx_io)
qcrx_embed(qcrx_commands embedded_web_files data/web "*.html")

add_executable(qcrx src/cli/main.c)
target_link_libraries(qcrx PRIVATE qcrx_commands)

if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
    set(manual_page ${PROJECT_BINARY_DIR}/generated/qcrx.1)
    add_executable(qcrx_write_manual packaging/write_manual.c)
    target_link_libraries(qcrx_write_manual PRIVATE qcrx_commands)
    add_custom_command(OUTPUT ${manual_page} COMMAND qcrx_write_manual > ${manual_page} DEPENDS qcrx_write_manual)
    add_custom_target(qcrx_manual ALL DEPENDS ${manual_page})
endif()
