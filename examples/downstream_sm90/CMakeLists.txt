cmake_minimum_required(VERSION 3.22)
project(fast_relu_sm90 NONE)

find_package(oploader REQUIRED)

# A wheel adds code to another's op set by installing it in oploader_bundles/<op set>/<any name>.
oploader_add_bundle(bundle OPSET ../downstream/fast_relu TARGETS cuda:sm_90a DESTINATION oploader_bundles/fast_relu/sm90)
