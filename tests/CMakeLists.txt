# Each tests/AREA/test_NAME.c is one Check program, the test AREA.NAME. Exit status 77 means skipped.

pkg_check_modules(check REQUIRED IMPORTED_TARGET check)

qcrx_sources(support_sources tests/support)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC QCRX_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC qcrx_receiver PkgConfig::check)

qcrx_sources(test_sources tests)
list(FILTER test_sources INCLUDE REGEX "/test_[^/]*\\.c$")
foreach(source ${test_sources})
    string(REGEX REPLACE ".*/([^/]+)/test_([^/]+)\\.c$" "\\1.\\2" name ${source})
    if(name MATCHES "^gpu\\." AND NOT QCRX_HAVE_CUDA)
        add_test(NAME ${name} COMMAND sh -c "echo skipped: built without CUDA; exit 77")
    else()
        add_executable(${name} ${source})
        target_link_libraries(${name} PRIVATE test_support)
        add_test(NAME ${name} COMMAND ${name})
    endif()
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
endforeach()
