//! The taxonomies that place node and container types, by their names or by their resources.

mod naming;
mod place;
mod provider;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::fs;
use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock, PoisonError, RwLock};

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use self::naming::MAX_NAME_BYTES;
use self::place::Layer;
pub use self::place::{Place, Specialization};
use self::provider::Tree;
use crate::input::{InputError, MAX_DOCUMENT_BYTES, name_of, parse_document, read_text};
use crate::situation::{Container, Node, Resources};

/// Names beyond this many are matched each time.
const MAX_REMEMBERED_NAMES: usize = 4096;

static BUILT_IN: LazyLock<Taxonomies> = LazyLock::new(|| Taxonomies::of(Provider::built_in().collect()));

type Named = HashMap<String, Option<Place>>;

/// The providers' trees, in the order in which they are asked. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Taxonomies {
    providers: Arc<[Provider]>,
    /// What the trees make of each name that was asked about, by layer. A fleet has few types, and many cases of each.
    named: Arc<[RwLock<Named>; 2]>,
}

#[derive(Debug)]
struct Provider {
    name: String,
    places: Layer,
    text: Cow<'static, str>,
    /// Parsed when first asked, since most commands need one built-in tree or none.
    tree: OnceLock<Tree>,
}

impl Provider {
    fn built_in() -> impl Iterator<Item = Self> {
        [
            ("ec2", Layer::Nodes, include_str!("../../taxonomies/ec2.yaml")),
            ("gce", Layer::Nodes, include_str!("../../taxonomies/gce.yaml")),
            ("azure", Layer::Nodes, include_str!("../../taxonomies/azure.yaml")),
            ("kubernetes", Layer::Containers, include_str!("../../taxonomies/kubernetes.yaml")),
            ("openshift", Layer::Containers, include_str!("../../taxonomies/openshift.yaml")),
            ("bluemix", Layer::Containers, include_str!("../../taxonomies/bluemix.yaml")),
        ]
        .into_iter()
        .map(|(name, places, text)| Self {
            name: name.into(),
            places,
            text: text.into(),
            tree: OnceLock::new(),
        })
    }

    fn read(path: &Path) -> Result<Self, InputError> {
        let text = read_text(path, MAX_DOCUMENT_BYTES)?;
        let tree: Tree = parse_document(&name_of(path), &text)?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        Ok(Self { name, places: tree.places, text: text.into(), tree: tree.into() })
    }

    fn tree(&self) -> &Tree {
        self.tree.get_or_init(|| parse_document(&self.name, &self.text).expect("the built-in taxonomies are valid"))
    }
}

impl Default for Taxonomies {
    fn default() -> Self {
        BUILT_IN.clone()
    }
}

impl Taxonomies {
    /// The built-in taxonomies, after those in `folder`. A file with a built-in one's name replaces it.
    pub fn resolve(folder: Option<&Path>) -> Result<Self, InputError> {
        let Some(folder) = folder else { return Ok(Self::default()) };
        let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut files: Vec<_> = entries.map_err(|error| InputError::new(name_of(folder), error))?;
        files.retain(|file| is_taxonomy(file));
        if files.is_empty() {
            return Err(InputError::new(name_of(folder), "this folder has no .yaml, .yml or .json file"));
        }
        files.sort();
        let mut providers = files.iter().map(|file| Provider::read(file)).collect::<Result<Vec<_>, _>>()?;
        for built_in in Provider::built_in() {
            if providers.iter().all(|provider| provider.name != built_in.name) {
                providers.push(built_in);
            }
        }
        Ok(Self::of(providers))
    }

    fn of(providers: Vec<Provider>) -> Self {
        Self { providers: providers.into(), named: Arc::default() }
    }

    /// The JSON Schema of a taxonomy file.
    pub fn file_schema() -> schemars::Schema {
        schemars::schema_for!(Tree)
    }

    /// Places a node, unless nothing is known of it.
    pub fn node(&self, node: &Node) -> Option<Place> {
        self.place(Layer::Nodes, node.type_name.as_deref(), node.resources)
    }

    /// Places a container, unless nothing is known of it.
    pub fn container(&self, container: &Container) -> Option<Place> {
        self.place(Layer::Containers, container.type_name.as_deref(), container.resources)
    }

    /// The type of `like` if an empty one has room for `need`, or else the smallest in its family that has.
    pub fn node_with_room_for(&self, need: &Resources, like: &Node) -> Option<String> {
        let (name, providers) = self.candidates(Layer::Nodes, like.type_name.as_deref()?.trim());
        let lower = name.to_ascii_lowercase();
        providers.map(Provider::tree).find(|tree| tree.read(&lower).is_some())?.with_room_for(*need, name)
    }

    /// Changes whenever a type could be placed differently.
    pub fn fingerprint(&self) -> u64 {
        let texts = self.providers.iter().flat_map(|provider| [provider.name.as_bytes(), provider.text.as_bytes()]);
        texts.fold(0, |hash, text| xxh3_64_with_seed(text, hash))
    }

    /// The providers to ask about a name, and the name without a prefix that picks one, as in `bluemix/small`.
    fn candidates<'a>(&'a self, layer: Layer, name: &'a str) -> (&'a str, impl Iterator<Item = &'a Provider>) {
        let is_provider =
            |prefix: &str| self.providers.iter().any(|provider| provider.name.eq_ignore_ascii_case(prefix));
        let (prefix, bare) = name.split_once('/').filter(|(prefix, _)| is_provider(prefix)).unzip();
        let is_asked = move |provider: &&Provider| {
            provider.places == layer && prefix.is_none_or(|prefix| provider.name.eq_ignore_ascii_case(prefix))
        };
        (bare.unwrap_or(name), self.providers.iter().filter(is_asked))
    }

    fn place(&self, layer: Layer, name: Option<&str>, resources: Resources) -> Option<Place> {
        let name = name.unwrap_or_default().trim();
        let cores = layer.size_of(resources);
        if let Some(place) = self.place_named(layer, name) {
            return Some(Place { cores: place.cores.or(cores), ..place });
        }
        (!name.is_empty() || cores.is_some()).then(|| Place {
            cores,
            specialization: layer.specialization_of(resources),
            provider: String::new(),
            family: name.to_ascii_lowercase(),
        })
    }

    fn place_named(&self, layer: Layer, name: &str) -> Option<Place> {
        if name.is_empty() {
            return None;
        }
        let named = &self.named[layer as usize];
        if let Some(known) = named.read().unwrap_or_else(PoisonError::into_inner).get(name) {
            return known.clone();
        }
        let place = self.match_name(layer, &name.to_ascii_lowercase());
        let mut named = named.write().unwrap_or_else(PoisonError::into_inner);
        if named.len() < MAX_REMEMBERED_NAMES && name.len() <= MAX_NAME_BYTES {
            named.insert(name.to_owned(), place.clone());
        }
        place
    }

    /// The place that the first tree to know a lower-case name gives it.
    fn match_name(&self, layer: Layer, name: &str) -> Option<Place> {
        let (bare, mut providers) = self.candidates(layer, name);
        let (provider, reading) = providers.find_map(|provider| Some((provider, provider.tree().read(bare)?)))?;
        let mut family = bare.to_owned();
        if !reading.size.span.is_empty() {
            family.replace_range(reading.size.span, "*");
        }
        Some(Place {
            cores: layer.size_of(reading.size.resources),
            specialization: reading.specialization,
            provider: provider.name.clone(),
            family,
        })
    }
}

/// Hidden files are left out: editors and mounted config maps put their own beside the user's.
fn is_taxonomy(file: &Path) -> bool {
    let has_extension = |wanted| file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted));
    ["yaml", "yml", "json"].into_iter().any(has_extension)
        && file.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."))
}
