//! The kinds of vehicle, and the flight modes of each.

use super::labels::Table;

const COPTER_MODES: Table = &[
    (0, "STABILIZE"),
    (1, "ACRO"),
    (2, "ALT_HOLD"),
    (3, "AUTO"),
    (4, "GUIDED"),
    (5, "LOITER"),
    (6, "RTL"),
    (7, "CIRCLE"),
    (8, "POSITION"),
    (9, "LAND"),
    (10, "OF_LOITER"),
    (11, "DRIFT"),
    (13, "SPORT"),
    (14, "FLIP"),
    (15, "AUTOTUNE"),
    (16, "POSHOLD"),
    (17, "BRAKE"),
    (18, "THROW"),
    (19, "AVOID_ADSB"),
    (20, "GUIDED_NOGPS"),
    (21, "SMART_RTL"),
    (22, "FLOWHOLD"),
    (23, "FOLLOW"),
    (24, "ZIGZAG"),
    (25, "SYSTEMID"),
    (26, "AUTOROTATE"),
    (27, "AUTO_RTL"),
    (28, "TURTLE"),
];

const PLANE_MODES: Table = &[
    (0, "MANUAL"),
    (1, "CIRCLE"),
    (2, "STABILIZE"),
    (3, "TRAINING"),
    (4, "ACRO"),
    (5, "FBWA"),
    (6, "FBWB"),
    (7, "CRUISE"),
    (8, "AUTOTUNE"),
    (10, "AUTO"),
    (11, "RTL"),
    (12, "LOITER"),
    (13, "TAKEOFF"),
    (14, "AVOID_ADSB"),
    (15, "GUIDED"),
    (16, "INITIALISING"),
    (17, "QSTABILIZE"),
    (18, "QHOVER"),
    (19, "QLOITER"),
    (20, "QLAND"),
    (21, "QRTL"),
    (22, "QAUTOTUNE"),
    (23, "QACRO"),
    (24, "THERMAL"),
    (25, "LOITER_ALT_QLAND"),
    (26, "AUTOLAND"),
];

const ROVER_MODES: Table = &[
    (0, "MANUAL"),
    (1, "ACRO"),
    (2, "LEARNING"),
    (3, "STEERING"),
    (4, "HOLD"),
    (5, "LOITER"),
    (6, "FOLLOW"),
    (7, "SIMPLE"),
    (8, "DOCK"),
    (9, "CIRCLE"),
    (10, "AUTO"),
    (11, "RTL"),
    (12, "SMART_RTL"),
    (15, "GUIDED"),
    (16, "INITIALISING"),
];

const SUB_MODES: Table = &[
    (0, "STABILIZE"),
    (1, "ACRO"),
    (2, "ALT_HOLD"),
    (3, "AUTO"),
    (4, "GUIDED"),
    (7, "CIRCLE"),
    (9, "SURFACE"),
    (16, "POSHOLD"),
    (19, "MANUAL"),
    (20, "MOTOR_DETECT"),
    (21, "SURFTRAK"),
];

const TRACKER_MODES: Table = &[
    (0, "MANUAL"),
    (1, "STOP"),
    (2, "SCAN"),
    (3, "SERVO_TEST"),
    (4, "GUIDED"),
    (10, "AUTO"),
    (16, "INITIALISING"),
];

const BLIMP_MODES: Table = &[
    (0, "LAND"),
    (1, "MANUAL"),
    (2, "VELOCITY"),
    (3, "LOITER"),
    (4, "RTL"),
    (5, "AUTO"),
    (6, "HOLD"),
];

/// A kind of vehicle, which has a firmware of its own.
#[derive(Clone, Copy)]
pub(super) struct Vehicle {
    pub name: &'static str,
    pub modes: Table,
    /// The values that `VER.BU` has for it.
    builds: &'static [u8],
}

pub(super) const VEHICLES: [Vehicle; 6] = [
    // A helicopter is a build of Copter.
    Vehicle::new("Copter", COPTER_MODES, &[2, 13]),
    Vehicle::new("Plane", PLANE_MODES, &[3]),
    Vehicle::new("Rover", ROVER_MODES, &[1]),
    Vehicle::new("Sub", SUB_MODES, &[7]),
    Vehicle::new("Tracker", TRACKER_MODES, &[4]),
    Vehicle::new("Blimp", BLIMP_MODES, &[12]),
];

impl Vehicle {
    const fn new(name: &'static str, modes: Table, builds: &'static [u8]) -> Vehicle {
        Vehicle {
            name,
            modes,
            builds,
        }
    }

    /// Returns the vehicle that a text such as `ArduCopter V4.5.7` or `APM:Plane V3.2` names.
    pub fn of_banner(text: &[u8]) -> Option<Vehicle> {
        let name = [&b"Ardu"[..], b"APM:", b"Antenna"]
            .into_iter()
            .find_map(|prefix| text.strip_prefix(prefix))
            .unwrap_or(text);
        VEHICLES.into_iter().find(|vehicle| {
            let version = name.strip_prefix(vehicle.name.as_bytes());
            matches!(version, Some([b' ', b'V' | b'v', b'0'..=b'9', ..]))
        })
    }

    pub fn of_build(build: u8) -> Option<Vehicle> {
        let mut vehicles = VEHICLES.into_iter();
        vehicles.find(|vehicle| vehicle.builds.contains(&build))
    }

    /// Returns the number of a mode that a text log names. Converters write `AltHold`, `ALT_HOLD`
    /// or `Alt Hold`.
    pub fn mode_named(self, name: &str) -> Option<u8> {
        fn letters(name: &str) -> impl Iterator<Item = u8> {
            let letters = name.bytes().filter(u8::is_ascii_alphanumeric);
            letters.map(|letter| letter.to_ascii_uppercase())
        }
        let mut modes = self.modes.iter();
        let (number, _) = modes.find(|(_, label)| letters(label).eq(letters(name)))?;
        Some(*number)
    }
}
