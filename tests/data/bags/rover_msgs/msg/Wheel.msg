uint8 LEFT=0  # The sides
uint8 RIGHT = 1

uint8 side
float32 slip
