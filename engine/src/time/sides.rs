//! The two inputs of a join as one.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, EnumAccess, VariantAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::stream::{Chain, Distribution, Extent, IsKeyed, SameKey, Stream};

/// The value of a record that came late to a join.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side<L, R> {
    /// From the stream that the join was called on.
    Left(L),
    /// From its argument.
    Right(R),
}

pub(super) fn both<K, K2: SameKey<K>, L, R, C: Chain, C2: Chain, D, D2>(
    left: Stream<C, D, impl Extent>,
    right: Stream<C2, D2, impl Extent>,
) -> impl Chain<Item = (K, Side<L, R>)>
where
    D: Distribution + IsKeyed<C::Item, Key = K, Value = L>,
    D2: Distribution + IsKeyed<C2::Item, Key = K2, Value = R>,
{
    let left = left
        .map(D::into_pair)
        .map(|(key, value)| (key, Side::Left(value)));
    let right = right
        .map(D2::into_pair)
        .map(|(key, value)| (key.into_key(), Side::Right(value)));
    left.union(right).chain
}

// As serde's derive macro would write them. The default build does without it.
const VARIANTS: &[&str] = &["Left", "Right"];

impl<L: Serialize, R: Serialize> Serialize for Side<L, R> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Side::Left(left) => to.serialize_newtype_variant("Side", 0, VARIANTS[0], left),
            Side::Right(right) => to.serialize_newtype_variant("Side", 1, VARIANTS[1], right),
        }
    }
}

impl<'de, L: Deserialize<'de>, R: Deserialize<'de>> Deserialize<'de> for Side<L, R> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_enum("Side", VARIANTS, SideVisitor(PhantomData))
    }
}

struct SideVisitor<L, R>(PhantomData<(L, R)>);

impl<'de, L: Deserialize<'de>, R: Deserialize<'de>> Visitor<'de> for SideVisitor<L, R> {
    type Value = Side<L, R>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a side of a join")
    }

    fn visit_enum<A: EnumAccess<'de>>(self, side: A) -> Result<Side<L, R>, A::Error> {
        match side.variant()? {
            (IsLeft(true), value) => value.newtype_variant().map(Side::Left),
            (IsLeft(false), value) => value.newtype_variant().map(Side::Right),
        }
    }
}

struct IsLeft(bool);

impl<'de> Deserialize<'de> for IsLeft {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_identifier(IsLeft(false))
    }
}

impl Visitor<'_> for IsLeft {
    type Value = IsLeft;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("`Left` or `Right`")
    }

    fn visit_u64<E: de::Error>(self, index: u64) -> Result<IsLeft, E> {
        self.visit_str(VARIANTS.get(index as usize).unwrap_or(&"?"))
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<IsLeft, E> {
        match VARIANTS.contains(&name) {
            true => Ok(IsLeft(name == VARIANTS[0])),
            false => Err(E::unknown_variant(name, VARIANTS)),
        }
    }
}
