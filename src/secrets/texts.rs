//! Reaches every text of a record, so that it can be redacted as a whole.

use std::collections::BTreeMap;

/// A record whose texts may have come from anywhere.
pub trait Texts {
    fn each_text<'a>(&'a mut self, visit: &mut impl FnMut(&'a mut String));
}

/// Implements [`Texts`] for a struct. The first list has the fields with texts, and the second all others. A field
/// that is in neither is a compile error, so a new one cannot leak unnoticed.
macro_rules! texts {
    ($record:ident { $($text:ident),* } beside { $($other:ident),* }) => {
        impl $crate::secrets::Texts for $record {
            fn each_text<'a>(&'a mut self, visit: &mut impl FnMut(&'a mut String)) {
                let Self { $($text,)* $($other: _,)* } = self;
                $($text.each_text(visit);)*
            }
        }
    };
}
pub(crate) use texts;

impl Texts for String {
    fn each_text<'a>(&'a mut self, visit: &mut impl FnMut(&'a mut String)) {
        visit(self);
    }
}

impl<T: Texts> Texts for Box<T> {
    fn each_text<'a>(&'a mut self, visit: &mut impl FnMut(&'a mut String)) {
        T::each_text(self, visit);
    }
}

impl<T: Texts> Texts for Option<T> {
    fn each_text<'a>(&'a mut self, visit: &mut impl FnMut(&'a mut String)) {
        self.iter_mut().for_each(|it| it.each_text(visit));
    }
}

impl<T: Texts> Texts for Vec<T> {
    fn each_text<'a>(&'a mut self, visit: &mut impl FnMut(&'a mut String)) {
        self.iter_mut().for_each(|it| it.each_text(visit));
    }
}

impl Texts for BTreeMap<String, String> {
    fn each_text<'a>(&'a mut self, visit: &mut impl FnMut(&'a mut String)) {
        self.values_mut().for_each(visit);
    }
}
