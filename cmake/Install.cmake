# What `cmake --install` puts in place, and the .deb that `cpack` makes of it.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(generated ${PROJECT_BINARY_DIR}/generated)

# The prefix can change until the moment of installing, so a .pc file finds it from its own place.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})

# A library of qcrx_public_library, and its .pc file. The other arguments are its system libraries.
function(qcrx_install_library name file_name)
    install(TARGETS ${name}_shared ${name}_static EXPORT qcrx INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    list(JOIN ARGN " -l" pc_system_libraries)
    configure_file(packaging/${file_name}.pc.in ${generated}/${file_name}.pc @ONLY)
    install(FILES ${generated}/${file_name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

qcrx_install_library(qcrx qcrx ${decoder_system_libraries})
if(QCRX_RECEIVER)
    qcrx_install_library(qcrx_receiver qcrx-receiver ${receiver_system_libraries})
    install(DIRECTORY include/qcrx TYPE INCLUDE)
else()
    install(DIRECTORY include/qcrx TYPE INCLUDE PATTERN receiver.h EXCLUDE)
endif()
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/qcrx RENAME copyright)

write_basic_package_version_file(${generated}/qcrx-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT qcrx FILE qcrx-config.cmake NAMESPACE qcrx:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/qcrx)
install(FILES ${generated}/qcrx-config-version.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/qcrx)

if(QCRX_PROGRAM)
    install(TARGETS qcrx)
    install(DIRECTORY conf examples testvectors DESTINATION ${CMAKE_INSTALL_DATADIR}/qcrx OPTIONAL)
    install(DIRECTORY docs TYPE DOC OPTIONAL)
    install(FILES README.md CONTRIBUTING.md TYPE DOC OPTIONAL)
    install(FILES packaging/qcrx@.service DESTINATION lib/systemd/system)
    if(QCRX_HAVE_CUDA)
        install(FILES packaging/qcrx-gpu.service DESTINATION lib/systemd/system)
        install(FILES packaging/gpu.conf DESTINATION lib/systemd/system/qcrx@.service.d)
    endif()
    if(TARGET qcrx_manual)
        install(FILES ${manual_page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
    endif()
endif()

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR DEB)
    set(CPACK_PACKAGE_CONTACT "The qcrx maintainers")
    set(CPACK_STRIP_FILES ON)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION hamradio)
    set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
        "Receives DVB-S2, DVB-S2X, Wi-Fi and framed links from I/Q samples, and decodes
LDPC codes and 5G NR transport blocks on an NVIDIA GPU or on the CPU. Holds
the qcrx program, the C libraries libqcrx and libqcrx-receiver, and the Python
package with its GNU Radio blocks.")
    set(CPACK_DEBIAN_PACKAGE_SUGGESTS "python3-numpy, gnuradio")
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
    include(CPack)
endif()
