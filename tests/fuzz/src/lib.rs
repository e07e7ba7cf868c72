//! The fuzz targets: what is done with each parser's input. A target panics if the parser does, or
//! if it breaks a promise. `logs` has the targets for what programs write, and `texts` those for
//! what people write. `vehicles` has those for vehicles' own formats.

mod logs;
mod texts;
mod vehicles;

use invigil_ingest::Format;

pub type Target = fn(&[u8]);

/// Finds a target by its name, which is also that of its folders in `seeds/` and `findings/`.
pub fn target(name: &str) -> Option<Target> {
    Some(match name {
        "rules" | "scenarios" => texts::rules,
        "pict" => texts::pict,
        "usage-models" => texts::usage_model,
        "csv" => |bytes| logs::read(bytes, Format::Csv),
        "json-lines" => |bytes| logs::read(bytes, Format::JsonLines),
        "ulog" => |bytes| logs::read(bytes, Format::Ulog),
        "mcap" => |bytes| logs::read(bytes, Format::Mcap),
        "cdr" => logs::mcap_message,
        "sasf" => |bytes| logs::read(bytes, Format::Sasf),
        "mdf" => |bytes| vehicles::can_log(bytes, "mdf"),
        "asc" => |bytes| vehicles::can_log(bytes, "asc"),
        "blf" => |bytes| vehicles::can_log(bytes, "blf"),
        "candump" => |bytes| vehicles::can_log(bytes, "candump"),
        "trc" => |bytes| vehicles::can_log(bytes, "trc"),
        "dataflash" => |bytes| vehicles::log(bytes, "dataflash"),
        "dataflash-text" => |bytes| vehicles::log(bytes, "dataflash-text"),
        "tlog" => |bytes| vehicles::log(bytes, "tlog"),
        "bag" => |bytes| vehicles::log(bytes, "bag"),
        "db3" => |bytes| vehicles::log(bytes, "db3"),
        "tdms" => |bytes| vehicles::log(bytes, "tdms"),
        "xlsx" => |bytes| vehicles::log(bytes, "xlsx"),
        "mat" => |bytes| vehicles::log(bytes, "mat"),
        "ccsds" => vehicles::packets,
        "dbc" => vehicles::dbc,
        "xtce" => vehicles::xtce,
        "dialect" => vehicles::dialect,
        "msg" => vehicles::msg,
        "sheet" => vehicles::sheet,
        "messages" => logs::messages,
        "checkpoints" => logs::checkpoint,
        _ => return None,
    })
}

#[test]
fn no_seed_or_finding_panics() {
    use std::path::{Path, PathBuf};

    let entries = |folder: &Path| -> Vec<PathBuf> {
        let entries = std::fs::read_dir(folder).unwrap();
        entries.map(|entry| entry.unwrap().path()).collect()
    };
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folders = [
        entries(&root.join("seeds")),
        entries(&root.join("findings")),
    ]
    .concat();
    assert!(!folders.is_empty());

    for folder in folders {
        let run = folder
            .file_name()
            .and_then(|name| target(name.to_str()?))
            .expect("a folder is named after its target");
        for input in entries(&folder) {
            println!("{}", input.display());
            run(&std::fs::read(input).unwrap());
        }
    }
}
