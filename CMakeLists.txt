cmake_minimum_required(VERSION 3.20.6...3.28)

project(DVasMesh)

set(EXTENSION_CONTRIBUTORS "The DVasMesh developers")
set(EXTENSION_DESCRIPTION "Turns a coronary CTA or a cerebral MRA into named centerlines and an all-hexahedral mesh.")
set(EXTENSION_DEPENDS "PyTorch")

# The Extensions Index needs these as public addresses, which the repository does not have yet.
set(EXTENSION_HOMEPAGE "")
set(EXTENSION_ICONURL "")
set(EXTENSION_SCREENSHOTURLS "")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(DVasMesh)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
