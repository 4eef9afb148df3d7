# libqcrx-receiver, which adds liquid-dsp and FFTW to libqcrx; qcrx_rx is the same with its insides showing.

set(receiver_system_libraries liquid fftw3f_threads fftw3f)

# liquid-dsp 1.3, which Ubuntu 22.04 has, lacks pi/4-DQPSK and calls modemcf "modem".
file(STRINGS ${QCRX_liquid_INCLUDE_DIR}/liquid/liquid.h liquid_1_3 REGEX "define +LIQUID_VERSION +\"1\\.3\\.")
if(liquid_1_3)
    target_compile_definitions(qcrx_radio INTERFACE modemcf=modem LIQUID_MODEM_PI4DQPSK=LIQUID_MODEM_DPSK4)
    foreach(method create destroy get_bps modulate demodulate_soft)
        target_compile_definitions(qcrx_radio INTERFACE modemcf_${method}=modem_${method})
    endforeach()
endif()

qcrx_sources(receiver_sources src/rx)
add_library(qcrx_rx STATIC ${receiver_sources} $<TARGET_OBJECTS:qcrx_options> $<TARGET_OBJECTS:qcrx_base>)
target_link_libraries(qcrx_rx PUBLIC qcrx_decoder qcrx_radio)

# Like libqcrx, it holds the CUDA runtime, for its own kernels.
qcrx_public_library(qcrx_receiver EXPORT_NAME receiver FILE_NAME qcrx-receiver ARCHIVE qcrx_rx
    OBJECTS $<TARGET_OBJECTS:qcrx_rx> $<TARGET_OBJECTS:qcrx_options> $<TARGET_OBJECTS:qcrx_base>
    HOLDS ${runtime_archives} SYSTEM_LIBRARIES ${decoder_system_libraries})
target_link_libraries(qcrx_receiver_shared PUBLIC qcrx_shared PRIVATE qcrx_radio)
set_target_properties(qcrx_receiver_shared PROPERTIES INSTALL_RPATH $ORIGIN) # To find libqcrx beside it.
target_link_libraries(qcrx_receiver_static INTERFACE qcrx_static)
foreach(library ${receiver_system_libraries})
    target_link_libraries(qcrx_receiver_static INTERFACE
        $<BUILD_INTERFACE:${QCRX_${library}_LIBRARY}> $<INSTALL_INTERFACE:${library}>)
endforeach()
