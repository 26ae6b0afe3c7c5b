//! Describes a type by what its `Deserialize` asks for, such as `(string, Total { count: u64 })`.
//!
//! The text depends on neither the compiler nor the module that the type is in. Checkpoints store it,
//! so it must not change.
//!
//! A type shows its parts only while a value is read. So each part gets a run of its own, in which a
//! [`probe`] goes down to it and notes what it is, and [`sample`] values fill the places on the way.

mod probe;
mod sample;

use std::fmt::Write;

use serde::de::DeserializeOwned;

use probe::{Fields, Node, PathSegment, Shape, probe};

pub(crate) fn schema_of<T: DeserializeOwned>() -> String {
    let mut tracer = Tracer {
        probe: probe::<T>,
        path: Vec::new(),
        ancestors: Vec::new(),
        named: Vec::new(),
        text: String::new(),
    };
    tracer.here();
    tracer.text
}

struct Tracer {
    probe: fn(&[PathSegment]) -> Option<Node>,
    path: Vec<PathSegment>,
    /// The identities of the nodes along the path.
    ancestors: Vec<&'static str>,
    /// The name and identity of each struct and enum met so far. Each is spelled out once.
    named: Vec<(&'static str, &'static str)>,
    text: String,
}

impl Tracer {
    fn here(&mut self) {
        match (self.probe)(&self.path) {
            Some(node) => self.node(node),
            // It comes after a value that refuses every sample.
            None => self.text.push('?'),
        }
    }

    fn node(&mut self, node: Node) {
        let is_new = match node.name {
            Some(name) => self.name(name, node.identity),
            None if self.ancestors.contains(&node.identity)
                && !self.is_inside_name(node.identity) =>
            {
                self.text.push_str("..");
                false
            }
            None => true,
        };
        if is_new {
            self.ancestors.push(node.identity);
            self.shape(node.shape);
            self.ancestors.pop();
        }
    }

    /// Whether a named type lies between this node and its ancestor, and so will end the recursion.
    fn is_inside_name(&self, identity: &str) -> bool {
        let between = self.ancestors.iter().rev();
        between
            .take_while(|ancestor| **ancestor != identity)
            .any(|ancestor| self.named.iter().any(|(_, named)| named == ancestor))
    }

    /// Writes a name, numbered if other types have it too, and says whether the type is new.
    fn name(&mut self, name: &'static str, identity: &'static str) -> bool {
        let is_new = !self.named.contains(&(name, identity));
        if is_new {
            self.named.push((name, identity));
        }
        let namesakes = self.named.iter().filter(|named| named.0 == name);
        self.text.push_str(name);
        if let earlier @ 1.. = namesakes.take_while(|named| named.1 != identity).count() {
            _ = write!(self.text, "#{}", earlier + 1);
        }
        is_new
    }

    fn shape(&mut self, shape: Shape) {
        match shape {
            Shape::Plain(text) => self.text.push_str(text),
            Shape::Parts(open, count, close) => {
                self.list(open, count, close, |tracer, index| {
                    tracer.at(PathSegment::Position(index), Self::here);
                });
            }
            Shape::Struct(fields) => self.list(" { ", fields.len(), " }", |tracer, index| {
                tracer.field(fields, index);
            }),
            Shape::Enum(variants) => self.list(" { ", variants.len(), " }", |tracer, index| {
                tracer.text.push_str(variants[index]);
                tracer.at(PathSegment::Position(index), |tracer| {
                    if let Some(variant) = (tracer.probe)(&tracer.path) {
                        tracer.shape(variant.shape);
                    }
                });
            }),
        }
    }

    /// Asking by name needs no samples for the other fields, but a hand-written impl may not allow it.
    fn field(&mut self, fields: Fields, index: usize) {
        _ = write!(self.text, "{}: ", fields[index]);
        let by_name = PathSegment::Field(fields[index]);
        let is_reached = (self.probe)(&[&self.path[..], &[by_name]].concat()).is_some();
        let step = if is_reached {
            by_name
        } else {
            PathSegment::Position(index)
        };
        self.at(step, Self::here);
    }

    fn list(&mut self, open: &str, count: usize, close: &str, item: impl Fn(&mut Self, usize)) {
        self.text.push_str(open);
        for index in 0..count {
            self.text.push_str(if index == 0 { "" } else { ", " });
            item(self, index);
        }
        self.text.push_str(close);
    }

    fn at(&mut self, step: PathSegment, describe: impl FnOnce(&mut Self)) {
        self.path.push(step);
        describe(self);
        self.path.pop();
    }
}

#[cfg(test)]
#[expect(dead_code, reason = "the types are only described")]
mod tests {
    use std::collections::{BTreeMap, HashMap};
    use std::net::IpAddr;
    use std::num::NonZeroU8;

    use serde::Deserialize;

    use super::schema_of;

    #[test]
    fn the_text_is_pinned() {
        #[derive(Deserialize)]
        struct Meters(f64);
        #[derive(Deserialize)]
        struct Marker;
        #[derive(Deserialize)]
        enum Event {
            Start,
            Move(Meters),
            Jump(i8, char),
            Stop { at: Option<Meters>, why: Marker },
        }
        assert_eq!(
            schema_of::<(String, HashMap<u128, Vec<Event>>, [bool; 2], ())>(),
            "(string, map<u128, seq<Event { Start, Move(Meters(f64)), Jump(i8, char), \
             Stop { at: option<Meters>, why: Marker } }>>, (bool, bool), ())"
        );
    }

    #[test]
    fn containers_that_encode_alike_are_alike() {
        assert_eq!(
            schema_of::<HashMap<String, Vec<u8>>>(),
            schema_of::<BTreeMap<Box<str>, Box<[u8]>>>()
        );
    }

    #[test]
    fn recursive_types_end() {
        #[derive(Deserialize)]
        enum Expr {
            Add(Box<Expr>, Box<Expr>),
            Call(Call),
            Number(i32),
        }
        #[derive(Deserialize)]
        struct Call(Box<Expr>, Vec<Expr>);
        #[derive(Deserialize)]
        #[serde(transparent)]
        struct Nest(Vec<Nest>);
        assert_eq!(
            schema_of::<(Vec<Expr>, Expr, Nest, u8)>(),
            "(seq<Expr { Add(Expr, Expr), Call(Call(Expr, seq<Expr>)), Number(i32) }>, Expr, seq<..>, u8)"
        );
    }

    #[test]
    fn instances_of_a_generic_type_are_told_apart() {
        #[derive(Deserialize)]
        struct Cell<T>(T);
        assert_eq!(
            schema_of::<(Cell<Cell<u8>>, Cell<u8>, Option<Option<u8>>)>(),
            "(Cell(Cell#2(u8)), Cell#2, option<option<u8>>)"
        );
    }

    #[test]
    fn values_that_validate_hide_little() {
        #[derive(Deserialize)]
        #[serde(try_from = "u8")]
        struct Picky;
        impl TryFrom<u8> for Picky {
            type Error = &'static str;
            fn try_from(_: u8) -> Result<Self, Self::Error> {
                Err("never")
            }
        }
        #[derive(Deserialize)]
        struct Holder {
            picky: Picky,
            after: i64,
        }
        assert!(schema_of::<(NonZeroU8, IpAddr, i16)>().ends_with(", i16)"));
        assert_eq!(schema_of::<Holder>(), "Holder { picky: u8, after: i64 }");
        assert_eq!(schema_of::<(Picky, i64)>(), "(u8, ?)");
    }
}
