#!/bin/sh
# Makes a small archive of emergency stops in the given folder: six builds, on two rigs, on three roads.
set -eu
archive=${1:?name the folder to make}

for build in 8 9 10 11 12 13; do
    for rig in a b; do
        folder="$archive/build=$build/rig=$rig"
        mkdir -p "$folder"
        for road in dry wet ice; do
            awk -v build="$build" -v rig="$rig" -v road="$road" 'BEGIN {
                slowing = road == "dry" ? 9 : road == "wet" ? 6 : 3
                # Each build runs hotter, build 12 brings a slower valve, and rig b has a loose sensor.
                heating = (11 + build) * slowing / 3
                valve_steps = build >= 12 ? 4 : 2
                is_loose = rig == "b" && road == "wet" && build % 2 == 1
                print "time,pedal,pressure,speed,disc,wheel_sensor,parked"
                speed = 27; disc = 300
                for (step = 0; step <= 240; step++) {
                    pedal = step >= 20
                    pressure = step >= 20 + valve_steps ? 80 : 0
                    if (pressure && speed > 0) { speed -= slowing / 20; disc += heating / 20 }
                    if (speed < 0.01) speed = 0
                    printf "%.2f,%d,%d,%.2f,%.1f,%d,0\n", step / 20, pedal, pressure, speed, disc, !(is_loose && step == 50)
                }
            }' >"$folder/$road.csv"
        done
    done
done
