# The Params of the classical recovery mode. A scenario changes them under recovery.options.
room_min_m: 0.75  # for a pass
person_waits: 2  # before it tries to get past a person,
mover_waits: 1  # or anything else that has just moved
passes: 4  # at one thing, before it reroutes
reroutes: 2  # at one thing, before it skips the field
