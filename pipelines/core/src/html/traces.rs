//! Curves, spans and a check's breakdown as the page takes them. Each time is given as its distance
//! from the one before.

use std::collections::HashSet;

use invigil_ingest::Time;
use invigil_ingest::downsample::{Curve, Scale, Spans};
use invigil_monitors::{Instances, Plot, StepOutcome, Tracer, Track};
use itertools::Itertools;
use serde_json::{Value, json};

use super::json_object::JsonObject;

/// The tracks that some breakdown has, each once, by `PROBE:SUBSTREAM`.
#[derive(Default)]
pub struct Tracks {
    written: HashSet<(usize, usize)>,
    object: JsonObject,
}

fn distances(times: impl Iterator<Item = Time>) -> Value {
    times
        .scan(0, |before, time| {
            Some(time.saturating_sub(std::mem::replace(before, time)))
        })
        .collect()
}

pub fn spans(spans: &Spans) -> Value {
    distances(spans.list().iter().flat_map(|&(from, until)| [from, until]))
}

/// NaN is null, and so is a `high` that is the same as its `low`. JSON has no infinity, so the
/// largest float stands for it.
pub fn curve(curve: &Curve) -> Value {
    let number = |number: f64| match number.clamp(f64::MIN, f64::MAX) {
        whole if whole == f64::from(whole as i32) => Value::from(whole as i32),
        other => other.into(),
    };
    let has_ranges = curve.stretches().any(|stretch| stretch.low < stretch.high);
    let mut highs = Vec::new();
    if has_ranges {
        highs.extend(curve.stretches().map(|stretch| {
            if stretch.low < stretch.high {
                number(stretch.high)
            } else {
                Value::Null
            }
        }));
    }
    let texts: Option<Value> = match curve.scale {
        Some(Scale::Flags) => Some(json!(["false", "true"])),
        Some(Scale::Texts) => Some(curve.texts.iter().map(|text| text.as_str()).collect()),
        Some(Scale::Numbers) | None => None,
    };
    let mut object = json!({ "texts": texts, "flags": curve.scale == Some(Scale::Flags) });
    object["starts"] = distances(curve.stretches().map(|stretch| stretch.start));
    object["highs"] = highs.into();
    object["lows"] = curve
        .stretches()
        .map(|stretch| number(stretch.low))
        .collect();
    object
}

pub fn key_text<'a>(values: impl IntoIterator<Item = &'a invigil_ingest::Value>) -> String {
    values.into_iter().join(", ")
}

fn plot(plot: &Plot) -> Value {
    json!({
        "probe": plot.side.probe,
        "name": plot.side.name,
        "unit": plot.side.unit,
        "thresholds": plot.thresholds,
        "against": plot.against,
    })
}

fn instances(instances: &Instances) -> Value {
    let passages = instances.step_records.iter().map(|passage| {
        let fate = match passage.outcome {
            StepOutcome::Passed => "pass",
            StepOutcome::Excused => "none",
            StepOutcome::Doubted => "inconclusive",
            StepOutcome::Failed => "fail",
        };
        json!({
            "number": passage.number,
            "triggered": passage.triggered,
            "step": passage.step,
            "from": passage.from,
            "until": passage.until,
            "fate": fate,
        })
    });
    json!({
        "spans": instances.spans.iter().map(spans).collect::<Value>(),
        "passages": passages.collect::<Value>(),
    })
}

impl Tracks {
    /// Returns the structure of the tracer's check at `index`, and keeps the tracks that it refers
    /// to.
    pub fn breakdown(&mut self, tracer: &Tracer, index: usize) -> Value {
        let breakdown = &tracer.breakdowns[index];
        let own_probes = [breakdown.active, breakdown.violated, breakdown.margin];
        let mut probes: Vec<_> = own_probes.into_iter().flatten().collect();
        for plot in &breakdown.plots {
            probes.extend(plot.against.iter().chain([&plot.side.probe]));
        }
        probes.extend(
            breakdown
                .lines
                .iter()
                .filter_map(|line| Some(line.truth?.0)),
        );

        // A whole array has no one curve, and would be drawn as unknown throughout.
        let plots = breakdown.plots.iter();
        let plots = plots.filter(|plot| !plot.side.name.contains("[*]"));

        let mut substreams = Vec::new();
        for (substream, key) in tracer.substreams(breakdown) {
            for &probe in &probes {
                self.add_track(tracer, probe, substream);
            }
            substreams.push(json!({
                "substream": substream,
                "key": key_text(key),
                "instances": tracer.instances(breakdown, substream).map(instances),
            }));
        }
        let lines = breakdown.lines.iter();
        let lines = lines
            .map(|line| json!({ "text": line.text, "depth": line.depth, "truth": line.truth }));
        json!({
            "active": breakdown.active,
            "violated": breakdown.violated,
            "margin": breakdown.margin,
            "ahead": (breakdown.look_ahead < Time::MAX).then_some(breakdown.look_ahead),
            "behind": breakdown.look_back,
            "steps": breakdown.steps,
            "lines": lines.collect::<Value>(),
            "plots": plots.map(plot).collect::<Value>(),
            "substreams": substreams,
        })
    }

    fn add_track(&mut self, tracer: &Tracer, probe: usize, substream: usize) {
        let Some(track) = tracer.track(probe, substream) else {
            return;
        };
        if self.written.insert((probe, substream)) {
            let track = match track {
                Track::Truth(truths) => truths.iter().map(spans).collect(),
                Track::Values(values) => curve(values),
            };
            self.object.insert(&format!("{probe}:{substream}"), track);
        }
    }

    pub fn finish(self) -> JsonObject {
        self.object
    }
}
