//! The targets for what programs write: logs, messages and checkpoints.

use std::fmt::Write;
use std::io::Read;
use std::sync::LazyLock;

use invigil_ingest::bus::{Contents, Header, Reassembler, SubscriberOptions};
use invigil_ingest::{Batch, Bookmark, Catalog, Format, InputError, InputOptions, SignalId};
use invigil_monitors::Rules;
use invigil_oracle::internal::{Judge, LiveJudge, Oracles, Reported};

use invigil_live::checkpoint;

static RULES: LazyLock<Rules> = LazyLock::new(|| {
    let text = "check a { assert eventually[0, 1s] speed < 120 }
        check b { on @Command as c expect @Ack(id == c.id) within 5s }";
    Rules::parse(text).expect("these are sound")
});

fn oracles() -> Oracles<'static> {
    Oracles {
        rules: Some(&RULES),
        ..Oracles::default()
    }
}

/// What a decoder gave, as text that can be compared.
#[derive(Debug, Default, PartialEq)]
struct Decoded {
    records: String,
    errors: String,
}

/// Decodes and judges a log. Panics if its time goes backwards.
fn decode(input: impl Read, options: &InputOptions) -> Decoded {
    let mut decoded = Decoded::default();
    let Ok(mut source) = invigil_ingest::open("log", input, options) else {
        return decoded;
    };

    let mut catalog = oracles().catalog();
    catalog.want_everything();
    let mut batch = Batch::default();
    let mut judge = Judge::new(oracles(), "log");
    let mut latest = None;
    let mut error = None;
    loop {
        let has_more = source.read(&mut catalog, &mut batch);
        assert!(
            latest.iter().chain(&batch.times).is_sorted(),
            "time goes backwards"
        );
        latest = batch.times.last().copied().or(latest);
        describe(&batch, &catalog, &mut decoded.records);
        decoded.errors.extend(
            batch
                .losses
                .iter()
                .chain(has_more.as_ref().err())
                .map(InputError::to_string),
        );
        error = error.or_else(|| judge.feed(oracles(), &batch, &catalog).err());
        if has_more != Ok(true) {
            judge.finish(oracles(), &catalog, error);
            return decoded;
        }
    }
}

/// Appends a line for each record, with its time, its event and its values.
fn describe(batch: &Batch, catalog: &Catalog, out: &mut String) {
    let mut rows: Vec<_> = batch.times.iter().map(|time| format!("\n{time}")).collect();
    for event in &batch.events {
        rows[event.row as usize] += catalog.event_name(event.name);
    }
    for (signal, column) in batch.columns.iter().enumerate() {
        for (row, value) in column.samples() {
            let _ = write!(
                rows[row as usize],
                " {}={value}",
                catalog.signal_name(SignalId::from_index(signal))
            );
        }
    }
    out.extend(rows);
}

fn options_for(format: Format) -> InputOptions {
    InputOptions {
        format: Some(format),
        ..InputOptions::default()
    }
}

pub fn read(bytes: &[u8], format: Format) {
    read_with(bytes, &options_for(format));
}

/// Decodes a log whole and in two pieces, which must give the same. Its last byte chooses the cut.
pub fn read_with(bytes: &[u8], options: &InputOptions) {
    let cut = bytes
        .last()
        .map_or(0, |&last| bytes.len() * usize::from(last) / 256);
    let whole = decode(bytes, options);
    // How much gzip or Zstandard gives before it meets damage may depend on the cut.
    let is_compressed = matches!(
        bytes,
        [0x1f, 0x8b, ..] | [0x28, 0xb5, ..] | [_, 0x2a, 0x4d, 0x18, ..]
    );
    if !is_compressed {
        assert_eq!(whole, decode(bytes[..cut].chain(&bytes[cut..]), options));
    }
}

/// Decodes one message in an MCAP file that is otherwise sound. The input is a letter for the
/// encoding, a schema, a zero byte and the message.
pub fn mcap_message(bytes: &[u8]) {
    const SCHEMA: u8 = 3;
    const CHANNEL: u8 = 4;
    const MESSAGE: u8 = 5;
    const DATA_END: u8 = 15;
    /// The id of both the schema and the channel.
    const ID: &[u8] = &[1, 0];

    let Some((&letter, rest)) = bytes.split_first() else {
        return;
    };
    let mut parts = rest.splitn(2, |&byte| byte == 0);
    let schema = parts.next().unwrap_or_default();
    let message = parts.next().unwrap_or_default();
    let (language, encoding) = match letter {
        b'i' => ("ros2idl", "cdr"),
        b'1' => ("ros1msg", "ros1"),
        _ => ("ros2msg", "cdr"),
    };

    let schema = with_lengths(&[b"rig/msg/State", language.as_bytes(), schema]);
    let channel = with_lengths(&[b"state", encoding.as_bytes(), b""]);
    let sequence_and_times = [0; 20];
    let file = [
        b"\x89MCAP0\r\n".to_vec(),
        mcap_record(SCHEMA, &[ID, &schema]),
        mcap_record(CHANNEL, &[ID, ID, &channel]),
        mcap_record(MESSAGE, &[ID, &sequence_and_times, message]).repeat(2),
        mcap_record(DATA_END, &[&[0; 4]]),
    ];
    decode(&file.concat()[..], &options_for(Format::Mcap));
}

/// Joins fields of an MCAP record, each after its length.
fn with_lengths(fields: &[&[u8]]) -> Vec<u8> {
    let with_length = |field: &&[u8]| [&(field.len() as u32).to_le_bytes(), *field].concat();
    fields.iter().flat_map(with_length).collect()
}

fn mcap_record(opcode: u8, fields: &[&[u8]]) -> Vec<u8> {
    let body = fields.concat();
    [&[opcode][..], &(body.len() as u64).to_le_bytes(), &body].concat()
}

/// Judges one run's messages, which empty lines separate. The run is saved and restored after each.
pub fn messages(bytes: &[u8]) {
    let mut catalog = oracles().catalog();
    let mut judge = Judge::new(oracles(), "run");
    let reading = SubscriberOptions::default();
    let mut reassembler = None;
    let mut error = None;

    let lines: Vec<_> = bytes.split(|&byte| byte == b'\n').collect();
    for payload in lines
        .split(|line| line.is_empty())
        .map(|lines| lines.join(&b'\n'))
    {
        let Ok(contents) = Contents::parse(&payload) else {
            continue;
        };
        let header = contents
            .header
            .as_deref()
            .cloned()
            .unwrap_or_else(Header::new);
        let run: &mut Reassembler = reassembler
            .get_or_insert_with(|| Reassembler::new("run", &header, &reading, &mut catalog));
        if run.knows(&header).is_some() && !run.has_ended() && error.is_none() {
            run.accept(&header, &contents, &reading, &mut catalog, &String::new);
            error = run
                .drain(run.has_ended(), &mut catalog, |batch, catalog| {
                    judge.feed(oracles(), batch, catalog)
                })
                .err();
            let saved = postcard::to_stdvec(run).expect("a run can be saved");
            *run = postcard::from_bytes(&saved).expect("a saved run can be restored");
        }
    }
    judge.finish(oracles(), &catalog, error);
}

/// Decodes a checkpoint as it is, and then with its checksum put right, so that the decoder of the
/// state is reached too.
pub fn checkpoint(bytes: &[u8]) {
    let body = bytes
        .splitn(2, |&byte| byte == b'\n')
        .last()
        .unwrap_or_default();
    let with_envelope = [b"null\n", body].concat();
    for file in [
        bytes,
        &checkpoint::add_header(body, "", true),
        &checkpoint::add_header(&with_envelope, "", true),
    ] {
        let _ = checkpoint::decode::<Reported, (Bookmark, Catalog, LiveJudge)>(file, "");
        let _ = checkpoint::decode::<Bookmark, (Reassembler, Catalog)>(file, "");
    }
}
