//! Definitions by their name, by their type's name, and by their file's.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::Path;
use std::sync::Arc;

use super::{FileId, Index, Source};
use crate::syntax::{self, Definition, Kind};

/// A name that more files than this share says too little, and would be slow to look up.
const MOST_FILES: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Name,
    Owner,
    Module,
}

/// For each role, the files in which each name has it, in order.
#[derive(Default)]
pub(super) struct Names([BTreeMap<Box<str>, Vec<FileId>>; 3]);

impl Names {
    pub fn insert(&mut self, file: FileId, source: &Source, definitions: &[Definition]) {
        for (role, name) in roles(source, definitions) {
            let files = self.0[role as usize].entry(name.into()).or_default();
            files.insert(files.partition_point(|&other| other < file), file);
        }
    }

    pub fn remove(&mut self, file: FileId, source: &Source, definitions: &[Definition]) {
        for (role, name) in roles(source, definitions) {
            let files = self.0[role as usize].get_mut(name).expect("a file's names are listed");
            files.remove(files.partition_point(|&other| other < file));
            if files.is_empty() {
                self.0[role as usize].remove(name);
            }
        }
    }

    #[cfg(test)]
    pub fn len(&self) -> usize {
        self.0.iter().flat_map(BTreeMap::values).map(Vec::len).sum()
    }
}

/// Each once.
fn roles<'a>(source: &'a Source, definitions: &[Definition]) -> Vec<(Role, &'a str)> {
    let text = &source.text;
    let own = definitions.iter().flat_map(|found| [(Role::Name, found.name(text)), (Role::Owner, found.owner(text))]);
    let module = syntax::is_known(&source.path).then(|| (Role::Module, module_name(&source.path)));
    let mut roles: Vec<_> = own.chain(module).filter(|(_, name)| !name.is_empty()).collect();
    roles.sort_unstable();
    roles.dedup();
    roles
}

/// The name by which other files import this one.
pub fn module_name(path: &Path) -> &str {
    let stem = path.file_stem().unwrap_or_default();
    let stands_for_folder = ["__init__", "mod", "index"].iter().any(|name| stem == *name)
        || path.extension().is_some_and(|extension| extension == "go");
    let folder = path.parent().and_then(Path::file_name).filter(|_| stands_for_folder);
    folder.unwrap_or(stem).to_str().unwrap_or_default()
}

/// A definition, with its file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Defined<'a> {
    pub source: &'a Arc<Source>,
    pub definition: &'a Definition,
}

impl<'a> Defined<'a> {
    pub fn is(self, kind: Kind) -> bool {
        self.definition.kind == kind
    }

    pub fn name(self) -> &'a str {
        self.definition.name(&self.source.text)
    }

    pub fn owner(self) -> &'a str {
        self.definition.owner(&self.source.text)
    }

    pub fn signature(self) -> &'a str {
        self.definition.signature(&self.source.text)
    }

    pub fn body(self) -> &'a str {
        self.definition.body(&self.source.text)
    }
}

/// Lists are in the order of paths, so that the order of updates never shows.
impl Index {
    pub fn definitions_in(&self, path: &Path) -> impl Iterator<Item = Defined<'_>> + use<'_> {
        let file = self.ids.get(path).map(|&id| self.file(id)).into_iter();
        file.flat_map(|file| file.definitions.iter().map(|definition| Defined { source: &file.source, definition }))
    }

    pub fn definitions_of(&self, name: &str) -> Vec<Defined<'_>> {
        let files = self.files_with(Role::Name, name).into_iter();
        files.flat_map(|source| self.definitions_in(&source.path)).filter(|found| found.name() == name).collect()
    }

    /// The files that give members to a type of this name.
    pub fn extending(&self, name: &str) -> Vec<&Arc<Source>> {
        self.files_with(Role::Owner, name)
    }

    pub fn modules(&self, name: &str) -> Vec<&Arc<Source>> {
        self.files_with(Role::Module, name)
    }

    /// The defined names that begin with `start`, unless they are more than `most`.
    pub fn names_beginning_with(&self, start: &str, most: usize) -> Vec<&str> {
        let from = self.names.0[Role::Name as usize].range::<str, _>((Bound::Included(start), Bound::Unbounded));
        let names: Vec<_> =
            from.map(|(name, _)| &**name).take_while(|name| name.starts_with(start)).take(most + 1).collect();
        if names.len() <= most { names } else { Vec::new() }
    }

    fn files_with(&self, role: Role, name: &str) -> Vec<&Arc<Source>> {
        let files = self.names.0[role as usize].get(name).filter(|files| files.len() <= MOST_FILES);
        let mut sources: Vec<_> = files.into_iter().flatten().map(|&id| &self.file(id).source).collect();
        sources.sort_unstable_by_key(|source| source.path.as_os_str());
        sources
    }
}
