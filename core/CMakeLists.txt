# One library, so that the way of a packet is compiled as one unit and inlined across its files.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(core STATIC ${sources})
target_link_libraries(core PUBLIC Boost::headers PkgConfig::xxhash)
