<?xml version="1.0"?>
<package format="3">
  <name>acres_msgs</name>
  <version>0.1.0</version>
  <description>The messages, services and action of the acres_ros graph.</description>
  <maintainer email="maintainers@acres-ros.example">The acres_ros maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>action_msgs</depend>
  <depend>std_msgs</depend>
  <exec_depend>rosidl_default_runtime</exec_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
