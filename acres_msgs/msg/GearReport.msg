std_msgs/Header header
Gear gear  # The engaged gear; it changes when a shift ends
Gear cmd   # The gear of the shift under way. A kit may go on reporting it afterwards.
GearReject reject
