//! The SQLite store: the result of every attempt, and artifacts that are slow to recompute.

use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OpenFlags, OptionalExtension, TransactionBehavior, params};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// Entry `n` takes a store from format `n` to format `n + 1`. Entries are never edited.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE attempts (
        key BLOB NOT NULL, method TEXT NOT NULL, name TEXT NOT NULL,
        budget_s REAL NOT NULL, cpu_s REAL NOT NULL, solved INTEGER NOT NULL, result TEXT NOT NULL,
        made INTEGER NOT NULL DEFAULT (unixepoch()));
    CREATE INDEX attempts_by_key ON attempts (key);
    CREATE TABLE artifacts (key BLOB NOT NULL UNIQUE, value BLOB NOT NULL);
"];

/// Past this size the oldest artifacts go. Attempts always stay.
const ARTIFACT_BYTES: i64 = 2 << 30;

/// A digest of everything that a result depends on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key([u8; 32]);

impl Key {
    /// The digest of a value, usually a tuple.
    pub fn of(value: &(impl Serialize + ?Sized)) -> Self {
        let hasher = postcard::to_io(value, blake3::Hasher::new()).expect("key parts serialise");
        Self(hasher.finalize().into())
    }

    /// The digest of a long text, many times faster than [`Key::of`].
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }

    /// Its first 64 bits.
    pub fn short(self) -> u64 {
        u64::from_le_bytes(*self.0.first_chunk().expect("a digest is longer"))
    }
}

/// One method's try at one obligation.
#[derive(Debug, Clone, PartialEq)]
pub struct Attempt {
    /// The method that was run.
    pub method: String,
    /// The obligation's name, for people who read the store.
    pub name: String,
    /// The CPU seconds allowed.
    pub budget_s: f64,
    /// The CPU seconds used.
    pub cpu_s: f64,
    /// Whether it ended with a verdict that more time cannot improve.
    pub solved: bool,
    /// What came out, as JSON that the language defines.
    pub result: String,
}

/// A handle that threads share. Several programs may use one file at a time.
pub struct Store {
    own: Mutex<Connection>,
    /// Where an artifact that it lacks is looked for.
    below: Option<Mutex<Connection>>,
}

/// Opens what [`Store::export`] wrote. It takes no lock, so the file may be on a network file system.
fn exported(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY;
    Connection::open_with_flags_and_vfs(path, flags, "unix-none")
        .with_context(|| format!("cannot open {}", path.display()))
}

impl Store {
    /// Opens or creates the store at `path`, and brings it to the current format.
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            std::fs::create_dir_all(path.parent().unwrap_or(path))?;
            Self::prepare(Connection::open(path)?)
        };
        open().with_context(|| format!("cannot open the store {}", path.display()))
    }

    /// A store that lasts for this run only.
    pub fn in_memory() -> Result<Self> {
        Self::prepare(Connection::open_in_memory()?)
    }

    /// A store for this run only, which also finds the artifacts of an exported one.
    pub fn over(path: &Path) -> Result<Self> {
        Ok(Self { below: Some(Mutex::new(exported(path)?)), ..Self::in_memory()? })
    }

    /// Puts a copy of what it holds itself in the place of `path`, all at once.
    pub fn export(&self, path: &Path) -> Result<()> {
        let copy = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
        let name = copy.path().to_str().context("the path is not UTF-8")?;
        self.own.lock().unwrap().execute("VACUUM INTO ?", [name])?;
        copy.persist(path)?;
        Ok(())
    }

    /// Takes in the artifacts of an exported store.
    pub fn absorb(&self, path: &Path) -> Result<()> {
        let (other, mut own) = (exported(path)?, self.own.lock().unwrap());
        let (mut all, transaction) = (other.prepare("SELECT key, value FROM artifacts")?, own.transaction()?);
        for row in all.query_map([], |row| <(Vec<u8>, Vec<u8>)>::try_from(row))? {
            transaction.execute("REPLACE INTO artifacts VALUES (?, ?)", row?)?;
        }
        Ok(transaction.commit()?)
    }

    fn prepare(mut connection: Connection) -> Result<Self> {
        connection.busy_timeout(Duration::from_secs(30))?;
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let format: usize = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
        ensure!(
            format <= MIGRATIONS.len(),
            "it has format {format}, from a newer proofmend: upgrade, or pass --no-cache"
        );
        for (done, migration) in MIGRATIONS.iter().enumerate().skip(format) {
            transaction.execute_batch(migration)?;
            transaction.pragma_update(None, "user_version", done + 1)?;
        }
        transaction.execute(
            "DELETE FROM artifacts WHERE rowid IN (SELECT id FROM
                (SELECT rowid AS id, sum(length(value)) OVER (ORDER BY rowid DESC) AS newer FROM artifacts)
                WHERE newer > ?)",
            [ARTIFACT_BYTES],
        )?;
        transaction.commit()?;
        // The switch fails while another program holds the file, and either mode is safe.
        let _ = connection.pragma_update(None, "journal_mode", "WAL");
        connection.pragma_update(None, "synchronous", "NORMAL")?;
        Ok(Self { own: Mutex::new(connection), below: None })
    }

    /// The newest attempt under `key` that another with `budget_s` could not better.
    pub fn attempt(&self, key: Key, budget_s: f64) -> Result<Option<Attempt>> {
        let sql = "SELECT method, name, budget_s, cpu_s, solved, result FROM attempts
                   WHERE key = ? AND (solved OR budget_s >= ?) ORDER BY rowid DESC LIMIT 1";
        let found = self.own.lock().unwrap().query_row(sql, params![key.0, budget_s], |row| {
            let (method, name, budget_s, cpu_s, solved, result) = row.try_into()?;
            Ok(Attempt { method, name, budget_s, cpu_s, solved, result })
        });
        Ok(found.optional()?)
    }

    /// The result of [`Store::attempt`]. One that cannot be read counts as absent, and is searched for again.
    pub fn recall<T: DeserializeOwned>(&self, key: Key, budget_s: f64) -> Option<T> {
        serde_json::from_str(&self.attempt(key, budget_s).ok()??.result).ok()
    }

    /// Adds an attempt.
    pub fn record(&self, key: Key, attempt: &Attempt) -> Result<()> {
        let Attempt { method, name, budget_s, cpu_s, solved, result } = attempt;
        let sql =
            "INSERT INTO attempts (key, method, name, budget_s, cpu_s, solved, result) VALUES (?, ?, ?, ?, ?, ?, ?)";
        self.own.lock().unwrap().execute(sql, params![key.0, method, name, budget_s, cpu_s, solved, result])?;
        Ok(())
    }

    /// The artifact under `key`. One that cannot be read counts as absent, and is computed again.
    pub fn artifact<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        let sql = "SELECT value FROM artifacts WHERE key = ?";
        let read = |layer: &Mutex<Connection>| layer.lock().unwrap().query_row(sql, [key.0], |row| row.get(0)).ok();
        let packed: Vec<u8> = [&self.own].into_iter().chain(&self.below).find_map(read)?;
        postcard::from_bytes(&zstd::decode_all(&packed[..]).ok()?).ok()
    }

    /// Keeps an artifact under `key`, in place of any other.
    pub fn keep<T: Serialize>(&self, key: Key, value: &T) -> Result<()> {
        let packed = zstd::encode_all(&postcard::to_stdvec(value)?[..], 3)?;
        self.own.lock().unwrap().execute("REPLACE INTO artifacts VALUES (?, ?)", params![key.0, packed])?;
        Ok(())
    }
}
