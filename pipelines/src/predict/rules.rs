//! The rules that judge one run of a mission, whether it was simulated or real.

use invigil_simulator::mission::{Mission, Robot};
use itertools::Itertools;

/// Each robot has these signals, after its name and a dot.
pub const SIGNALS: [&str; 4] = ["x", "y", "clearance", "done"];
/// A curve puts other limits in place of those that these checks have.
pub const LIMIT_CHECKS: [&str; 2] = ["in_time", "on_target"];
pub const MEASURES: [&str; 2] = ["mission_time", "mission_distance"];

pub fn of(mission: &Mission) -> String {
    let ([in_time, on_target], [time, distance]) = (LIMIT_CHECKS, MEASURES);
    let each = |text: &dyn Fn(&Robot) -> String| format!("[{}]", mission.robots.iter().map(text).join(", "));
    let signal = |robot: &Robot, name: &str| invigil_monitors::quote_name(&format!("{}.{name}", robot.name)).to_string();
    let off_its_goal =
        |it: &Robot| format!("norm([{} - {:?}, {} - {:?}])", signal(it, "x"), it.goal[0], signal(it, "y"), it.goal[1]);
    format!(
        "const deadline = {}s\nconst radius = {:?}\n\n\
         let finished = all({})\n\
         measure {time} = time_of(finished)\n\
         measure {distance} = max({})\n\n\
         check no_collision {{ assert min({}) > 0 }}\n\
         check {in_time} {{ goal finished and elapsed() <= deadline }}\n\
         check {on_target} {{ finally {distance} <= radius }}\n",
        mission.deadline,
        mission.radius,
        each(&|it| signal(it, "done")),
        each(&off_its_goal),
        each(&|it| signal(it, "clearance")),
    )
}
