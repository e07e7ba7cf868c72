//! `invigil demo`

use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Args;
use invigil_simulator::{Reply, Request, Testbed};

use crate::console;
use crate::run::RunCommand;
use crate::serve::{ListenArguments, ServeArguments};

const SCENARIO: &str = include_str!("stuck-camera.scenario");
const EXAMPLES: &str = "\
Examples:
  invigil demo --listen 8080
  invigil demo --speed 20000";

/// Fly a spacecraft with a defect, and watch it fail in a browser
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Demo {
    /// How many times as fast as real time it flies
    #[arg(long, value_name = "N", default_value = "4000", value_parser = crate::input::speed)]
    speed: f64,
    #[command(flatten)]
    listening: ListenArguments,
}

/// Holds a testbed back to a speed that a person can follow.
pub struct Paced {
    testbed: Box<dyn Testbed>,
    speed: f64,
    began: Instant,
    held: Option<Reply>,
}

impl Demo {
    pub fn run(self) -> Result<ExitCode, String> {
        let unwritable = |error| format!("cannot write to a temporary folder: {error}");
        let folder = tempfile::Builder::new().prefix("invigil-demo").tempdir().map_err(unwritable)?;
        let scenario = folder.path().join("stuck-camera.scenario");
        std::fs::write(&scenario, SCENARIO).map_err(unwritable)?;
        console::note(&"the camera's switch will stick on, and a defect in the planner will then overload the solar arrays");
        let serving = ServeArguments { serve: Some(self.listening.listen), token: self.listening.token };
        // The failure is what it is there to show.
        RunCommand::for_a_demo(&scenario, serving, self.speed).run().map(|_| ExitCode::SUCCESS)
    }
}

impl Paced {
    pub fn wrap(testbed: Box<dyn Testbed>, speed: Option<f64>) -> Box<dyn Testbed> {
        let Some(speed) = speed else { return testbed };
        Box::new(Paced { testbed, speed, began: Instant::now(), held: None })
    }
}

impl Testbed for Paced {
    fn send(&mut self, request: Request) {
        // Jumps are kept short, so that the testbed does not seem to hang.
        let soon = ((self.began.elapsed().as_secs_f64() + 0.2) * self.speed * 1e9) as i64;
        self.testbed.send(if let Request::Advance { to } = request { Request::Advance { to: to.min(soon) } } else { request });
    }

    fn receive(&mut self, wait: Duration) -> Result<Option<Reply>, String> {
        let reply = self.held.take().map_or_else(|| self.testbed.receive(wait), |held| Ok(Some(held)))?;
        let Some(Reply::Complete { time, .. }) = reply else { return Ok(reply) };
        let due = Duration::try_from_secs_f64(time as f64 / 1e9 / self.speed).unwrap_or(Duration::MAX);
        let early = due.saturating_sub(self.began.elapsed());
        std::thread::sleep(early.min(wait));
        self.held = reply;
        Ok(self.held.take_if(|_| early <= wait))
    }
}
