# colcon does not look for packages inside a package, so both are named.
build:
  paths: [".", "acres_msgs"]
test:
  paths: [".", "acres_msgs"]
