//! Cases whose results are worked out from the manual, so that the engine and the reference cannot
//! share a mistake in them.

use invigil_ingest::{Batch, Format, InputOptions};

use crate::{Ending, Rules, Verdict};

/// Judges one check. `records` has the time in seconds and the fields of each.
fn judge(rules: &str, records: &[(u32, &str)]) -> (Verdict, Option<f64>) {
    let rules = Rules::parse(rules).unwrap_or_else(|all| panic!("{rules}: {}", all[0].message));
    let mut catalog = rules.catalog();
    let mut monitor = rules.monitor();
    let mut decoder = Format::JsonLines.decoder(&InputOptions::default()).unwrap();
    for (time, fields) in records {
        let line = format!("{{\"time\": {time}, {fields}}}\n");
        let mut batch = Batch::default();
        decoder
            .decode(line.as_bytes(), false, &mut catalog, &mut batch)
            .unwrap();
        monitor.feed(&batch, &catalog).unwrap();
    }
    let outcome = &rules.conclude(monitor, Ending::Complete, &catalog).outcomes[0];
    (outcome.verdict, outcome.margin)
}

#[test]
fn a_record_without_a_length_is_as_long_as_the_widest_before_it() {
    let rules = "check c { finally all([e < 5 for e in v]) }";
    let (narrow, wide) = (r#""v[0]": 1"#, r#""v[0]": 1, "v[1]": 2"#);
    let told = r#""v[0]": 1, "v.length": 1"#;
    assert_eq!(
        judge(rules, &[(0, wide), (1, narrow)]),
        (Verdict::Inconclusive, None)
    );
    assert_eq!(
        judge(rules, &[(0, wide), (1, told)]),
        (Verdict::Pass, Some(4.0))
    );

    let rules = "check c { assert length(v) == 2 }";
    assert_eq!(
        judge(rules, &[(0, narrow), (1, wide)]),
        (Verdict::Fail, Some(-1.0))
    );
}

#[test]
fn nans_can_be_counted() {
    let rules = "check c { assert length([e for e in v if is_nan(e)]) < 5 }";
    assert_eq!(
        judge(rules, &[(0, r#""v": [NaN, 1, NaN]"#)]),
        (Verdict::Pass, Some(3.0))
    );
    assert_eq!(
        judge(rules, &[(0, r#""v": [NaN, 1, null]"#)]),
        (Verdict::Inconclusive, None)
    );
}

#[test]
fn a_nan_does_not_excuse_another_sample_of_its_instant() {
    let rules = "check c { assert is_nan(a) or a < 1 }";
    let records = [(0, r#""a": 5"#), (0, r#""a": NaN"#), (1, r#""a": 0"#)];
    assert_eq!(judge(rules, &records).0, Verdict::Inconclusive);
}

#[test]
fn what_is_read_from_an_array_goes_stale_with_it() {
    for (check, array) in [
        ("assert all([e.z < 5 for e in v])", r#""v": [{"z": 1}]"#),
        ("assert streak(max(v)) < 5", r#""v": [1]"#),
    ] {
        let rules = format!("signal v max_age 1s check c {{ {check} }}");
        assert_eq!(judge(&rules, &[(0, array), (1, array)]).0, Verdict::Pass);
        assert_eq!(
            judge(&rules, &[(0, array), (3, array)]).0,
            Verdict::Inconclusive
        );
    }
}

#[test]
fn the_margin_of_a_deadline_is_the_time_left() {
    let [a, b, c] = [r#""event": "A""#, r#""event": "B""#, r#""event": "C""#];
    for (steps, records, verdict, margin) in [
        (
            "expect @B within 5s",
            &[(0, a), (1, a), (2, b)][..],
            Verdict::Pass,
            Some(3.0),
        ),
        (
            "expect own @B within 5s",
            &[(0, a), (1, a), (2, b), (8, b)],
            Verdict::Fail,
            Some(-2.0),
        ),
        (
            "expect @B within 2s",
            &[(0, a), (99, b)],
            Verdict::Fail,
            Some(-20.0),
        ),
        (
            "expect @B within 2s",
            &[(0, b), (0, a), (7, c)],
            Verdict::Fail,
            Some(-5.0),
        ),
        (
            "expect @B within 2s",
            &[(0, b), (0, a), (2, c)],
            Verdict::Fail,
            Some(-1e-9),
        ),
        (
            "forbid @B for 5s",
            &[(0, a), (1, b)],
            Verdict::Fail,
            Some(-4.0),
        ),
        (
            "expect @B within 5s without @C",
            &[(0, a), (1, b), (2, a), (3, c)],
            Verdict::Fail,
            None,
        ),
    ] {
        let rules = format!("check c {{ on @A {steps} }}");
        assert_eq!(judge(&rules, records), (verdict, margin), "{steps}");
    }
}

#[test]
fn a_moving_margin_is_that_of_its_extreme_instant() {
    let records = [(0, r#""a": 1"#), (3, r#""a": 0"#), (8, r#""a": 0"#)];
    for (check, margin) in [
        ("assert duration(a > 0) < 10s", Some(7.0)),
        ("goal duration(a > 0) > 1s", Some(2.0)),
        ("initially always elapsed() < 10s", Some(2.0)),
        ("initially always[0, 5s] elapsed() < 10s", None),
        ("assert elapsed() < 10s or a < 5", None),
    ] {
        let rules = format!("check c {{ {check} }}");
        assert_eq!(judge(&rules, &records), (Verdict::Pass, margin), "{check}");
    }
}
