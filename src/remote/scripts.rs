//! The Python files that hold the executor's primitives.

/// A Python module that is sent to an executor on first use. Each of its functions that takes a
/// `distgl_core.Call` first is a primitive; its other parameters are the call's arguments.
pub struct Script {
    pub name: &'static str,
    pub source: &'static str,
    /// The scripts that it imports, other than `distgl_core`.
    pub needs: &'static [&'static Script],
}

impl Script {
    /// Adds this script behind all that it needs, unless `loaded` has it.
    pub fn add_to(&'static self, loaded: &mut Vec<[&'static str; 2]>) {
        if loaded.iter().all(|[name, _]| *name != self.name) {
            self.needs.iter().for_each(|need| need.add_to(loaded));
            loaded.push([self.name, self.source]);
        }
    }
}

/// Embeds `node/NAME.py` from beside the calling file: `script!("distgl_facts", &scripts::READ)`.
#[macro_export]
macro_rules! script {
    ($name:literal $(, $needs:expr)*) => {
        $crate::remote::Script {
            name: $name,
            source: include_str!(concat!("node/", $name, ".py")),
            needs: &[$($needs),*],
        }
    };
}

pub static BATCH: Script = script!("distgl_batch", &WRITE, &STREAM);
pub static CORE: Script = script!("distgl_core");
pub static EDIT: Script = script!("distgl_edit", &WRITE);
pub static FAMILY: Script = script!("distgl_family");
static FILE_LOCK: Script = script!("distgl_file_lock");
pub static LOCK: Script = script!("distgl_lock");
pub static LOGIN: Script = script!("distgl_login");
pub static PREMISES: Script = script!("distgl_premises", &READ);
pub static PROCESSES: Script = script!("distgl_processes", &FAMILY);
pub static READ: Script = script!("distgl_read");
pub static STREAM: Script = script!("distgl_stream");
pub static WRITE: Script = script!("distgl_write", &READ, &PROCESSES, &FILE_LOCK);
