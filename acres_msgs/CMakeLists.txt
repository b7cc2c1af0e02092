cmake_minimum_required(VERSION 3.16)
project(acres_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB interfaces RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS "msg/*.msg" "srv/*.srv" "action/*.action")
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES std_msgs)

# Reading the C++ headers again for each message would take half of the build. The other libraries cannot be merged.
foreach(support fastrtps_c fastrtps_cpp cpp)
  set(library ${PROJECT_NAME}__rosidl_typesupport_${support})
  if(TARGET ${library})
    set_target_properties(${library} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    target_compile_options(${library} PRIVATE -Wno-redundant-decls)
  endif()
endforeach()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
