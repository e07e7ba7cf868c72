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
    let is_watched = |it: &Robot| format!("age({}) - age({}) <= 1s", signal(it, "clearance"), signal(it, "x"));
    let (deadline, radius, astray, watched) = (mission.deadline, mission.radius, each(&off_its_goal), each(&is_watched));
    let [done, clearances] = ["done", "clearance"].map(|name| each(&|it| signal(it, name)));
    format!(
        "\
const deadline = {deadline}s
const radius = {radius:?}

let finished = all({done})
let astray = max({astray})
measure {time} = time_of(finished)
measure {distance} = if(finished, captured(astray, at = finished), astray)

check no_collision {{
  assert min({clearances}) > 0
  valid all({watched})
}}
check {in_time} {{ finally finished and {time} <= deadline }}
check {on_target} {{ finally {distance} <= radius }}
"
    )
}
