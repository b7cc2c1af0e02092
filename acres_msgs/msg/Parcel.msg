# Internal: what one node has for another in a step of lockstep.
string contents  # A line for each message: the whole name of its topic, and its size
uint8[] data  # One serialised message after another
