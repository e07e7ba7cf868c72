//! Turns the levels and values of a field's leaves into columns of samples.
//!
//! A field that is in no list has one entry for each row, so its values become a column as they
//! are. A list is assembled in two steps. First its levels are turned into an [`Array`], which can
//! be indexed. Then each wanted index is gathered into a column of its own, such as `cells[0]`.

use super::error::ReadError;
use super::leaf::Entries;
use super::schema::{Levels, MAX_NAME_BYTES, Node, Shape};
use crate::model::{ABSENT_MARKER, Column, LENGTH_MARKER, Value, Values};

/// Collects the columns of one row block.
pub(super) struct Assembler {
    rows: u32,
    /// The highest index that is wanted of any list.
    last_element: usize,
    pub columns: Vec<(String, Column)>,
    /// About how much memory the columns take, apart from their samples.
    column_bytes: usize,
}

/// A row, and the slot of an array that has the value for it.
#[derive(Clone, Copy)]
struct RowSlot {
    row: u32,
    slot: usize,
}

impl Assembler {
    pub fn new(rows: u32, last_element: usize) -> Assembler {
        Assembler {
            rows,
            last_element,
            columns: Vec::new(),
            column_bytes: 0,
        }
    }

    /// Adds the columns of a field, given the entries of each of its leaves.
    pub fn add_field(
        &mut self,
        name: &str,
        node: &Node,
        mut leaves: Vec<Entries>,
    ) -> Result<(), ReadError> {
        if let Shape::Leaf = node.shape {
            let column = flat_column(leaves.swap_remove(0), node.levels, self.rows);
            return self.push(name.to_owned(), column);
        }
        let array =
            Array::new(node, Levels::default(), &leaves).ok_or_else(|| ReadError::misfit(name))?;
        let pick_row = |row| RowSlot {
            row,
            slot: row as usize,
        };
        self.gather(
            name.to_owned(),
            &array,
            (0..self.rows).map(pick_row).collect(),
        )
    }

    /// Adds the columns that hold the picked slots of an array. A null has no sample.
    fn gather(
        &mut self,
        name: String,
        array: &Array,
        mut picks: Vec<RowSlot>,
    ) -> Result<(), ReadError> {
        picks.retain(|pick| !array.is_null[pick.slot]);
        match &array.content {
            Content::Leaf { indices, values } => {
                let mut column = Column::default();
                for pick in picks {
                    column.push(pick.row, values.get(indices[pick.slot] as usize));
                }
                self.push(name, column)
            }
            Content::Struct(members) => {
                for (member_name, member) in members {
                    self.gather(format!("{name}.{member_name}"), member, picks.clone())?;
                }
                Ok(())
            }
            Content::List { offsets, elements } => {
                self.gather_lists(&name, offsets, elements, picks)
            }
        }
    }

    /// Adds a column of the lists' lengths, and then the columns of each wanted index.
    fn gather_lists(
        &mut self,
        name: &str,
        offsets: &[u32],
        elements: &Array,
        mut lists: Vec<RowSlot>,
    ) -> Result<(), ReadError> {
        let length_of = |list: &RowSlot| offsets[list.slot + 1] - offsets[list.slot];
        let mut lengths = Column::default();
        for list in &lists {
            lengths.push_number(list.row, length_of(list).into());
        }
        self.push(format!("{name}.{LENGTH_MARKER}"), lengths)?;

        for index in 0..=self.last_element {
            lists.retain(|list| index < length_of(list) as usize);
            if lists.is_empty() {
                break;
            }
            let pick_element = |list: &RowSlot| RowSlot {
                row: list.row,
                slot: offsets[list.slot] as usize + index,
            };
            let picks: Vec<_> = lists.iter().map(pick_element).collect();

            // A null element must not keep the value that an earlier list had there.
            let mut absences = Column::default();
            for pick in picks.iter().filter(|pick| elements.is_null[pick.slot]) {
                absences.push(pick.row, Value::Bool(true));
            }
            if !absences.rows.is_empty() {
                self.push(format!("{name}[{index}].{ABSENT_MARKER}"), absences)?;
            }
            self.gather(format!("{name}[{index}]"), elements, picks)?;
        }
        Ok(())
    }

    fn push(&mut self, name: String, column: Column) -> Result<(), ReadError> {
        self.column_bytes += name.len() + size_of::<(String, Column)>();
        if self.column_bytes > MAX_NAME_BYTES {
            let feature = "its lists have millions of elements";
            return Err(ReadError::Unsupported(feature.to_owned()));
        }
        self.columns.push((name, column));
        Ok(())
    }
}

/// Returns the samples of a leaf that is in no list.
fn flat_column(entries: Entries, max_levels: Levels, rows: u32) -> Column {
    let count = entries.values.count();
    let rows = if count == rows as usize {
        (0..rows).collect()
    } else {
        // Nulls are hard to predict, so each row is written, and kept only if it has a value.
        let mut defined = vec![0; count + 1];
        let mut next = 0;
        for (row, &level) in (0..).zip(&entries.definitions) {
            defined[next] = row;
            next += usize::from(level == max_levels.definition);
        }
        defined.truncate(count);
        defined
    };
    Column {
        rows,
        values: entries.values,
    }
}

/// All the values that a node has in a row block. It has a *slot* for each element of the nearest
/// list around the node, or else for each row.
struct Array<'a> {
    is_null: Vec<bool>,
    content: Content<'a>,
}

/// What the slots of an array hold.
enum Content<'a> {
    Leaf {
        /// For each slot that is not null, the index of its value.
        indices: Vec<u32>,
        values: &'a Values,
    },
    /// The members, by name. Each has the same slots as the struct.
    Struct(Vec<(&'a str, Array<'a>)>),
    List {
        /// The first slot in `elements` of each list, and then the end of the last list.
        offsets: Vec<u32>,
        elements: Box<Array<'a>>,
    },
}

impl<'a> Array<'a> {
    /// `scope` has the levels of an element of the nearest list around the node, and `leaves` the
    /// entries of the node's leaves. Returns `None` if those contradict each other.
    fn new(node: &'a Node, scope: Levels, leaves: &'a [Entries]) -> Option<Array<'a>> {
        let starts_slot = |entry: &Levels| {
            entry.repetition <= scope.repetition && entry.definition >= scope.definition
        };
        let is_null: Vec<_> = leaves[0]
            .levels()
            .filter(starts_slot)
            .map(|entry| entry.definition < node.levels.definition)
            .collect();

        let content = match &node.shape {
            Shape::Leaf => {
                let mut indices = Vec::with_capacity(is_null.len());
                let mut next = 0;
                for &is_null in &is_null {
                    indices.push(next);
                    if !is_null {
                        next += 1;
                    }
                }
                let values = &leaves[0].values;
                Content::Leaf { indices, values }
            }
            Shape::Struct(members) => {
                let mut arrays = Vec::new();
                for member in members {
                    let first = member.node.leaves.start - node.leaves.start;
                    let leaves = &leaves[first..][..member.node.leaves.len()];
                    arrays.push((&*member.name, Array::new(&member.node, scope, leaves)?));
                }
                Content::Struct(arrays)
            }
            Shape::List(element) => {
                let inner = node.levels.of_element();
                let offsets = list_offsets(&leaves[0], scope, inner)?;
                for leaf in &leaves[1..] {
                    if list_offsets(leaf, scope, inner)? != offsets {
                        return None;
                    }
                }
                let elements = Box::new(Array::new(element, inner, leaves)?);
                Content::List { offsets, elements }
            }
        };
        Some(Array { is_null, content })
    }
}

/// Finds where each list starts among all their elements. `outer` has the levels of a slot for a
/// list, and `inner` those of an element. Returns `None` if an entry continues no list.
fn list_offsets(leaf: &Entries, outer: Levels, inner: Levels) -> Option<Vec<u32>> {
    let mut offsets = Vec::new();
    let mut elements = 0;
    let mut is_in_list = false;
    for entry in leaf.levels() {
        let has_element = entry.definition >= inner.definition;
        if entry.repetition < inner.repetition {
            if entry.definition >= outer.definition {
                offsets.push(elements);
            }
            is_in_list = has_element;
        } else if !is_in_list || !has_element {
            return None;
        }
        // An entry that repeats at a deeper level goes on with the same element.
        if has_element && entry.repetition <= inner.repetition {
            elements += 1;
        }
    }
    offsets.push(elements);
    Some(offsets)
}
