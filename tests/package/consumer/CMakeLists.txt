# Another project, which knows qcrx only as installed.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C)

find_package(qcrx 0.1 REQUIRED)

foreach(library qcrx qcrx_static)
    add_executable(with_${library} ${EXAMPLE})
    target_link_libraries(with_${library} PRIVATE qcrx::${library} m)
endforeach()
