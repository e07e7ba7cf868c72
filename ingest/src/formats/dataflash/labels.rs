//! The fields whose numbers have names: flight modes, events and the sources of errors.

use std::collections::BTreeSet;

use super::framing::{Framing, Message};
use super::layout::{Field, Kind};
use super::vehicle::{VEHICLES, Vehicle};
use crate::model::Value;

/// Labels, each after its number.
pub(super) type Table = &'static [(u8, &'static str)];

const EVENTS: Table = &[
    (7, "AP_STATE"),
    (8, "SYSTEM_TIME_SET"),
    (9, "INIT_SIMPLE_BEARING"),
    (10, "ARMED"),
    (11, "DISARMED"),
    (15, "AUTO_ARMED"),
    (16, "TAKEOFF"),
    (17, "LAND_COMPLETE_MAYBE"),
    (18, "LAND_COMPLETE"),
    (19, "LOST_GPS"),
    (21, "FLIP_START"),
    (22, "FLIP_END"),
    (25, "SET_HOME"),
    (26, "SET_SIMPLE_ON"),
    (27, "SET_SIMPLE_OFF"),
    (28, "NOT_LANDED"),
    (29, "SET_SUPERSIMPLE_ON"),
    (30, "AUTOTUNE_INITIALISED"),
    (31, "AUTOTUNE_OFF"),
    (32, "AUTOTUNE_RESTART"),
    (33, "AUTOTUNE_SUCCESS"),
    (34, "AUTOTUNE_FAILED"),
    (35, "AUTOTUNE_REACHED_LIMIT"),
    (36, "AUTOTUNE_PILOT_TESTING"),
    (37, "AUTOTUNE_SAVEDGAINS"),
    (38, "SAVE_TRIM"),
    (39, "SAVEWP_ADD_WP"),
    (41, "FENCE_ENABLE"),
    (42, "FENCE_DISABLE"),
    (43, "ACRO_TRAINER_OFF"),
    (44, "ACRO_TRAINER_LEVELING"),
    (45, "ACRO_TRAINER_LIMITED"),
    (46, "GRIPPER_GRAB"),
    (47, "GRIPPER_RELEASE"),
    (49, "PARACHUTE_DISABLED"),
    (50, "PARACHUTE_ENABLED"),
    (51, "PARACHUTE_RELEASED"),
    (52, "LANDING_GEAR_DEPLOYED"),
    (53, "LANDING_GEAR_RETRACTED"),
    (54, "MOTORS_EMERGENCY_STOPPED"),
    (55, "MOTORS_EMERGENCY_STOP_CLEARED"),
    (56, "MOTORS_INTERLOCK_DISABLED"),
    (57, "MOTORS_INTERLOCK_ENABLED"),
    (58, "ROTOR_RUNUP_COMPLETE"),
    (59, "ROTOR_SPEED_BELOW_CRITICAL"),
    (60, "EKF_ALT_RESET"),
    (61, "LAND_CANCELLED_BY_PILOT"),
    (62, "EKF_YAW_RESET"),
    (63, "AVOIDANCE_ADSB_ENABLE"),
    (64, "AVOIDANCE_ADSB_DISABLE"),
    (65, "AVOIDANCE_PROXIMITY_ENABLE"),
    (66, "AVOIDANCE_PROXIMITY_DISABLE"),
    (67, "GPS_PRIMARY_CHANGED"),
    (68, "WINCH_RELAXED"),
    (69, "WINCH_LENGTH_CONTROL"),
    (70, "WINCH_RATE_CONTROL"),
    (71, "ZIGZAG_STORE_A"),
    (72, "ZIGZAG_STORE_B"),
    (73, "LAND_REPO_ACTIVE"),
    (74, "STANDBY_ENABLE"),
    (75, "STANDBY_DISABLE"),
    (76, "FENCE_ALT_MAX_ENABLE"),
    (77, "FENCE_ALT_MAX_DISABLE"),
    (78, "FENCE_CIRCLE_ENABLE"),
    (79, "FENCE_CIRCLE_DISABLE"),
    (80, "FENCE_ALT_MIN_ENABLE"),
    (81, "FENCE_ALT_MIN_DISABLE"),
    (82, "FENCE_POLYGON_ENABLE"),
    (83, "FENCE_POLYGON_DISABLE"),
    (85, "EK3_SOURCES_SET_TO_PRIMARY"),
    (86, "EK3_SOURCES_SET_TO_SECONDARY"),
    (87, "EK3_SOURCES_SET_TO_TERTIARY"),
    (90, "AIRSPEED_PRIMARY_CHANGED"),
    (163, "SURFACED"),
    (164, "NOT_SURFACED"),
    (165, "BOTTOMED"),
    (166, "NOT_BOTTOMED"),
];

const SUBSYSTEMS: Table = &[
    (1, "MAIN"),
    (2, "RADIO"),
    (3, "COMPASS"),
    (4, "OPTFLOW"),
    (5, "FAILSAFE_RADIO"),
    (6, "FAILSAFE_BATT"),
    (7, "FAILSAFE_GPS"),
    (8, "FAILSAFE_GCS"),
    (9, "FAILSAFE_FENCE"),
    (10, "FLIGHT_MODE"),
    (11, "GPS"),
    (12, "CRASH_CHECK"),
    (13, "FLIP"),
    (14, "AUTOTUNE"),
    (15, "PARACHUTES"),
    (16, "EKFCHECK"),
    (17, "FAILSAFE_EKFINAV"),
    (18, "BARO"),
    (19, "CPU"),
    (20, "FAILSAFE_ADSB"),
    (21, "TERRAIN"),
    (22, "NAVIGATION"),
    (23, "FAILSAFE_TERRAIN"),
    (24, "EKF_PRIMARY"),
    (25, "THRUST_LOSS_CHECK"),
    (26, "FAILSAFE_SENSORS"),
    (27, "FAILSAFE_LEAK"),
    (28, "PILOT_INPUT"),
    (29, "FAILSAFE_VIBE"),
    (30, "INTERNAL_ERROR"),
    (31, "FAILSAFE_DEADRECKON"),
];

/// Where a field's labels come from.
#[derive(Clone, Copy)]
pub(super) enum Labels {
    Fixed(Table),
    /// The modes of the log's vehicle.
    Modes,
}

/// A number and its label.
pub(super) struct Labelled {
    pub number: Value,
    pub label: Value,
}

fn label_in(table: Table, number: &Value) -> Value {
    match number.to_f64() {
        Some(number) if !number.is_nan() => {
            let row = table.iter().find(|(known, _)| f64::from(*known) == number);
            Value::Text(row.map_or("", |(_, label)| label).into())
        }
        _ => Value::UNKNOWN,
    }
}

/// Reads a flight mode. Its label is unknown if the vehicle is, as each has its own numbers.
fn read_mode<F: Framing>(message: &Message<F>, field: Field, vehicle: Option<Vehicle>) -> Labelled {
    let label_of = |number: &Value| match vehicle {
        Some(vehicle) => label_in(vehicle.modes, number),
        None => Value::UNKNOWN,
    };
    let name = match message.read(field) {
        Value::Text(name) => name,
        number => {
            let label = label_of(&number);
            return Labelled { number, label };
        }
    };
    // A converter chose the name, and may have guessed the vehicle wrongly.
    let number = message
        .number("ModeNum")
        .or_else(|| vehicle?.mode_named(&name).map(f64::from))
        .map_or(Value::UNKNOWN, Value::Number);
    let mut label = label_of(&number);
    if label.is_unknown() {
        let mut vehicles = VEHICLES.iter();
        let known = vehicles.find_map(|any| Some((any.modes, any.mode_named(&name)?)));
        if let Some((modes, number)) = known {
            label = label_in(modes, &Value::Number(number.into()));
        }
    }
    Labelled { number, label }
}

impl Labels {
    pub fn of(message: &str, name: &str, field: Field) -> Option<Labels> {
        match (message, name, field.kind) {
            ("MODE", "Mode", _) | (_, _, Kind::Mode) => Some(Labels::Modes),
            ("EV", "Id", _) => Some(Labels::Fixed(EVENTS)),
            ("ERR", "Subsys", _) => Some(Labels::Fixed(SUBSYSTEMS)),
            _ => None,
        }
    }

    /// Returns every label. Those of modes are of all vehicles, so that rules can serve several.
    pub fn levels(self) -> Vec<String> {
        let tables = match self {
            Labels::Fixed(table) => vec![table],
            Labels::Modes => VEHICLES.map(|vehicle| vehicle.modes).to_vec(),
        };
        let labels = tables.into_iter().flatten().map(|(_, label)| *label);
        let labels: BTreeSet<_> = labels.chain([""]).collect();
        labels.into_iter().map(str::to_owned).collect()
    }

    pub fn read<F: Framing>(
        self,
        message: &Message<F>,
        field: Field,
        vehicle: Option<Vehicle>,
    ) -> Labelled {
        match self {
            Labels::Fixed(table) => {
                let number = message.read(field);
                let label = label_in(table, &number);
                Labelled { number, label }
            }
            Labels::Modes => read_mode(message, field, vehicle),
        }
    }
}
