cmake_minimum_required(VERSION 3.22)
project(fast_relu NONE)

find_package(oploader REQUIRED)

# The wheel gets the sources, and code for whichever of these targets the building machine has a compiler for.
oploader_add_bundle(bundle OPSET fast_relu TARGETS cpu:x86-64-v2 cpu:armv8-a cuda:sm_80 rocm:gfx942 SKIP_UNAVAILABLE
                    DESTINATION fast_relu/bundle)
