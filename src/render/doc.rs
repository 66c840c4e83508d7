//! What a view says, apart from how it is drawn.

use crate::run::snapshot::summary::Counts;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Tone {
    #[default]
    Plain,
    Quiet,
    Good,
    Busy,
    Next,
    Bad,
}

/// What stands before each item of a list, and its colour.
pub type Mark = (&'static str, Tone);

pub const DONE: Mark = ("✓", Tone::Good);
pub const IN_FLIGHT: Mark = ("●", Tone::Busy);
pub const NEXT: Mark = ("→", Tone::Next);
pub const TROUBLE: Mark = ("!", Tone::Bad);
pub const ASIDE: Mark = ("·", Tone::Quiet);

/// How much of a long list to show.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Caps {
    /// What fits a terminal.
    Screen,
    /// What fits a pull-request comment.
    Page,
    None,
}

impl Caps {
    /// How many of `length` items to show.
    pub fn shown(self, length: usize) -> usize {
        match self {
            Self::Screen if length > 6 => 3,
            Self::Page => length.min(25),
            _ => length,
        }
    }
}

#[derive(Debug, Default)]
pub struct Item {
    pub marker: String,
    pub tone: Tone,
    pub text: String,
    /// Short facts that go beside the text, such as an id and a status.
    pub facts: Vec<String>,
    /// Lines under the text.
    pub details: Vec<String>,
    /// What the text links to, where there are links.
    pub url: Option<String>,
}

impl Item {
    pub fn of(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    pub fn fact(mut self, fact: impl Into<String>) -> Self {
        self.facts.push(fact.into());
        self
    }

    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.details.push(detail.into());
        self
    }

    pub fn facts(mut self, facts: impl IntoIterator<Item = String>) -> Self {
        self.facts.extend(facts);
        self
    }

    pub fn details(mut self, details: impl IntoIterator<Item = String>) -> Self {
        self.details.extend(details);
        self
    }

    pub fn marked(mut self, marker: impl Into<String>, tone: Tone) -> Self {
        (self.marker, self.tone) = (marker.into(), tone);
        self
    }
}

/// A list whose items are made as they are drawn, so that a huge one is never held whole.
pub struct Items<'a> {
    count: usize,
    make: Box<dyn Fn(usize) -> Item + 'a>,
}

impl Items<'_> {
    pub fn iter(&self) -> impl Iterator<Item = Item> {
        (0..self.count).map(&self.make)
    }
}

pub enum Block<'a> {
    Field {
        label: &'static str,
        value: String,
        tone: Tone,
        url: Option<String>,
    },
    /// A bar of how many are done. The noun says what is counted.
    Progress(Counts, &'static str),
    /// Starts one of several records.
    Title(String),
    Heading(String, Tone),
    Items(Items<'a>),
    /// The number of items left out of a list.
    More(usize),
    /// A paragraph. Its line breaks are kept.
    Text(String, Tone),
    /// Someone's own words, set apart so that they cannot pass for ours.
    Quote(String),
    /// A command to paste, after the words that say what it is for.
    Command {
        intro: String,
        command: String,
        tone: Tone,
    },
    /// A diff, as git prints it.
    Patch(&'a str),
    Table(Table),
}

pub struct Table {
    pub head: &'static [&'static str],
    pub rows: Vec<Vec<String>>,
    /// To fit a narrow screen these columns go, in this order, and the last one is clipped. `None` keeps everything.
    pub gives_way: Option<&'static [&'static str]>,
}

impl Table {
    /// The columns that are not blank all the way down.
    pub fn columns(&self) -> Vec<usize> {
        (0..self.head.len())
            .filter(|column| self.rows.iter().any(|row| !row[*column].is_empty()))
            .collect()
    }
}

pub struct Doc<'a> {
    /// Of a panel. Text for agents to read, or to copy from, has no box and no title.
    pub title: Option<&'static str>,
    pub blocks: Vec<Block<'a>>,
    pub caps: Caps,
}

impl<'a> Doc<'a> {
    pub fn panel(title: &'static str, caps: Caps) -> Self {
        Self {
            title: Some(title),
            blocks: Vec::new(),
            caps,
        }
    }

    pub fn plain() -> Self {
        Self {
            title: None,
            blocks: Vec::new(),
            caps: Caps::None,
        }
    }

    /// Adds a labelled value, unless it is empty.
    pub fn field(&mut self, label: &'static str, value: impl Into<String>) {
        self.toned_field(label, value, Tone::Plain);
    }

    pub fn toned_field(&mut self, label: &'static str, value: impl Into<String>, tone: Tone) {
        let value = value.into();
        if !value.is_empty() {
            self.blocks.push(Block::Field {
                label,
                value,
                tone,
                url: None,
            });
        }
    }

    pub fn text(&mut self, text: impl Into<String>, tone: Tone) {
        self.blocks.push(Block::Text(text.into(), tone));
    }

    pub fn title(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Title(text.into()));
    }

    pub fn heading(&mut self, text: impl Into<String>, tone: Tone) {
        self.blocks.push(Block::Heading(text.into(), tone));
    }

    pub fn quote(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Quote(text.into()));
    }

    /// Adds the first `shown` of `total` items, and says how many that leaves out.
    pub fn items(&mut self, shown: usize, total: usize, make: impl Fn(usize) -> Item + 'a) {
        self.blocks.push(Block::Items(Items {
            count: shown,
            make: Box::new(make),
        }));
        if total > shown {
            self.blocks.push(Block::More(total - shown));
        }
    }

    pub fn command(&mut self, intro: impl Into<String>, command: impl Into<String>, tone: Tone) {
        self.blocks.push(Block::Command {
            intro: intro.into(),
            command: command.into(),
            tone,
        });
    }

    /// Adds a heading and as many of `entries` as the caps allow, unless there are none.
    pub fn list<T>(
        &mut self,
        heading: &str,
        mark: Mark,
        entries: impl AsRef<[T]> + 'a,
        item: impl Fn(&T) -> Item + 'a,
    ) {
        let shown = self.caps.shown(entries.as_ref().len());
        self.list_first(shown, heading, mark, entries, item);
    }

    pub fn list_first<T>(
        &mut self,
        shown: usize,
        heading: &str,
        (marker, tone): Mark,
        entries: impl AsRef<[T]> + 'a,
        item: impl Fn(&T) -> Item + 'a,
    ) {
        let length = entries.as_ref().len();
        if length == 0 {
            return;
        }
        self.heading(format!("{heading} ({length})"), tone);
        let make = move |at: usize| item(&entries.as_ref()[at]).marked(marker, tone);
        self.items(length.min(shown), length, make);
    }
}
