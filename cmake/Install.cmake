# What `cmake --install` puts in place, and the .deb that `cpack` makes of it.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(generated ${PROJECT_BINARY_DIR}/generated)

install(TARGETS qcrx)
install(TARGETS qcrx_shared qcrx_static EXPORT qcrx INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/qcrx TYPE INCLUDE)
install(DIRECTORY conf examples testvectors DESTINATION ${CMAKE_INSTALL_DATADIR}/qcrx OPTIONAL)
install(DIRECTORY docs TYPE DOC OPTIONAL)
install(FILES README.md TYPE DOC OPTIONAL)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(FILES packaging/qcrx@.service DESTINATION lib/systemd/system)

write_basic_package_version_file(${generated}/qcrx-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT qcrx FILE qcrx-config.cmake NAMESPACE qcrx:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/qcrx)
install(FILES ${generated}/qcrx-config-version.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/qcrx)

# The prefix can change until the moment of installing, so qcrx.pc finds it from its own place.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN system_libraries " -l" pc_system_libraries)
configure_file(packaging/qcrx.pc.in ${generated}/qcrx.pc @ONLY)
install(FILES ${generated}/qcrx.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
    add_executable(write_manual packaging/write_manual.c)
    target_link_libraries(write_manual PRIVATE qcrx_receiver)
    add_custom_command(OUTPUT ${generated}/qcrx.1 COMMAND write_manual > ${generated}/qcrx.1 DEPENDS write_manual)
    add_custom_target(manual ALL DEPENDS ${generated}/qcrx.1)
    install(FILES ${generated}/qcrx.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The qcrx maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION hamradio)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Receives DVB-S2 and framed links from I/Q samples, and decodes LDPC codes on an
NVIDIA GPU or on the CPU. Holds the qcrx program and the libqcrx C library.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
