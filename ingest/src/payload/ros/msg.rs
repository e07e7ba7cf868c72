//! Parses the `.msg` definitions that a ROS log embeds. The text has the message's own fields
//! first, and then each type that it uses, after a line such as `MSG: std_msgs/Header`.

use super::schema::{
    Aggregate, Definitions, Member, RosSchema, Shape, Type, WireFormat, full_name,
};
use crate::parse::bytes::Primitive;

/// The types that a log need not define, with their field names in each version of ROS.
const ROS1_BUILT_IN: &str =
    "\nMSG: /time\nuint32 secs\nuint32 nsecs\nMSG: /duration\nint32 secs\nint32 nsecs\n";
const ROS2_BUILT_IN: &str = "\nMSG: builtin_interfaces/Time\nint32 sec\nuint32 nanosec\nMSG: \
     builtin_interfaces/Duration\nint32 sec\nuint32 nanosec\n";

/// Returns the layout of the message type called `name`, which `source` defines.
pub(crate) fn parse_msg(name: &str, source: &str, wire: WireFormat) -> Result<RosSchema, String> {
    let root = full_name(name);
    let mut definitions = Definitions::default();
    definitions.insert(root.clone(), Aggregate::default());

    // This is the type that the lines belong to, or `None` in a definition that is repeated.
    let mut current = Some(root.clone());
    for line in source.lines().chain(built_in(wire).lines()) {
        let line = without_comment(line);
        if line == "---" || line.starts_with("SRV:") {
            return Err("its schema is that of a service or an action".to_owned());
        }
        if let Some(next) = line.strip_prefix("MSG:").map(full_name) {
            if definitions.contains_key(&next) {
                current = None;
            } else {
                definitions.insert(next.clone(), Aggregate::default());
                current = Some(next);
            }
        } else if let Some(owner) = &current
            && let Some((written_type, field)) = split_field(line)
        {
            let package = owner.split('/').next().unwrap_or(owner);
            let field_type = parse_type(written_type, package, wire)
                .ok_or_else(|| format!("its schema has the unreadable line `{line}`"))?;
            let members = &mut definitions.entry(owner.clone()).or_default().members;
            members.push(Member {
                name: field.to_owned(),
                of: field_type,
                id: Some(members.len() as u32),
                is_optional: false,
            });
        }
    }

    for definition in definitions.values_mut() {
        if wire == WireFormat::Cdr && definition.members.is_empty() {
            definition.shape = Shape::Placeholder;
        }
    }
    RosSchema::link(&root, &definitions)
}

/// Returns the full name of each type that the fields in one `.msg` file have, other than those
/// that are built in. The error is the number of a line that cannot be read.
pub(super) fn types_used(
    source: &str,
    package: &str,
    wire: WireFormat,
) -> Result<Vec<String>, usize> {
    let mut names = Vec::new();
    for (line, number) in source.lines().map(without_comment).zip(1..) {
        let Some((written_type, _)) = split_field(line) else {
            if line.is_empty() || line.contains('=') {
                continue;
            }
            return Err(number);
        };
        let mut field_type = parse_type(written_type, package, wire).ok_or(number)?;
        while let Type::Array(element, _) = field_type {
            field_type = *element;
        }
        if let Type::Struct(name) = field_type
            && !built_in(wire).contains(&format!("MSG: {name}\n"))
        {
            names.push(name);
        }
    }
    Ok(names)
}

fn built_in(wire: WireFormat) -> &'static str {
    match wire {
        WireFormat::Ros1 => ROS1_BUILT_IN,
        WireFormat::Cdr => ROS2_BUILT_IN,
    }
}

fn without_comment(line: &str) -> &str {
    line.split('#').next().unwrap_or(line).trim()
}

/// Returns the type and the name of the field that a line declares. Returns `None` for any other
/// line, such as the constant `uint8 OK=0`.
fn split_field(line: &str) -> Option<(&str, &str)> {
    let (written_type, rest) = line.split_once(char::is_whitespace)?;
    let rest = rest.trim_start();
    let name_end = rest
        .find(|symbol: char| symbol == '=' || symbol.is_whitespace())
        .unwrap_or(rest.len());
    let (name, after) = rest.split_at(name_end);
    let is_constant = after.trim_start().starts_with('=');
    (!is_constant).then_some((written_type, name))
}

/// Parses a type such as `float64[3]` or `string<=8`. A type with no package is in `package`.
fn parse_type(written: &str, package: &str, wire: WireFormat) -> Option<Type<String>> {
    if let Some(array) = written.strip_suffix(']')
        && let Some((element, length)) = array.split_once('[')
    {
        let length = if length.is_empty() || length.starts_with("<=") {
            None
        } else {
            Some(length.parse().ok()?)
        };
        let element = parse_type(element, package, wire)?;
        return Some(Type::Array(element.into(), length));
    }
    Some(match (written.split("<=").next()?, wire) {
        ("string", _) => Type::Text,
        ("wstring", _) => Type::WideText,
        ("byte", WireFormat::Ros1) => Type::Primitive(Primitive::Signed(1)),
        ("byte" | "char", _) => Type::Primitive(Primitive::Unsigned(1)),
        (name @ ("time" | "duration"), WireFormat::Ros1) => Type::Struct(format!("/{name}")),
        ("time", WireFormat::Cdr) => Type::Struct("builtin_interfaces/Time".to_owned()),
        ("duration", WireFormat::Cdr) => Type::Struct("builtin_interfaces/Duration".to_owned()),
        ("Header", WireFormat::Ros1) => Type::Struct("std_msgs/Header".to_owned()),
        (name, _) if name.contains('/') => Type::Struct(full_name(name)),
        (name, _) => match Primitive::named(name) {
            Some(primitive) => Type::Primitive(primitive),
            None => Type::Struct(format!("{package}/{name}")),
        },
    })
}
