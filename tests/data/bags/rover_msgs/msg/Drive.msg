std_msgs/Header header
float64 speed  # m/s
Wheel[] wheels
