uint8 GOTO=0
uint8 SCOUT=1
uint8 RETURN=2
uint8 CUT=3     # With the header down
uint8 UNLOAD=4  # To the pit, where the route ends with the auger on
uint8 OPEN=5    # With the header down, across the rows: it opens a gate or a corner

uint8 kind
string field   # The field that the leg leads to, scouts or cuts; else empty
float64 end_m  # Distance along the route at which the leg ends
