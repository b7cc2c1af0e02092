std_msgs/Header header
float64 farm_time_s  # Since the job began. The farm's clock may run faster than the machine's.
float64 rain_mm_per_h
float64 soil_water   # 0 is the wilting point and 1 field capacity
float64 grain_moisture_pct
float64 visibility_m
